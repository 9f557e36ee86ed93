"""The Cron tab: the timeline, every profile's jobs, and the detail pane."""

from typing import TYPE_CHECKING

from textual import events

from hermes_tui.chronos.overview import Orphan, Row, Section
from hermes_tui.model import text
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Refused
from hermes_tui.store.cron.paths import jobs_path
from hermes_tui.ui.actions import Action
from hermes_tui.ui.cron import cells, changes, table, timeline
from hermes_tui.ui.cron.census import job_key
from hermes_tui.ui.cron.listing import Cursor, Heading, Item, Note, arrange, timer_id
from hermes_tui.ui.cron.pane import PLAN, CronPane
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import (
    Line,
    Span,
    centred,
    cursor_row,
    frame,
    plain,
    thumb,
    width_of,
)
from hermes_tui.ui.draw.scroll import FAR
from hermes_tui.ui.tab import Tab

if TYPE_CHECKING:
    from hermes_tui.ui.cron.monitor import CronMonitor

FILTER_HELP = "a name, id, profile or verdict; drifted, failed or trouble"
SLOW_TICK = 10
_PROGRESS_CELLS = 10


class CronTab(Tab):
    DEFAULT_CSS = """
    CronTab > #timeline { height: 4; }
    CronTab.tall > #timeline { height: 5; }
    CronTab > #jobs { height: 1fr; }
    CronTab > CronPane { height: 34%; max-height: 16; }
    CronTab.low > #timeline, CronTab.short > CronPane { display: none; }
    CronTab.enlarged > #timeline, CronTab.enlarged > #jobs { display: none; }
    CronTab.enlarged > CronPane { display: block; height: 1fr; max-height: 100%; }
    """
    pane: CronPane

    def __init__(self, monitor: "CronMonitor") -> None:
        self.monitor = monitor
        self.cursor = Cursor()
        self.overview = monitor.overview()
        self.pane = CronPane(self)
        self._timeline = Canvas(self._timeline_rows, id="timeline")
        self._list = Canvas(self._list_rows, id="jobs")
        super().__init__(self._timeline, self._list, self.pane)
        self._sections: dict[str, Section] = {}
        self._drawn: dict[tuple[int, int], Line] = {}
        """Rows by place and width, until the next second or change."""
        self._typed = ""

    # What is under the cursor

    @property
    def section(self) -> Section | None:
        """The profile of what is under the cursor, or else the acting one."""
        subject, name = self.cursor.subject, self.app.session.home.profile
        if subject:
            name = subject.profile if isinstance(subject, Job) else subject.profiles[0]
        return self._sections.get(name)

    @property
    def row(self) -> Row | None:
        subject = self.cursor.subject
        return Row(self._sections[subject.profile], subject) if isinstance(subject, Job) else None

    def select(self, job: Job) -> None:
        if not self.cursor.go_to(job_key(job)) and self.filter:
            self.filter.close(keep=False)
            self.cursor.go_to(job_key(job))
        self.repaint()

    def clock_time(self, instant: float) -> str:
        return self._zone().at(instant).strftime("%H:%M:%S")

    def _zone(self, profile: str = "") -> Zone:
        section = self._sections.get(profile or self.app.session.home.profile)
        return section.profile.zone if section else Zone()

    # Keeping up

    async def reload(self) -> None:
        await self.monitor.shown()

    def renew(self) -> None:
        monitor = self.monitor
        self._take_overview()
        profiles, failures = monitor.profiles or (), monitor.nas.failures
        self.cursor.take(arrange(profiles, monitor.jobs, monitor.census, failures, self._typed))
        if self.filter:
            found = sum(isinstance(item, Job) for item in self.cursor.items)
            self.filter.say(text.count(found, "job"))
        self.repaint()

    def tick(self) -> None:
        """Called each second. Unless a countdown in view shows seconds, most calls do nothing."""
        now, top = self.app.session.clock(), self.cursor.top
        near = any(
            abs(item.next_run - now) <= cells.SECONDS_WITHIN
            for item in self.cursor.items[top : top + self._list.size.height]
            if isinstance(item, Job) and item.next_run
        )
        if not near and abs(now - self.overview.now) < SLOW_TICK:
            return
        self._take_overview()
        self._timeline.repaint()
        self._list.repaint()
        self.pane.tick()

    def _take_overview(self) -> None:
        self.overview = self.monitor.overview()
        self._sections = {section.profile.name: section for section in self.overview.sections}
        self._drawn.clear()

    def repaint(self) -> None:
        self._timeline.repaint()
        self._list.repaint()
        self.pane.renew()
        self.app.repaint_chrome()

    def on_resize(self) -> None:
        width, height = self.size
        self.set_class(height < 19 or width < 36, "low")
        self.set_class(height >= 28, "tall")
        self.monitor.set_slots(timeline.slots_for(width))

    def banner(self) -> Span | None:
        profiles = self.monitor.profiles or ()
        problems = dict.fromkeys(problem for one in profiles for problem in one.problems)
        stale = any(one.file is None and self.monitor.jobs[one.name] for one in profiles)
        return ("This view is stale. " * stale + " ".join(problems), "alert") if problems else None

    # Moving

    def move(self, rows: int) -> None:
        if self.pane.enlarged:
            self.pane.move(max(-FAR * 50, min(rows, FAR)))
        else:
            self.cursor.step(rows)
            self.repaint()

    def page_rows(self) -> int:
        return super().page_rows() if self.pane.enlarged else max(1, self._list.size.height - 4)

    def do_open(self) -> None:
        self.enlarge(not self.pane.enlarged)

    do_right, do_left = Tab.do_next_page, Tab.do_previous_page

    def on_click(self, event: events.Click) -> None:
        nth, cursor = event.screen_y - self._list.region.y - 2, self.cursor
        in_view = 0 <= nth < min(self._list.size.height - 3, len(cursor.items) - cursor.top)
        if event.widget is self._list and in_view:
            cursor.at = cursor.top + nth - isinstance(cursor.items[cursor.top + nth], Note)
            self.move(0)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        if self._list.region.contains_point(event.screen_offset):
            self.move(2)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        if self._list.region.contains_point(event.screen_offset):
            self.move(-2)

    # The filter

    async def do_filter_jobs(self) -> None:
        await self.open_filter(FILTER_HELP, self._filter_by)
        self.renew()

    def _filter_by(self, typed: str) -> None:
        self._typed = typed
        self.renew()

    # Actions

    def why_not(self, action: Action) -> str | None:
        return changes.why_not(self, action)

    def do_reconcile(self) -> None:
        self.pane.turn_to(PLAN)
        self.app.spawn(changes.reconcile(self))

    def do_ask_nas(self) -> None:
        self.monitor.nas.forget_keys()
        self.monitor.nas.ask_soon()

    async def do_repair_job(self) -> None:
        await changes.repair(self, self._chosen())

    async def do_pause_job(self) -> None:
        await changes.pause_or_resume(self, self._chosen())

    async def do_new_job(self) -> None:
        from hermes_tui.ui.cron.form import new_job

        await new_job(self)

    async def do_edit_job(self) -> None:
        from hermes_tui.ui.cron.form import edit_job

        await edit_job(self, self._chosen())

    async def do_run_job(self) -> None:
        await changes.run(self, self._chosen())

    async def do_remove_job(self) -> None:
        await changes.remove(self, self._chosen())

    async def do_job_output(self) -> None:
        from hermes_tui.ui.cron.outputs import show_outputs

        await show_outputs(self.app, self._chosen())

    def do_copy_job(self) -> None:
        if subject := self.cursor.subject:
            self.app.copy(timer_id(subject), timer_id(subject))

    def _chosen(self) -> Row:
        if (row := self.row) is None:
            raise Refused("There is no job under the cursor.")
        return row

    # Drawing

    def _timeline_rows(self, width: int, height: int) -> list[Line]:
        census, now = self.monitor.census, self.overview.now
        return timeline.timeline(census, self.row, self._zone(), now, width, height)

    def _list_rows(self, width: int, height: int) -> list[Line]:
        cursor, inner, shown = self.cursor, width - 2, max(1, height - 3)
        if cursor.items:
            setups = (section.profile.chronos for section in self.overview.sections)
            layout = table.columns(inner - 1, nas=any(one and one.chosen for one in setups))
            rows = [cursor_row(table.titles(layout), inner, False)]
            for at in cursor.window(shown):
                if (at, width) not in self._drawn:
                    line = self._item_row(cursor.items[at], layout)
                    self._drawn[at, width] = cursor_row(line, inner, False)
                line = self._drawn[at, width]
                chosen = at == cursor.at and cursor.subject is not None
                rows.append(cursor_row(line[1:], inner, True) if chosen else line)
        else:
            message = centred(self._nothing(), inner - 1, height - 2)
            rows = [cursor_row(line, inner, False) for line in message]
        jobs, status = sum(map(len, self.monitor.jobs.values())), self._nas_status(width)
        section = self.section if cursor.top else None
        return frame(
            rows,
            width,
            height,
            table.summary(jobs, self.monitor.census.counts, width - width_of(status) - 7),
            corner=status,
            foot=plain(section.profile.name, "violet") if section else (),
            border="accent",
            thumb=thumb(cursor.top, shown, len(cursor.items), height - 2),
        )

    def _item_row(self, item: Item, layout: table.Columns) -> Line:
        if isinstance(item, Note):
            return table.note_row(item.sentence)
        if isinstance(item, Orphan):
            return table.orphan_row(item, self._zone(item.profiles[0]), self.overview.now, layout)
        if not item.profile:
            return table.orphans_heading()
        section = self._sections[item.profile]
        if isinstance(item, Heading):
            return table.profile_heading(section)
        return table.job_row(Row(section, item), layout, stale=section.profile.file is None)

    def _nas_status(self, width: int) -> Line:
        nas = self.monitor.nas
        if nas.progress:
            finished, planned = nas.progress
            filled = _PROGRESS_CELLS * finished // max(1, planned)
            bar = ("━" * filled, "active"), ("╌" * (_PROGRESS_CELLS - filled), "dim")
            count = f" {finished:,}/{planned:,}" if planned else ""
            return (("Reconciling ", "active"), *bar * (width >= 70), (count, "active"))
        if not nas.agents:
            return ()
        if nas.asked_at is None:
            return (("asking NAS…", "dim"),)
        failed = any(listing.error for listing in self.overview.listings)
        words = f"NAS {'failed' if failed else 'asked'} {self.clock_time(nas.asked_at)}"
        return ((words + "…" * nas.asking, "warn" if failed else "dim"),)

    def _nothing(self) -> list[Line]:
        home, keys, profiles = self.app.session.home, self.app.keymap, self.monitor.profiles
        if profiles is None:
            return [(("Reading the jobs…", "dim"),)]
        if self._typed.strip():
            return [((f"No job matches; {keys.shown('back')} clears the filter.", "soft"),)]
        if any(one.file and one.file.text for one in profiles):
            lacking = f"No profile in {home.root} has a cron job."
        else:
            lacking = f"There is no {jobs_path(home, home.profile)} yet."
        offer = ((keys.shown("new_job"), "key"), (" creates a job.", "soft"))
        return [plain(lacking, "soft"), *[offer] * (not home.read_only)]
