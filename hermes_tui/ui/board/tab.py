"""The Board tab: its cursor, marks, filter and views."""

import asyncio

from hermes_tui.model import text
from hermes_tui.model.errors import Missing, Refused
from hermes_tui.model.query import Query, parse_query
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.cards import Card, cards_at, cards_named, row_of
from hermes_tui.store.kanban.feed import View
from hermes_tui.ui.board import render
from hermes_tui.ui.board.pointer import BoardCanvas
from hermes_tui.ui.board.source import BoardSource
from hermes_tui.ui.chrome import Hint, hint_row
from hermes_tui.ui.draw.lines import Line, centred, plain
from hermes_tui.ui.session import Session
from hermes_tui.ui.tab import ONE_PAINT_WITHIN, TaskTab

MOST_MARKS = 1000
FILTER_HELP = "words, an id, @assignee, tenant:name, status:name, body:word"


class BoardTab(TaskTab):
    def __init__(self, session: Session) -> None:
        self.columns = BoardCanvas(self._rows, self._picture)
        super().__init__(self.columns)
        self.source = BoardSource(session, session.view)
        self.marks: dict[str, Card] = {}
        self._sorting: asyncio.Task[None] | None = None
        self._showing: asyncio.Task[None] | None = None
        """The sort of a view that the person has asked for."""

    @property
    def card(self) -> Card | None:
        return self.source.card

    def targets(self) -> list[Card]:
        return list(self.marks.values()) or super().targets()

    async def reload(self) -> None:
        self.source.expire()
        await asyncio.wait([self.request()])

    async def read(self) -> None:
        source = self.source
        await source.read_lanes()
        if source.lost and not self.marks:
            self.displaced(source.lost)
        if self.listing.size:
            source.viewport.resize(*self.listing.size)
        await source.read_cards()
        card = source.card if self.app.painted else None  # at the start, the cards come first
        early = asyncio.get_running_loop().call_later(ONE_PAINT_WITHIN, self.listing.repaint)
        try:
            self.pane.take(card and await self.app.session.read(self.pane.job(card.task.id)))
        finally:
            early.cancel()
        if self.filter:
            found = sum(map(len, source.viewport.lanes.values()))
            self.filter.say(text.count(found, "task"))
        failed = source.feed is not None and source.feed.view != source.view
        if (source.unchecked or failed) and (self._sorting is None or self._sorting.done()):
            # Only a fresh sort finds a change that left no event and is out of view.
            self._sort(after=0.5 + 100 * source.sort_cost, idle=True)

    async def settled(self) -> None:
        await self._view_shown()
        await super().settled()

    async def _view_shown(self) -> None:
        while self._showing and not self._showing.done():
            await asyncio.wait([self._showing])

    async def acted(self, done: list[Card]) -> None:
        for card in done:
            self.marks.pop(card.task.id, None)
        if ids := list(self.marks):
            # A mark holds a task as it was marked, until the person is told of a change to it.
            session = self.app.session
            now = await session.read_aside(lambda board: cards_named(board, ids, session.scene))
            self.marks = {id: now[id] for id in self.marks if id in now}
        await self.reload()
        self.source.viewport.reveal()
        await self.moved()

    def forget_board(self) -> None:
        if self._sorting:
            self._sorting.cancel()
        self.source = BoardSource(self.app.session, self.source.view)
        self.marks.clear()
        self.pane.take(None)

    async def jump(self, task_id: str) -> None:
        """Put the cursor on a task, widening the view if it hides the task."""
        session = self.app.session
        task, row = await session.read(lambda b: (reads.task(b, task_id), row_of(b, task_id)))
        await self.reload()
        if row is not None and not self.source.viewport.locate(row):
            if self.filter:
                self.filter.close(keep=False)
            archived = self.source.view.archived or task.status == "archived"
            await asyncio.wait([self._show(View(archived=archived))])
            self.source.viewport.locate(row)
        self.source.viewport.reveal()
        await asyncio.wait([self.request()])

    async def move(self, rows: int) -> None:
        await self._view_shown()
        await super().move(rows)

    def move_cursor(self, rows: int) -> None:
        self.source.viewport.step(rows)

    def page_rows(self) -> int:
        view = self.source.viewport
        return super().page_rows() if self.pane.enlarged else max(2, view.capacity(view.lane))

    async def do_left(self) -> None:
        await self._side(-1)

    async def do_right(self) -> None:
        await self._side(1)

    async def _side(self, direction: int) -> None:
        if self.pane.enlarged:
            self.pane.turn(direction)
        else:
            await self._view_shown()
            self.source.viewport.side(direction)
            await self.moved()

    def do_back(self) -> None:
        if self.marks and not self.pane.enlarged:
            self.marks.clear()
            self.repaint()
        else:
            super().do_back()

    async def do_mark(self) -> None:
        await self.settled()
        if card := self.subject:
            if self.marks.pop(card.task.id, None) is None:
                self.marks[card.task.id] = card
            await self.move(1)

    async def do_mark_lane(self) -> None:
        await self.settled()
        view, session = self.source.viewport, self.app.session
        rows = view.lanes.get(view.lane, ())
        if len(rows) > MOST_MARKS:
            raise Refused(f"At most {MOST_MARKS:,} cards are marked at once; filter them first.")
        cards = await session.read_aside(lambda board: cards_at(board, rows, session.scene))
        lane = {cards[row].task.id: cards[row] for row in rows if row in cards}
        if lane.keys() <= self.marks.keys():
            self.marks = {id: card for id, card in self.marks.items() if id not in lane}
        else:
            self.marks |= lane
        self.repaint()

    def do_lanes(self) -> None:
        by_assignee = not self.source.view.by_assignee
        self._show(self.source.view._replace(by_assignee=by_assignee))
        self.app.remember(lanes="assignee" if by_assignee else "status")

    def do_archived(self) -> None:
        archived = not self.source.view.archived
        self._show(self.source.view._replace(archived=archived))
        self.app.remember(archived=archived)

    async def do_filter(self) -> None:
        await self.open_filter(FILTER_HELP, self._filter_by)

    def _filter_by(self, typed: str) -> None:
        self.app.repaint_chrome()
        if (query := parse_query(typed)) != self.source.view.query:
            self._show(self.source.view._replace(query=query))

    def _show(self, view: View) -> "asyncio.Task[None]":
        self.source.view = view
        self._showing = self._sort()
        return self._showing

    def _sort(self, after: float = 0, *, idle: bool = False) -> "asyncio.Task[None]":
        async def sort() -> None:
            await asyncio.sleep(after)
            await self.source.sort()
            await asyncio.wait([self.request()])
            if not idle:
                self.source.viewport.reveal()
            self._sorting = None
            self.request()

        if self._sorting:
            self._sorting.cancel()
        self._sorting = self.app.spawn(sort(), endless=idle, quiet=True)
        return self._sorting

    def on_board_canvas_moved(self) -> None:
        self.request()

    def on_board_canvas_opened(self) -> None:
        self.do_open()

    def on_board_canvas_dropped(self, message: BoardCanvas.Dropped) -> None:
        from hermes_tui.ui.tasks.moves import drop

        cards = self.targets() if message.card.task.id in self.marks else [message.card]
        self.app.spawn(drop(self.app, cards, message.lane, self._picture().by_assignee))

    def _picture(self) -> render.Picture:
        source = self.source
        by_assignee = source.feed is not None and source.feed.view.by_assignee
        now = source.session.clock()
        return render.Picture(
            source.viewport, source.cards, self.marks, now, by_assignee, self.columns.drop
        )

    def _rows(self, width: int, height: int) -> list[Line]:
        if self.source.viewport.resize(width, height):
            self.request()
        if self.source.viewport.row is not None:
            return render.board(self._picture(), width)
        return centred(self._nothing(), width, height)

    def _nothing(self) -> list[Line]:
        """What stands in place of the columns. A board that cannot be read is never "empty"."""
        problem, keys, feed = self.app.session.live.problem, self.app.keymap, self.source.feed
        if isinstance(problem, Missing):
            offer = Hint(keys.shown("new"), "Create a board there")
            return [plain(problem, "soft"), (), hint_row([offer])]
        if problem:
            return [(("The board cannot be read", "bold alert"),), (), plain(problem, "soft")]
        if feed is None:
            return []
        if feed.view.query != Query():
            return [(("No task matches the filter.", "soft"),)]
        offers = [Hint(keys.shown("new"), "New task"), Hint(keys.shown("new_swarm"), "New swarm")]
        nothing = "No task is open." if feed.view.by_assignee else "No tasks yet."
        return [((nothing, "soft"),), (), hint_row(offers)]
