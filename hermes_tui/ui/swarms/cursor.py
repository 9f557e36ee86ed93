"""A cursor in a list whose items take different numbers of rows."""

from collections.abc import Callable, Sequence
from functools import cache

from hermes_tui.ui.draw.lines import Line, scrolled, thumb


class Cursor:
    """It holds an item's id, and keeps its place on the screen when the list changes."""

    def __init__(self) -> None:
        self.ids: Sequence[str] = ()
        self.at = self._top = 0
        self._in_view: list[int] = []
        """The item on each row, as last drawn."""
        self._whole = 0
        """How many of them showed to their last row."""

    @property
    def id(self) -> str | None:
        return self.ids[self.at] if self.ids else None

    @property
    def page(self) -> int:
        return max(1, self._whole)

    @property
    def place(self) -> str:
        return f"{self.at + 1:,}/{len(self.ids):,}" if self.ids else ""

    def take(self, ids: Sequence[str]) -> None:
        held, at, self.ids = self.id, self.at, ids
        self.move(0)
        if held is not None:
            self.go_to(held)
        if self._top:
            self._top = max(0, self._top + self.at - at)

    def go_to(self, id: str) -> None:
        if id != self.id and id in self.ids:
            self.at = self.ids.index(id)

    def move(self, items: int) -> None:
        self.at = max(0, min(self.at + items, len(self.ids) - 1))

    def click(self, row: int) -> None:
        if 0 <= row < len(self._in_view):
            self.move(self._in_view[row] - self.at)

    def within_reach(self, height: int) -> Sequence[str]:
        """The items that the next `window` can show, however few rows each takes."""
        top = scrolled(self._top, self.at, height, len(self.ids))
        return self.ids[top : top + height]

    def window(self, draw: Callable[[int], Sequence[Line]], height: int) -> list[Line]:
        """The rows in view, scrolled as little as it takes to show the cursor's item whole."""
        draw, total = cache(draw), len(self.ids)

        def highest_top(last: int, limit: int) -> int:
            top, used = last, len(draw(last))
            while top > limit and (used := used + len(draw(top - 1))) <= height:
                top -= 1
            return top

        rows: list[Line] = []
        self._in_view, self._whole = [], 0
        if not total or height < 1:
            return rows
        self._top = highest_top(self.at, self._top)
        if total - self._top < height:
            self._top = min(self._top, highest_top(total - 1, 0))
        for at in range(self._top, total):
            if len(rows) >= height:
                break
            rows += draw(at)
            self._in_view += [at] * len(draw(at))
            self._whole += len(rows) <= height
        return rows[:height]

    def thumb(self, height: int) -> range:
        return thumb(self._top, self._whole, len(self.ids), height)
