"""The Cron tab's detail pane: the job under the cursor, its past, the plan and the set-up."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_tui.chronos.overview import Orphan, Row
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Failure
from hermes_tui.store.cron import history
from hermes_tui.ui.cron import pages, table
from hermes_tui.ui.cron.census import Key, job_key
from hermes_tui.ui.cron.listing import key_of, timer_id
from hermes_tui.ui.cron.pages import Past
from hermes_tui.ui.draw.lines import Line, joined, plain
from hermes_tui.ui.draw.paged import PagedPane
from hermes_tui.ui.draw.scroll import Scroll

if TYPE_CHECKING:
    from hermes_tui.ui.cron.tab import CronTab

OVERVIEW, HISTORY, PLAN, SETUP = PAGES = ("Overview", "History", "Plan", "Set-up")
MOST_RUNS = 200


class CronPane(PagedPane):
    PAGES = PAGES

    def __init__(self, tab: "CronTab") -> None:
        super().__init__(self._rows)
        self._tab = tab
        self._scroll = Scroll()
        self._filled_for: int | None = None
        self._place: object = None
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

    def turn_to(self, page: str) -> None:
        self.page = page
        self.renew()

    def move(self, rows: int) -> None:
        self._scroll.by(rows)
        self.repaint()

    async def _read_past(self, row: Row) -> None:
        self._past = job_key(row.job), await asyncio.to_thread(read_past, row)
        self.renew()

    def _rows(self, width: int, height: int) -> list[Line]:
        if self._filled_for != width:
            self._filled_for = width
            self._scroll.refill(self._content(max(4, width - 4)))
        rows, bar = self._scroll.window(height - 2), self._scroll.thumb(height - 2)
        steps = {PLAN: len(self._tab.monitor.census.plan)}
        return self.framed(self._title(), self.page, steps, rows, bar)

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
