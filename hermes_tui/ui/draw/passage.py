"""A widget that is as tall as its text, up to a limit, and scrolls beyond that."""

from collections.abc import Callable, Iterable

from textual.geometry import Size

from hermes_tui.ui.draw.canvas import ScrollingCanvas
from hermes_tui.ui.draw.lines import Line, fit
from hermes_tui.ui.draw.scroll import Scroll

Rows = Callable[[int], Iterable[Line]]
"""Renders text for a width."""


class Passage(ScrollingCanvas):
    """Takes at most `share` of the screen's height. Call `renew()` when `rows` would differ."""

    def __init__(
        self, rows: Rows, share: float, *, ground: str = "surface", id: str | None = None
    ) -> None:
        super().__init__(self._window, ground=ground, id=id)
        self._rows = rows
        self._share = share
        self._scroll = Scroll()
        self._width = self._height = 0

    def renew(self) -> None:
        width, self._width = self._width, 0
        if width and self._measure(width) != self._height:
            self.refresh(layout=True)
        self.repaint()

    def move(self, rows: int) -> None:
        self._scroll.by(rows)
        self.repaint()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._height = self._measure(width)
        return self._height

    def _measure(self, width: int) -> int:
        return len(self._window(width, max(1, int(self.app.size.height * self._share))))

    def _window(self, width: int, height: int) -> list[Line]:
        if width != self._width:
            self._width = width
            self._scroll.refill(self._rows(width - 1))
        rows = self._scroll.window(height)
        bar = self._scroll.thumb(height)
        return [
            (*fit(row, width - 1), ("┃", "dim") if y in bar else ("│" * bool(bar), "faint"))
            for y, row in enumerate(rows)
        ]
