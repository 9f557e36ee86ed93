"""What all tabs share, and what those with a list of tasks share besides."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from textual import events
from textual.widget import Widget

from hermes_tui.model.errors import Failure
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.actions import Action
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.detail.pane import DetailPane
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Span
from hermes_tui.ui.draw.paged import PagedPane

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp
    from hermes_tui.ui.filter_bar import FilterBar

SHORTEST_WITH_PANE = 14
ONE_PAINT_WITHIN = 0.004
"""A key's read is given this long, so that cursor and detail usually arrive in one paint."""


class Tab(Widget):
    """A tab is built when first shown. An action without a handler calls its `do_<id>`."""

    app: "HermesApp"
    pane: PagedPane
    filter: "FilterBar | None" = None
    ALLOW_SELECT = False

    @property
    def subject(self) -> Card | None:
        """The task under the cursor."""
        return None

    def targets(self) -> list[Card]:
        """The tasks that an action applies to."""
        return [self.subject] if self.subject else []

    async def reload(self) -> None:
        """Read again and repaint: the tab was shown, the board changed or time has passed."""

    async def settled(self) -> None:
        """Wait until `subject` is the task under the cursor."""

    async def acted(self, done: list[Card]) -> None:
        """The person has just changed these tasks."""
        await self.reload()

    async def jump(self, task_id: str) -> None:
        """Put the cursor on a task of the open board."""

    def forget_board(self) -> None:
        """Another board was opened."""

    def why_not(self, action: Action) -> str | None:
        """Why one of the tab's own actions does not apply just now."""
        return None

    def hints(self) -> list[Hint] | None:
        """The footer's keys, where the tab is in a mode of its own."""
        return self.filter.hints() if self.filter else None

    def banner(self) -> Span | None:
        return None

    async def take_key(self, event: events.Key) -> bool | None:
        """For typing into a field: True if dealt with, False to leave the key to the field, and
        None if no field is open."""
        return await self.filter.take_key(event) if self.filter else None

    async def open_filter(self, placeholder: str, on_text: Callable[[str], object]) -> None:
        from hermes_tui.ui.filter_bar import FilterBar

        if self.filter is None:
            self.filter = FilterBar(placeholder, on_text)
            await self.mount(self.filter, before=0)
        if self.pane.enlarged:
            self.enlarge(False)
        self.filter.open()
        self.app.repaint_chrome()

    def repaint(self) -> None:
        raise NotImplementedError

    def enlarge(self, enlarged: bool) -> None:
        self.pane.enlarged = enlarged
        self.set_class(enlarged, "enlarged")
        self.repaint()

    def on_resize(self) -> None:
        self.set_class(self.size.height < SHORTEST_WITH_PANE, "short")

    def move(self, rows: int) -> object:
        """Move the cursor down, or up if negative. May return something to await."""
        return None

    def page_rows(self) -> int:
        return max(1, self.size.height // 2)

    def do_up(self) -> object:
        return self.move(-1)

    def do_down(self) -> object:
        return self.move(1)

    def do_page_up(self) -> object:
        return self.move(-self.page_rows())

    def do_page_down(self) -> object:
        return self.move(self.page_rows())

    def do_first(self) -> object:
        return self.move(-(10**9))

    def do_last(self) -> object:
        return self.move(10**9)

    def do_back(self) -> None:
        if self.pane.enlarged:
            self.enlarge(False)
        elif self.filter:
            self.filter.close(keep=False)

    def do_next_page(self) -> None:
        self.pane.turn(1)

    def do_previous_page(self) -> None:
        self.pane.turn(-1)

    def do_detail_down(self) -> None:
        self.pane.move(3)

    def do_detail_up(self) -> None:
        self.pane.move(-3)


class Monitor(Protocol):
    """Is made with the app, after the first paint."""

    async def run(self) -> None:
        """Keep the tab's badge current for as long as the app runs."""

    def tab(self) -> Tab: ...


class TaskTab(Tab):
    """A list of tasks above the detail pane. Reads run one at a time, and requests coalesce."""

    pane: DetailPane

    def __init__(self, listing: Canvas) -> None:
        self.listing = listing
        self.pane = DetailPane(self.request)
        super().__init__(listing, self.pane)
        self.reading: asyncio.Task[None] | None = None
        self._wanted = False

    @property
    def card(self) -> Card | None:
        """The card under the cursor, as the list has it."""
        raise NotImplementedError

    @property
    def subject(self) -> Card | None:
        card, shown = self.card, self.pane.detail
        same = card and shown and (card.slug, card.task.id) == (shown.card.slug, shown.card.task.id)
        return shown.card if shown and same else card

    async def read(self) -> None:
        """Bring what is in view, and the pane, up to date."""
        raise NotImplementedError

    def move_cursor(self, rows: int) -> None:
        raise NotImplementedError

    def request(self) -> "asyncio.Task[None]":
        self._wanted = True
        if self.reading is None or self.reading.done():
            self.reading = self.app.spawn(self._read_while_wanted(), quiet=True)
        return self.reading

    async def _read_while_wanted(self) -> None:
        while self._wanted:
            self._wanted = False
            try:
                await self.read()
            except Failure:
                self.pane.make_do_with(self.card)
                raise
            finally:
                self.repaint()

    async def settled(self) -> None:
        if self.reading and not self.reading.done():
            await asyncio.wait([self.reading])

    def displaced(self, task_id: str) -> None:
        """The cursor's task has gone, so a key that was meant for it would hit its neighbour."""
        self.app.inputs.doubt(f"{task_id} has just left this list.")

    async def moved(self) -> None:
        done, _ = await asyncio.wait([self.request()], timeout=ONE_PAINT_WITHIN)
        if not done:
            self.listing.repaint()

    def repaint(self) -> None:
        self.listing.repaint()
        self.pane.repaint()
        self.app.repaint_chrome()

    async def move(self, rows: int) -> None:
        if self.pane.enlarged:
            await self.settled()  # a page that was just asked for would start at its top
            self.pane.move(rows)
        else:
            self.move_cursor(rows)
            await self.moved()

    def do_open(self) -> None:
        self.enlarge(not self.pane.enlarged and self.subject is not None)
