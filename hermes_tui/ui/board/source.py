"""Keeps the lanes and the cards in view current, reading only what has changed."""

import time

from hermes_tui.model.errors import Failure
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card, cards_at, row_of
from hermes_tui.store.kanban.feed import Feed, Lanes, View
from hermes_tui.ui.board.viewport import Viewport
from hermes_tui.ui.session import Session


class BoardSource:
    def __init__(self, session: Session, view: View) -> None:
        self.session = session
        self.view = view
        """The view that is wanted; `feed.view` is the one that is shown."""
        self.viewport = Viewport()
        self.cards: dict[int, Card] = {}
        self.feed: Feed | None = None
        self.sort_cost = 0.0
        self.unchecked = False
        """The feed was amended since it was last sorted afresh."""
        self.lost: str | None = None
        """The task that the last `read_lanes` found gone from under the cursor."""
        self._version = self._generation = -1
        self._stale = False
        self._adopted: Feed | None = None

    @property
    def card(self) -> Card | None:
        return None if self.viewport.row is None else self.cards.get(self.viewport.row)

    def expire(self) -> None:
        """Have the next read take every card in view anew."""
        self._stale = True

    async def sort(self) -> None:
        """Sort the wanted view on a thread of its own. The next `read` takes it up."""
        view, generation, started = self.view, self.session.live.generation, time.monotonic()
        self.unchecked = False
        feed = await self.session.read_aside(lambda board: Feed(board, view))
        self.sort_cost = time.monotonic() - started
        if view == self.view and generation == self.session.live.generation:
            self._adopted = feed

    async def read_lanes(self) -> None:
        live, self.lost = self.session.live, None
        if first := self.session.first_feed:
            self.session.first_feed = None
            self._version, self._generation = live.version, live.generation
            self.feed = await first
            self.viewport.update(self.feed.lanes, self.feed.view.by_assignee)
        if self.feed and not self._adopted and self._version == live.version:
            return
        feed, self._adopted = self._adopted or self.feed, None
        in_view = self.viewport.in_view() if feed is self.feed else {}
        held, view = self.card, self.view

        def job(board: Board) -> tuple[Feed, Lanes, int | None, int, int]:
            if feed is None or self._generation != live.generation:
                fresh, row = Feed(board, view), row_of(board, held.task.id) if held else None
                return fresh, fresh.lanes, row, live.version, live.generation
            feed.advance(board, in_view)
            return feed, feed.lanes, None, live.version, live.generation

        current, lanes, row, version, self._generation = await live.read(job)
        self.unchecked |= feed is current and version != self._version
        same_view = self.feed is not None and self.feed.view == current.view
        held = self.card
        self.feed, self._version, self._stale = current, version, True
        row = self.viewport.row = self.viewport.row if row is None else row
        self.viewport.update(lanes, current.view.by_assignee)
        if held and same_view and row != self.viewport.row:
            self.lost = held.task.id

    async def read_cards(self) -> None:
        """Read the cards that have come into view, and the one under the cursor."""
        cursor, scene = self.viewport.row, self.session.scene
        wanted = {row for rows in self.viewport.in_view().values() for row in rows}
        wanted |= set() if cursor is None else {cursor}
        cards = {} if self._stale else {row: self.cards[row] for row in wanted & self.cards.keys()}
        self._stale = False
        try:
            if unread := wanted - cards.keys():
                cards |= await self.session.live.read(lambda b: cards_at(b, unread, scene))
        except Failure:
            self._stale = True
            raise
        self.cards = cards
