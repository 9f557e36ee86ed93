"""The widget that shows rows from a pure renderer, and repaints only those that changed."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from hermes_tui.model import text
from hermes_tui.ui.draw.lines import Line, fit
from hermes_tui.ui.draw.theme import ink

Draw = Callable[[int, int], Sequence[Line]]


def harmless(strip: Strip) -> Strip:
    """A row from one of Textual's own widgets, with any control character made visible."""
    if strip.text.isprintable():
        return strip
    segments = [Segment(text.cells(part.text), part.style) for part in strip]
    return Strip(segments).adjust_cell_length(strip.cell_length)


class Canvas(Widget):
    """Calls `draw(width, height)` on `repaint()` and when resized. It takes no CSS border."""

    ALLOW_SELECT = False

    def __init__(self, draw: Draw, *, ground: str = "ground", id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._base = f"text on-{ground} "
        self.lines: Sequence[Line] = ()
        self._strips: dict[int, Strip] = {}
        self._drawn_for: tuple[int, int, str] | None = None

    def repaint(self) -> None:
        if self._drawn_for is None or self._drawn_for[:2] != self.size:
            self._drawn_for = None  # resized or hidden: it is drawn whole when it next shows
            self.refresh()
            return
        width, height, _ = self._drawn_for
        before, self.lines = self.lines, self._draw(width, height)
        changed = [y for y, (old, new) in enumerate(zip_longest(before, self.lines)) if old != new]
        for y in changed:
            self._strips.pop(y, None)
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = self.size
        wanted = (width, height, self.app.theme)
        if wanted != self._drawn_for:
            self._drawn_for = wanted
            self.lines = self._draw(width, height)
            self._strips.clear()
        return [self._strip(y, width).crop(*crop.column_span) for y in crop.line_range]

    def _strip(self, y: int, width: int) -> Strip:
        strip = self._strips.get(y)
        if strip is None:
            theme, base = self.app.theme, self._base
            spans = fit(self.lines[y] if y < len(self.lines) else (), width)
            strip = self._strips[y] = Strip(_segments(spans, theme, base), width)
        return strip


class ScrollingCanvas(Canvas):
    """One that the mouse wheel moves."""

    def move(self, rows: int) -> None:
        raise NotImplementedError

    def on_mouse_scroll_down(self) -> None:
        self.move(2)

    def on_mouse_scroll_up(self) -> None:
        self.move(-2)


def _segments(spans: Line, theme: str, base: str) -> list[Segment]:
    """Blanks join the text before them where that looks the same: each style costs 40 bytes."""
    segments: list[Segment] = []
    for part, words in spans:
        style = ink(theme, base + words)
        last = segments[-1].style if segments else None
        if last is style or (last and part.isspace() and _blank_alike(last, style)):
            segments[-1] = Segment(segments[-1].text + part, last)
        else:
            segments.append(Segment(part, style))
    return segments


@cache
def _blank_alike(one: Style, other: Style) -> bool:
    marked = any(style.reverse or style.underline or style.strike for style in (one, other))
    return one.bgcolor == other.bgcolor and not marked
