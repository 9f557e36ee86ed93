"""A window on rows that are rendered only as far as someone scrolls."""

import time
from collections.abc import Iterable
from itertools import islice

from hermes_tui.ui.draw.lines import Line, thumb

FAR = 20_000
"""The most rows rendered for one jump, which keeps a huge text from stalling the screen."""


class Scroll:
    def __init__(self, rows: Iterable[Line] = ()) -> None:
        self.top = 0
        self.refill(rows)

    def refill(self, rows: Iterable[Line]) -> None:
        """New content at the same position."""
        self._source = iter(rows)
        self._rows: list[Line] = []

    def by(self, rows: int) -> None:
        self.top = max(0, self.top + rows)

    def render_ahead(self, height: int, seconds: float) -> bool:
        """Work towards the window for a while. True once `window` has nothing left to render."""
        deadline = time.monotonic() + seconds
        for row in islice(self._source, max(0, self.top + 2 * height - len(self._rows))):
            self._rows.append(row)
            if len(self._rows) > 2 * height and time.monotonic() > deadline:
                return False
        return True

    @property
    def rendered(self) -> int:
        return len(self._rows)

    def window(self, height: int) -> list[Line]:
        height = max(1, height)
        self._rows += islice(self._source, max(0, self.top + 2 * height - len(self._rows)))
        self.top = max(0, min(self.top, len(self._rows) - height))
        return self._rows[self.top : self.top + height]

    def near_end(self, height: int) -> bool:
        return self.top + 2 * height > len(self._rows)

    def thumb(self, height: int) -> range:
        return thumb(self.top, height, len(self._rows), height)
