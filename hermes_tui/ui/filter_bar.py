"""The row in which a tab's filter is typed."""

from collections.abc import Callable

from textual import events
from textual.containers import Horizontal
from textual.strip import Strip
from textual.widgets import Input

from hermes_tui.model.query import LONGEST
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.dialogs.keys import caught_up, edit_in_order
from hermes_tui.ui.draw.canvas import Canvas, harmless


class QueryInput(Input):
    """One line to search with."""

    def __init__(self, placeholder: str) -> None:
        super().__init__(
            placeholder=placeholder, compact=True, max_length=LONGEST, select_on_focus=False
        )
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        """Runs before `Input`'s own, which keeps one line and refuses what is too long."""
        event.text = " ".join(event.text.split())[: LONGEST - len(self.value)]

    def render_line(self, y: int) -> Strip:
        return harmless(super().render_line(y))


class FilterBar(Horizontal):
    """Calls `on_text` as the text changes. It shows while it is open or holds any text."""

    def __init__(self, placeholder: str, on_text: Callable[[str], object]) -> None:
        self.field = QueryInput(placeholder)
        self.note = ""
        self._note = Canvas(lambda width, _: [((self.note.rjust(width - 1), "dim"),)], id="note")
        super().__init__(Canvas(lambda *_: [((" /", "key"),)], id="slash"), self.field, self._note)
        self._on_text = on_text
        self.typing = False

    def open(self) -> None:
        self.display = self.typing = self.field.can_focus = True
        self.screen.set_focus(self.field)

    def close(self, *, keep: bool) -> None:
        if not keep:
            self.field.value = ""
        self.typing = self.field.can_focus = False
        self.screen.set_focus(None)
        self.display = bool(self.field.value)
        self._on_text(self.field.value)

    def say(self, note: str) -> None:
        self.note = note
        self._note.repaint()

    def hints(self) -> list[Hint] | None:
        keys = [Hint("enter", "Keep"), Hint("esc", "Clear"), Hint("↑ ↓", "Move")]
        return keys if self.typing else None

    async def take_key(self, event: events.Key) -> bool | None:
        """As `Tab.take_key`. Up and down are left to the tab's cursor."""
        if not self.typing or event.key in ("up", "down", "pageup", "pagedown"):
            return None
        if event.key not in ("enter", "escape", "tab"):
            return await edit_in_order(self.field, event)
        await caught_up(self.field)
        self.close(keep=event.key != "escape")
        return True

    def on_input_changed(self) -> None:
        self._on_text(self.field.value)
