"""The fields of a form."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from textual import events
from textual.app import App, SuspendNotSupported
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.widgets import TextArea

from hermes_tui.model import text
from hermes_tui.model.errors import Failure
from hermes_tui.ui.draw.canvas import Canvas, harmless
from hermes_tui.ui.draw.lines import Line, joined, width_of

LONGEST_INLINE = 100_000
"""Longer text is edited in `$EDITOR` only: laying it out here would take seconds."""


class Field(NamedTuple):
    name: str
    label: str = ""
    value: str = ""
    kind: Literal["line", "text", "choice"] = "line"
    placeholder: str = ""
    choices: Sequence[str] = ()
    """What a choice offers, or what a line suggests as it is typed."""

    @property
    def first_value(self) -> str:
        return self.value or (self.choices[0] if self.kind == "choice" else "")


class Changed(Message):
    """A field's value has changed."""


class TextField(TextArea):
    """Text that was not touched comes back exactly as it was given."""

    def __init__(self, field: Field) -> None:
        self.field = field
        super().__init__(compact=True, highlight_cursor_line=False, classes=field.kind)
        self.cursor_blink = self.match_cursor_bracket = False
        self.value = field.value

    @property
    def value(self) -> str:
        if self.text == self._given_as:
            return self._given
        return self.text if self.field.kind == "text" else " ".join(self.text.splitlines())

    @value.setter
    def value(self, value: str) -> None:
        self.read_only = len(value) > LONGEST_INLINE
        long = f"{text.count(len(value), 'character')}; Ctrl+O opens them in your editor"
        self.placeholder = Content(long if self.read_only else self.field.placeholder)
        self.load_text("" if self.read_only else value)
        self.move_cursor(self.document.end)
        self._given, self._given_as = value, self.text

    def watch(self, *_args: object, **_options: object) -> None:
        """TextArea watches the app's theme, and the app then keeps every closed field alive."""

    def on_paste(self, event: events.Paste) -> None:
        if self.read_only or len(self.text) + len(event.text) > LONGEST_INLINE:
            event.prevent_default()
            self.value += event.text.replace("\r\n", "\n").replace("\r", "\n")
        event.stop()

    def update_suggestion(self) -> None:
        typed = self.text
        fitting = (name for name in self.field.choices if typed and name.startswith(typed))
        self.suggestion = text.cells(next(fitting, "")[len(typed) :])

    def render_line(self, y: int) -> Strip:
        return harmless(super().render_line(y))

    def on_text_area_changed(self) -> None:
        self.post_message(Changed())


class ChoiceField(Canvas, can_focus=True):
    def __init__(self, field: Field) -> None:
        super().__init__(self._row, ground="surface")
        self.field = field
        self.value = field.first_value

    def on_key(self, event: events.Key) -> None:
        if step := {"left": -1, "h": -1, "right": 1, "l": 1, "space": 1}.get(event.key):
            choices = self.field.choices
            at = choices.index(self.value) if self.value in choices else -1
            self._choose(choices[(at + step) % len(choices)])

    def on_click(self, event: events.Click) -> None:
        end = 0
        for choice, label in self._labels(self.size.width).items():
            end += width_of(label)
            if event.x < end:
                return self._choose(choice)
        return None

    def on_paste(self) -> None:
        self.notify("This field takes no text; go to one that does, then paste again.")

    def on_focus(self) -> None:
        self.call_next(self.repaint)

    def on_blur(self) -> None:
        self.call_next(self.repaint)

    def _choose(self, choice: str) -> None:
        self.value = choice
        self.repaint()
        self.post_message(Changed())

    def _labels(self, width: int) -> dict[str, Line]:
        chosen = "accent pill" if self.has_focus else "bold"
        labels: dict[str, Line] = {
            name: ((f" ● {name} ", chosen) if name == self.value else (f" ○ {name} ", "dim"),)
            for name in self.field.choices
        }
        if sum(map(width_of, labels.values())) > width:
            return {self.value: ((f"‹ {self.value} ›", chosen),)}
        return labels

    def _row(self, width: int, _height: int) -> list[Line]:
        return [joined(self._labels(width).values(), ("", ""))]


def edit_outside(app: App[None], value: str) -> str:
    """`value` after the person's own editor has had it."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    problem: object = None
    try:
        with tempfile.TemporaryDirectory(prefix="hermes-tui-") as folder:
            path = Path(folder, "text.md")
            path.write_text(value, "utf-8", "replace")
            command = [*shlex.split(editor), str(path)]
            with app.suspend():
                try:  # an error that left this block would leave the screen unrestored
                    subprocess.run(command, check=True)
                except (OSError, subprocess.CalledProcessError) as error:
                    problem = getattr(error, "strerror", "it exited with an error")
            if not problem:
                return path.read_text("utf-8-sig", "replace").removesuffix("\n")
    except (OSError, ValueError, SuspendNotSupported) as error:
        problem = error
    raise Failure(f"The editor {editor!r} failed ({problem}); your text is as it was.")
