"""The Cron tab's detail pane: the job under the cursor, its past, the plan and the set-up."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING

from textual import events

from hermes_tui.chronos.overview import Orphan, Row
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Failure
from hermes_tui.store.cron import history
from hermes_tui.ui.cron import pages, table
from hermes_tui.ui.cron.census import Key, job_key
from hermes_tui.ui.cron.listing import key_of, timer_id
from hermes_tui.ui.cron.pages import Past
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, clip, frame, joined, padded, plain, width_of
from hermes_tui.ui.draw.scroll import Scroll
from hermes_tui.ui.draw.task import DOT

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp
    from hermes_tui.ui.cron.tab import CronTab

OVERVIEW, HISTORY, PLAN, SETUP = PAGES = ("Overview", "History", "Plan", "Set-up")
MOST_RUNS = 200


class CronPane(Canvas):
    app: "HermesApp"

    def __init__(self, tab: "CronTab") -> None:
        super().__init__(self._rows)
        self.page = OVERVIEW
        self.enlarged = False
        self._tab = tab
        self._scroll = Scroll()
        self._filled_for: int | None = None
        self._place: object = None
        self._page_at: list[tuple[int, str]] = []
        self._past: tuple[Key, Past] | None = None
        self._past_wanted: object = None
        self._reading: asyncio.Task[None] | None = None

    def renew(self) -> None:
        subject, row = self._tab.cursor.subject, self._tab.row
        place = self.page, self.page != PLAN and subject and key_of(subject)
        if place != self._place:
            self._place, self._scroll.top = place, 0
        wanted = row and self.page == HISTORY and (row.job, row.runs)
        if row and wanted and wanted != self._past_wanted:
            if self._reading:
                self._reading.cancel()
            self._reading = self.app.spawn(self._read_past(row))
        self._past_wanted = wanted
        self._filled_for = None
        self.repaint()

    def tick(self) -> None:
        if self.page in (OVERVIEW, SETUP):
            self.renew()

    def turn(self, by: int) -> None:
        self.turn_to(PAGES[(PAGES.index(self.page) + by) % len(PAGES)])

    def turn_to(self, page: str) -> None:
        self.page = page
        self.renew()

    def move(self, rows: int) -> None:
        self._scroll.by(rows)
        self.repaint()

    def on_mouse_scroll_down(self) -> None:
        self.move(2)

    def on_mouse_scroll_up(self) -> None:
        self.move(-2)

    def on_click(self, event: events.Click) -> None:
        if event.y == 0 and (left := [page for x, page in self._page_at if x <= event.x]):
            self.turn_to(left[-1])

    async def _read_past(self, row: Row) -> None:
        self._past = job_key(row.job), await asyncio.to_thread(read_past, row)
        self.renew()

    def _rows(self, width: int, height: int) -> list[Line]:
        if self._filled_for != width:
            self._filled_for = width
            self._scroll.refill(self._content(max(4, width - 4)))
        inner, names, keys = max(0, height - 2), self._page_names(width), self.app.keymap
        size = "shrink" if self.enlarged else "enlarge"
        return frame(
            padded(self._scroll.window(inner), width),
            width,
            height,
            clip(self._title(), width - width_of(names) - 6),
            corner=names,
            foot=((f"{keys.shown('next_page')} page · {keys.shown('open')} {size}", "dim"),),
            border="accent" if self.enlarged else "faint",
            thumb=self._scroll.thumb(inner),
        )

    def _content(self, width: int) -> Iterator[Line]:
        tab, nas = self._tab, self._tab.monitor.nas
        subject, row, section = tab.cursor.subject, tab.row, tab.section
        if section is None:
            return
        zone = section.profile.zone
        keys = {} if self.app.session.home.read_only else self._command_keys()
        failure = nas.failures.get(timer_id(subject), "") if subject else ""
        if self.page == PLAN:
            yield from pages.plan_page(tab.overview, tab.monitor.census.plan, keys, width)
            if nas.report:
                at = tab.clock_time(nas.reported_at)
                yield from pages.report_rows(nas.report, at, tab.overview, width)
        elif self.page == SETUP:
            yield from pages.setup_page(section, nas.keys, width)
        elif isinstance(subject, Orphan):
            yield from pages.orphan_page(subject, zone, failure, keys, width)
        elif row and self.page == OVERVIEW:
            stale = section.profile.file is None
            yield from pages.job_page(row, failure, keys, width, stale=stale)
        elif row and self._past and self._past[0] == job_key(row.job):
            yield from pages.history_page(self._past[1], zone, width)

    def _command_keys(self) -> pages.Keys:
        shown = self.app.keymap.shown
        return {"reconcile": shown("reconcile"), "repair": shown("repair_job")}

    def _title(self) -> Line:
        subject, row = self._tab.cursor.subject, self._tab.row
        if self.page == PLAN:
            return (("Reconcile", "bold"),)
        if self.page == SETUP:
            return (("Chronos", "bold"),)
        if row and isinstance(subject, Job):
            return joined((plain(subject.id or "no id", "accent"), table.name(row, "bold")))
        return plain(timer_id(subject), "accent") if subject else ()

    def _page_names(self, width: int) -> Line:
        """Where they would crowd out the title, only the open one."""
        steps = len(self._tab.monitor.census.plan)
        labels = {
            page: ((page + f" {steps:,}" * (page == PLAN and steps > 0), style),)
            for page in PAGES
            for style in ["bold accent underline" if page == self.page else "dim"]
            if page == self.page or width >= 70
        }
        row = joined(labels.values(), DOT)
        x, self._page_at = width - 2 - width_of(row), []
        for page, label in labels.items():
            self._page_at.append((x, page))
            x += width_of((*label, DOT))
        return row


def read_past(row: Row) -> Past:
    job = row.job
    try:
        entries = history.read_history(row.section.home, job.profile, job.id, row.zone, MOST_RUNS)
    except Failure as failure:
        return Past(problem=str(failure))
    try:
        saved = next((entry.output for entry in entries if entry.output), None)
        return Past(entries, history.read_output(saved) if saved else "")
    except Failure as failure:
        return Past(entries, problem=str(failure))
