"""The detail pane: one task, a page at a time."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from textual.timer import Timer

from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store.kanban import logs
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card
from hermes_tui.store.kanban.detail import PAGES, Detail, read_detail
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import Line, frame, paragraphs
from hermes_tui.ui.draw.paged import PagedPane
from hermes_tui.ui.draw.scroll import FAR, Scroll

if TYPE_CHECKING:
    from hermes_tui.ui.detail.log import LogTail

FIRST_ENTRIES = 60
ALL_ENTRIES = 20_000
LOG_POLL = 0.2
RENDER_SLICE = 0.008
"""A far jump is rendered in slices of this many seconds, with keys and paints between them."""


class DetailPane(PagedPane):
    """The tab reads for it, with `job`, and hands it the result; only a log it follows itself."""

    PAGES = PAGES

    def __init__(self, ask_again: Callable[[], object]) -> None:
        super().__init__(self._rows)
        self.detail: Detail | None = None
        self._ask_again = ask_again
        self._entries = FIRST_ENTRIES
        self._scroll = Scroll()
        self._filled_for: int | None = None
        self._outdated = False
        self._in_view: tuple[int, list[Line], range] = (0, [], range(0))
        """The top row's number, the rows and the scroll bar, as last drawn."""
        self._catching_up: Timer | None = None
        self._to_end = False
        self._log: LogTail | None = None
        self._log_problem = ""
        self._following: asyncio.Task[None] | None = None

    def job(self, task_id: str) -> Callable[[Board], Detail | None]:
        same = self.detail is not None and self.detail.card.task.id == task_id
        page, scene = self.page, self.app.session.scene
        entries = self._entries = self._entries if same else FIRST_ENTRIES

        def read(board: Board) -> Detail | None:
            try:
                return read_detail(board, task_id, scene, page, entries)
            except Refused:  # deleted since its card was read
                return None

        return read

    def take(self, detail: Detail | None) -> None:
        before, self.detail = self.detail, detail
        if _place(before) != _place(detail):
            self._scroll.top, self._to_end, self._filled_for = 0, False, None
            self._in_view = (0, [], range(0))
            self._follow(detail.card if detail and detail.page == "log" else None)
        elif before and detail and detail.most != before.most:
            self._filled_for = None
        self._outdated = True

    def make_do_with(self, card: Card | None) -> None:
        """The board cannot be read. What a card says is better than another task's detail."""
        if card is None or not (self.detail and self.detail.card.task.id == card.task.id):
            self.take(card and Detail(card, PAGES[0], {}, 0))

    def move(self, rows: int) -> None:
        rows = -rows if self._log else rows  # a log's rows count from its end
        self._scroll.top, self._to_end = max(0, self._in_view[0] + rows), rows > FAR
        self.repaint()
        if self.detail and self.detail.more and self._scroll.near_end(self.size.height):
            self._entries = max(self._entries * 4, ALL_ENTRIES * self._to_end)
            self.detail = self.detail._replace(more=False)
            self._ask_again()

    def turn_to(self, page: str) -> None:
        self.page, self._entries = page, FIRST_ENTRIES
        self._ask_again()

    def _follow(self, card: Card | None) -> None:
        if self._following:
            self._following.cancel()
        self._log, self._log_problem = None, ""
        self._following = card and self.app.spawn(self._tail(card), endless=True)

    async def _tail(self, card: Card) -> None:
        from hermes_tui.ui.detail.log import LogTail

        try:
            path = logs.log_path(self.app.session.home.board(card.slug), card.task.id)
            with closing(LogTail(path)) as log:
                added: int | None = await asyncio.to_thread(log.poll) or 0
                self._log = log
                while True:
                    if added is not None:
                        self._scroll.by(added if self._scroll.top else 0)
                        self._filled_for = None
                        self.repaint()
                    await asyncio.sleep(LOG_POLL)
                    added = await asyncio.to_thread(log.poll)
        except Failure as failure:
            self._log, self._log_problem, self._filled_for = None, str(failure), None
            self.repaint()

    def _rows(self, width: int, height: int) -> list[Line]:
        detail = self.detail
        if detail is None:
            return frame([], width, height)
        # A list that someone has scrolled into holds still; what is new shows at its top.
        held = self._scroll.top > (height * 4 if detail.page == "overview" else 0)
        if self._filled_for != width or (self._outdated and not held and not self._log):
            self._filled_for, self._outdated = width, False
            self._fill(detail, width - 4)
        rows, bar = self._window(height - 2)
        if self._log and self._log.lines:
            rows, bar = rows[::-1], range(height - 2 - bar.stop, height - 2 - bar.start)
        task = detail.card.task
        name = ((f"{task.id}  ", "accent"), *draw.title(task, "bold"))
        return self.framed(name, detail.page, detail.counts, rows, bar)

    def _window(self, height: int) -> tuple[list[Line], range]:
        scroll = self._scroll
        if self._to_end:
            scroll.top = sys.maxsize // 2
        arrived = scroll.render_ahead(height, RENDER_SLICE)
        wanted = scroll.top
        if not arrived:
            self._catch_up_soon()
            scroll.top = min(wanted, max(0, scroll.rendered - 2 * height))
        if arrived or scroll.top > self._in_view[0]:
            rows = scroll.window(height)
            self._in_view = (scroll.top, rows, scroll.thumb(height))
        if not arrived:
            scroll.top = wanted
        return self._in_view[1:]

    def _catch_up_soon(self) -> None:
        if self._catching_up:
            self._catching_up.stop()
        self._catching_up = self.set_timer(0.002, self.repaint)

    def _fill(self, detail: Detail, width: int) -> None:
        from hermes_tui.ui.detail.pages import page_rows

        if detail.page != "log":
            self._scroll.refill(page_rows(detail, width, self.app.session.clock()))
        elif self._log and self._log.lines:
            self._scroll.refill(self._log.rows_from_end(width))
        else:
            nothing = f"No worker has written {self._log.path} yet." if self._log else ""
            self._scroll.refill(paragraphs(self._log_problem or nothing, width, "dim"))


def _place(detail: Detail | None) -> tuple[str, str, str] | None:
    return detail and (detail.card.slug, detail.card.task.id, detail.page)
