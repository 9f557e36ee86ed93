"""The box that opens over the app, and its simplest use: text to read."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.segment import Segment
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget

from hermes_tui.model import text
from hermes_tui.ui.chrome import Hint, hint_row, hints_that_fit
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.passage import Passage, Rows
from hermes_tui.ui.draw.scroll import FAR
from hermes_tui.ui.draw.theme import ink

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


class Dialog(ModalScreen[None]):
    """The app offers it each key, in the order typed, before the focused widget sees it."""

    app: "HermesApp"
    ALLOW_SELECT = False

    def __init__(self, title: str, width: int = 88) -> None:
        super().__init__()
        self._title, self._width = title, width
        self._finished = False
        self._behind: list[Strip] | None = None
        self.hint_bar = Canvas(
            lambda width, _: [hint_row(hints_that_fit(self.hints(), width))],
            ground="surface",
            id="hints",
        )

    def render_lines(self, crop: Region) -> list[Strip]:
        """The text behind, greyed. Textual's see-through screens take 100 ms to open."""
        style = ink(self.app.theme, "faint on-ground")
        if self._behind is None:
            rows = self.app.screen_stack[0]._compositor.render_strips()
            self._behind = [Strip([Segment(row.text, style)], row.cell_length) for row in rows]
        blank = Strip.blank(0, style)
        shown = (self._behind[y] if y < len(self._behind) else blank for y in crop.line_range)
        return [row.crop_extend(*crop.column_span, style) for row in shown]

    def parts(self) -> Iterable[Widget]:
        raise NotImplementedError

    def hints(self) -> Sequence[Hint]:
        """The first and the last are the ones kept when room is short."""
        return [Hint("esc", "Close")]

    def compose(self) -> ComposeResult:
        box = Vertical(*self.parts(), self.hint_bar, id="box")
        box.border_title = Content(text.line(self._title, 200))
        box.styles.width = self._width
        yield box

    async def take_key(self, event: events.Key) -> bool:
        if event.key == "escape":
            self.close()
        return event.key == "escape"

    def close(self) -> None:
        """Now, or as soon as what has opened over it has closed."""
        self._finished = True
        if self.app.screen is self:
            self.dismiss()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # they were applied a moment ago
        if self._finished:
            self.close()


def step_of(key: str, page: int, *, letters: bool) -> int | None:
    """How many rows down a key moves. `letters` allows j, k, g and G, where nothing is typed."""
    steps = {"down": 1, "up": -1, "pagedown": page, "pageup": -page, "ctrl+n": 1, "ctrl+p": -1}
    if letters:
        steps |= {"j": 1, "k": -1, "space": page, "G": FAR, "end": FAR}
        steps |= {"g": -(10**9), "home": -(10**9)}
    return steps.get(key)


class Reader(Dialog):
    """Text to read and scroll; `y` copies `source`, if there is one."""

    def __init__(self, title: str, rows: Rows, *, width: int = 100, source: str = "") -> None:
        super().__init__(title, width)
        self._passage = Passage(rows, 0.8)
        self._source = source

    def parts(self) -> Iterable[Widget]:
        yield self._passage

    def hints(self) -> Sequence[Hint]:
        copy = [Hint("y", "Copy")] if self._source else []
        return [Hint("↑ ↓", "Scroll"), *copy, Hint("esc", "Close")]

    async def take_key(self, event: events.Key) -> bool:
        if step := step_of(event.key, self._passage.size.height - 1, letters=True):
            self._passage.move(step)
        elif event.key == "y" and self._source:
            self.app.copy(self._source, "the text")
        elif event.key in ("escape", "enter", "q", "question_mark"):
            self.close()
        return True
