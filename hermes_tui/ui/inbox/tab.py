"""The Inbox tab: everything that waits on a person, on all boards."""

import asyncio
from itertools import chain
from typing import TYPE_CHECKING

from textual import events

from hermes_tui.model import text
from hermes_tui.store.kanban.cards import Card
from hermes_tui.store.kanban.inbox import Entry
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, Span, centred, fit, frame, scrolled, thumb
from hermes_tui.ui.inbox import render
from hermes_tui.ui.tab import TaskTab

if TYPE_CHECKING:
    from hermes_tui.ui.inbox.monitor import InboxMonitor


class InboxTab(TaskTab):
    def __init__(self, monitor: "InboxMonitor") -> None:
        super().__init__(Canvas(self._rows))
        self._monitor = monitor
        self._entries: list[Entry] = []
        self._cards: dict[tuple[str, int], Card | None] = {}
        """For the entries in view and a page on either side; None where none could be read."""
        self._version = 0
        self._at = self._top = 0

    @property
    def card(self) -> Card | None:
        return self._cards.get(self._entries[self._at].place) if self._entries else None

    def on_mount(self) -> None:
        self.app.screen_change_signal.subscribe(self, self._dialog_changed)

    def _dialog_changed(self, _screen: object) -> None:
        if self.app.tab is self and self._version != self._monitor.version:
            self.request()

    async def settled(self) -> None:
        await self._listed()
        await super().settled()

    async def _listed(self) -> None:
        if not self._entries:
            await self._monitor.first_read()
            await self.reload()

    async def move(self, rows: int) -> None:
        await self._listed()
        await super().move(rows)

    async def reload(self) -> None:
        await asyncio.wait([self.request()])

    async def read(self) -> None:
        if len(self.app.screen_stack) == 1:  # the order holds still while someone types
            self._take_entries()
            await self._read_cards()
        card, read = self.card, self.app.session.read
        self.pane.take(card and await read(self.pane.job(card.task.id), card.slug))

    async def acted(self, done: list[Card]) -> None:
        await self._monitor.refresh()
        self._take_entries()
        await self.reload()

    def _take_entries(self) -> None:
        """The cursor stays on its task; if that has gone, it goes to the one that followed."""
        card, before, self._entries = self.card, self._entries, self._monitor.entries or []
        if before is self._entries or not before:
            return
        at = self._index_of(before[self._at])
        if at is None:
            follower = before[self._at + 1 : self._at + 2] or before[self._at - 1 : self._at]
            at = self._index_of(follower[0]) if follower else None
            if card:
                self.displaced(card.task.id)
        if at is None:
            at = max(0, min(self._at, len(self._entries) - 1))
        if self._top:
            self._top = max(0, self._top + at - self._at)
        self._at = at

    def _index_of(self, entry: Entry) -> int | None:
        """The search starts just above the cursor, where the entry nearly always still is."""
        start, place = min(max(0, self._at - 10), len(self._entries)), entry.place
        indexes = chain(range(start, len(self._entries)), range(start))
        return next((at for at in indexes if self._entries[at].place == place), None)

    def _around_cursor(self, pages: int) -> list[Entry]:
        reach = pages * max(self._fitting(), self.size.height // 3)  # the list may be hidden
        return self._entries[max(0, self._at - reach) : self._at + reach + 1]

    async def _read_cards(self) -> None:
        version = self._monitor.version
        if version == self._version and all(e.place in self._cards for e in self._around_cursor(1)):
            return
        wanted = self._around_cursor(2)
        items = await self._monitor.items(wanted)
        before = self.card
        # A board that cannot be read keeps the cards that it had.
        self._cards = {entry.place: self._cards.get(entry.place) for entry in wanted}
        self._cards |= {i.entry.place: Card(i.board, i.task, i.why, i.seen) for i in items}
        self._version = version
        if before and self.card and before.task.id != self.card.task.id:
            self.displaced(before.task.id)  # its row has gone to another task

    def banner(self) -> Span | None:
        problems = self._monitor.problems
        return (f"The inbox is incomplete. {' '.join(problems)}", "alert") if problems else None

    def move_cursor(self, rows: int) -> None:
        self._at = max(0, min(self._at + rows, len(self._entries) - 1))

    def page_rows(self) -> int:
        return super().page_rows() if self.pane.enlarged else self._fitting()

    async def do_right(self) -> None:
        if self.pane.enlarged:
            self.pane.turn(1)
        elif card := self.card:
            await self.app.jump(card.task.id, card.slug)

    def do_left(self) -> None:
        if self.pane.enlarged:
            self.pane.turn(-1)

    async def on_click(self, event: events.Click) -> None:
        if self.listing.region.contains_point(event.screen_offset):
            nth = (event.screen_y - self.listing.region.y - 1) // self._pitch()
            if 0 <= nth < min(self._fitting(), len(self._entries) - self._top):
                await self.move(self._top + nth - self._at)
                if event.chain == 2:
                    self.do_open()

    async def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        if self.listing.region.contains_point(event.screen_offset):
            await self.move(1)

    async def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        if self.listing.region.contains_point(event.screen_offset):
            await self.move(-1)

    def on_resize(self) -> None:
        self.request()

    def _pitch(self) -> int:
        return render.pitch(self.listing.size.height)

    def _fitting(self) -> int:
        return max(1, (self.listing.size.height + self._pitch() - 4) // self._pitch())

    def _rows(self, width: int, height: int) -> list[Line]:
        entries, monitor = self._entries, self._monitor
        if not entries:
            return centred([self._nothing()], width, height)
        shown, now = self._fitting(), self.app.session.clock()
        top = self._top = scrolled(self._top, self._at, shown, len(entries))
        rows: list[Line] = []
        for at, entry in enumerate(entries[top : top + shown], top):
            if card := self._cards.get(entry.place):
                rows += render.item_rows(
                    card, width - 2, now, selected=at == self._at, board=monitor.boards > 1
                )
            else:
                rows += render.unread_rows(width - 2, selected=at == self._at)
            rows += [fit((), width - 2)] * (self._pitch() - 2)
        return frame(
            rows,
            width,
            height,
            ((f"Waiting on you {len(entries):,}", "bold ask"),),
            corner=(("most work held up first", "dim"),),
            foot=((f"{self._at + 1:,}/{len(entries):,}", "dim"),),
            border="ask",
            thumb=thumb(top, shown, len(entries), height - 2),
        )

    def _nothing(self) -> Line:
        monitor = self._monitor
        if monitor.entries is None or monitor.entries:
            return (("Reading the boards…", "dim"),)
        if monitor.problems:
            return (("Nothing waits on you on the boards that could be read.", "soft"),)
        where = text.count(monitor.boards, "board")
        return (("✓ ", "good"), (f"Nothing waits on you, on {where}.", "soft"))
