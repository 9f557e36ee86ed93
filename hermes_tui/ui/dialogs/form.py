"""A prompt or form. Whatever goes wrong, it says so and keeps what was typed."""

import asyncio
import json
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence

from textual import events
from textual.containers import Horizontal, VerticalScroll
from textual.widget import Widget

from hermes_tui.model.errors import Conflict, Failure
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.dialogs.dialog import Dialog, Reader
from hermes_tui.ui.dialogs.fields import ChoiceField, Field, TextField, edit_outside
from hermes_tui.ui.dialogs.keys import caught_up, edit_in_order
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, Span, paragraphs
from hermes_tui.ui.draw.markdown import markdown
from hermes_tui.ui.draw.passage import Passage, Rows
from hermes_tui.ui.draw.theme import TONE_GLYPHS

Values = Mapping[str, str]
TIME_TO_NOTICE = 0.3
"""An Enter this soon after a conflict was meant for what was on the screen before it."""
_BASIS = "written against"
"""In a draft, a checksum of what the form showed then."""


class Form(Dialog):
    """Enter awaits `send(values)` and closes, unless that raises a `Failure`.

    `context` stands above the fields, and `advise` gives sentences with their tones below them.
    After a `Conflict`, `reread` is awaited so that both show the task as it now is, and `current`
    gives the fields anew. With `draft` as its key, unsent text is kept, across runs too; it comes
    back with a warning if the fields' own values, or what `about` returns, have changed since.
    With no fields it asks for confirmation.
    """

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        send: Callable[[Values], Awaitable[object]],
        *,
        verb: str = "Send",
        draft: str = "",
        context: Rows | None = None,
        advise: Callable[[Values], Iterable[Span]] | None = None,
        reread: Callable[[], Awaitable[object]] | None = None,
        preview: Callable[[Values], Awaitable[str]] | None = None,
        about: Callable[[], str] = str,
        current: Callable[[], Sequence[Field]] | None = None,
    ) -> None:
        super().__init__(title)
        self._send, self._verb, self._draft = send, verb, draft
        self._advise, self._reread, self._preview = advise, reread, preview
        self.fields = [(ChoiceField if f.kind == "choice" else TextField)(f) for f in fields]
        self._context_view = Passage(context, 0.35, id="context") if context else None
        self._notes = Passage(self._note_rows, 0.3, id="notes")
        self._status: Span | None = None
        self._sending: asyncio.Task[None] | None = None
        self._about, self._current = about, current
        self._sendable_from = 0.0
        """An Enter that was typed before this moment did not know what the form now shows."""
        self._discarded: Values = {}

    @property
    def values(self) -> dict[str, str]:
        return {widget.field.name: widget.value for widget in self.fields}

    def parts(self) -> Iterable[Widget]:
        if self._context_view:
            yield self._context_view
        if self.fields:
            yield VerticalScroll(*map(self._row, self.fields), id="fields", can_focus=False)
        yield self._notes

    def _row(self, widget: TextField | ChoiceField) -> Widget:
        if not widget.field.label:
            return widget
        label = Canvas(lambda *_: [((widget.field.label, "dim"),)], ground="surface")
        label.styles.width = 2 + max(len(each.field.label) for each in self.fields)
        return Horizontal(label, widget)

    def hints(self) -> Sequence[Hint]:
        multiline = any(widget.field.kind == "text" for widget in self.fields)
        return [
            Hint("enter", self._verb),
            *[Hint("tab", "Next field")] * (len(self.fields) > 1),
            *[Hint("^j", "New line"), Hint("^o", "Editor")] * multiline,
            *[Hint("^t", "Worker's view")] * bool(self._preview),
            Hint("esc", "Keep draft" if self._draft else "Cancel"),
        ]

    def on_mount(self) -> None:
        draft = self.app.drafts.get(self._draft)
        if restored := [widget for widget in self.fields if widget.field.name in draft]:
            for widget in restored:
                widget.value = draft[widget.field.name]
            if draft.get(_BASIS, "") != self._basis():
                self.warn("This changed after you wrote this draft; Ctrl+R discards the draft.")
            elif self._status is None:
                self._say("This is your unsent draft; Ctrl+R discards it.", "calm")
                self._sendable_from = time.monotonic()
        if self.fields:
            self.set_focus(self.fields[0])

    def on_unmount(self) -> None:
        self.keep_draft()

    def on_changed(self) -> None:
        self.keep_draft()
        self._notes.renew()

    def keep_draft(self) -> None:
        if self._draft:
            draft = self._edited()
            if draft and (basis := self._basis()):
                draft[_BASIS] = basis
            self.app.drafts.put(self._draft, draft)

    def warn(self, sentence: str) -> None:
        """Say that things are not as the person saw them, and give them time to notice."""
        self._say(sentence, "alert")
        self._sendable_from = time.monotonic() + TIME_TO_NOTICE

    def _rebase(self, fields: Sequence[Field]) -> list[Field]:
        """Take new starting values. Returns the changed fields that the person has edited too."""
        edited, both = self._edited(), []
        new = {field.name: field for field in fields}
        for widget in self.fields:
            field = new.get(widget.field.name, widget.field)
            if field.value != widget.field.value:
                widget.field = field
                if field.name in edited:
                    both.append(field)
                else:
                    widget.value = field.value
        return both

    def _edited(self) -> dict[str, str]:
        return {w.field.name: w.value for w in self.fields if w.value != w.field.first_value}

    def _basis(self) -> str:
        shown = [self._about(), *(widget.field.value for widget in self.fields)]
        return str(zlib.crc32(json.dumps(shown).encode())) if any(shown) else ""

    async def take_key(self, event: events.Key) -> bool:
        if event.is_printable and self.fields:
            return self._sending is not None
        focused = self.focused
        await caught_up(focused)
        if event.key == "escape" or (not self.fields and event.key == "n"):
            self.keep_draft()
            if self._sending:
                self.app.session.give_up()
            self.close()
        elif self._sending:
            pass
        elif event.key == "enter" or (not self.fields and event.key == "y"):
            if event.time >= self._sendable_from:
                await self._submit()
        elif event.key in ("tab", "shift+tab"):
            self._step(1 if event.key == "tab" else -1)
        elif event.key in ("pageup", "pagedown") and self._context_view:
            self._context_view.move(3 if event.key == "pagedown" else -3)
        elif event.key == "ctrl+r":
            self._reset()
        elif event.key == "ctrl+t" and self._preview:
            await self._show_preview(self._preview)
        elif event.key in ("up", "down") and not _is_multiline(focused):
            self._step(1 if event.key == "down" else -1)
        elif isinstance(focused, TextField) and event.key in ("ctrl+j", "shift+enter", "ctrl+o"):
            self._compose_text(focused, event.key)
        else:
            return await edit_in_order(focused, event)
        return True

    def _step(self, direction: int) -> None:
        if isinstance(self.focused, TextField) and self.focused.suggestion:
            self.focused.insert(self.focused.suggestion, self.focused.document.end)
        if self.focused in self.fields:
            at = self.fields.index(self.focused) + direction
            self.set_focus(self.fields[at % len(self.fields)])

    def _compose_text(self, field: TextField, key: str) -> None:
        if key != "ctrl+o":
            if _is_multiline(field) and not field.read_only:
                field.replace("\n", *field.selection, maintain_selection_offset=False)
            return
        try:
            field.value = edit_outside(self.app, field.value)
        except Failure as failure:
            self._say(str(failure), "alert")

    def _reset(self) -> None:
        """A second Ctrl+R brings back what the first one discarded."""
        back, self._discarded = self._discarded, self._edited()
        for widget in self.fields:
            restored = None if self._discarded else back.get(widget.field.name)
            widget.value = widget.field.first_value if restored is None else restored
            widget.refresh()
        self._say("Discarded; Ctrl+R brings it back." if self._discarded else "", "calm")
        self.keep_draft()

    async def _show_preview(self, preview: Callable[[Values], Awaitable[str]]) -> None:
        text = await preview(self.values)
        title = "What the worker will read"
        await self.app.push_screen(Reader(title, lambda width: markdown(text, width), source=text))

    async def _submit(self) -> None:
        self.keep_draft()
        self._sending = sending = await self.app.briefly(self._deliver())
        if sending.done():
            self._sending = None
        else:
            self._say("Still working: waiting for a lock or a process. Esc stops waiting.", "warn")

    async def _deliver(self) -> None:
        try:
            await self._send(self.values)
        except Failure as failure:
            kept = " Your text is kept." if self._edited() else ""
            if self._finished:
                raise type(failure)(f"{failure}{kept}") from None
            if isinstance(failure, Conflict):
                self.warn(f"{failure}{kept}{await self._catch_up()}")
            else:
                self._say(f"{failure}{kept}", "alert")
                self._sendable_from = time.monotonic()
        else:
            self.app.drafts.put(self._draft, {})
            self._draft = ""
            self.close()
        finally:
            self._sending = None

    async def _catch_up(self) -> str:
        """Show things as they now are. Returns what there is to add about the fields."""
        try:
            if self._reread:
                await self._reread()
        except Failure:
            self._advise = None  # the task is gone, and the conflict says so
        if self._context_view:
            self._context_view.renew()
        names = [f.label.lower() for f in self._rebase(self._current())] if self._current else []
        if not names:
            return ""
        return f" Sending replaces the new {' and '.join(names)}; Ctrl+R switches between the two."

    def _say(self, sentence: str, tone: str) -> None:
        self._status = (sentence, tone) if sentence else None
        self._notes.renew()

    def _note_rows(self, width: int) -> Iterator[Line]:
        notes = [self._status] if self._status else []
        notes += self._advise(self.values) if self._advise else ()
        if notes and self.fields:
            yield ()
        for sentence, tone in notes:
            mark = ((TONE_GLYPHS.get(tone) or "→ ", tone),)
            yield from paragraphs(sentence, width, "soft" if tone == "calm" else tone, mark)


def _is_multiline(widget: Widget | None) -> bool:
    return isinstance(widget, TextField) and widget.field.kind == "text"
