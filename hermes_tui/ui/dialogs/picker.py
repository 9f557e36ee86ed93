"""A list to choose from, narrowed by typing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple

from textual import events
from textual.widget import Widget

from hermes_tui.model.errors import Failure
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.dialogs.dialog import Dialog, step_of
from hermes_tui.ui.dialogs.keys import caught_up, edit_in_order
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, cursor_row, scrolled, spread, text_of, width_of
from hermes_tui.ui.filter_bar import QueryInput


class Option(NamedTuple):
    value: str | None
    """Unique in its list; None for a heading."""
    row: Line
    end: Line = ()
    """Stands at the right, such as the option's key."""


Source = Callable[[str], Awaitable[Sequence[Option]]]
"""The options for what has been typed."""


def matching(options: Iterable[Option], typed: str) -> list[Option]:
    """Those that hold every typed word; ones that start with the text come first."""
    words = typed.casefold().split()
    texts = ((text_of(option.row).casefold(), option) for option in options)
    found = [(text, option) for text, option in texts if all(word in text for word in words)]
    found.sort(key=lambda pair: not pair[0].startswith(" ".join(words)))
    return [option for _, option in found]


class Picker(Dialog):
    """Enter closes it and awaits `pick(value)`.

    With a `prompt` it has a field to type in. A `live` one reads again as the board changes.
    """

    def __init__(
        self,
        title: str,
        options: Sequence[Option] | Source,
        pick: Callable[[str], Awaitable[object]],
        *,
        prompt: str = "",
        verb: str = "Choose",
        start: str | None = None,
        rows: int = 14,
        width: int = 88,
        live: bool = False,
    ) -> None:
        super().__init__(title, width)
        self._source, self._pick, self._verb, self._live = options, pick, verb, live
        self._input = QueryInput(prompt) if prompt else None
        self._list = Canvas(self._rows, ground="surface", id="options")
        self._most_rows = rows if callable(options) else min(rows, max(1, len(options)))
        self._options: Sequence[Option] = ()
        self._typed: str | None = None
        self._start = start
        self._at = self._top = 0
        self._loading: asyncio.Task[None] | None = None

    def parts(self) -> Iterable[Widget]:
        if self._input:
            yield self._input
        yield self._list

    def hints(self) -> Sequence[Hint]:
        return [Hint("enter", self._verb), Hint("↑ ↓", "Move"), Hint("esc", "Close")]

    def on_mount(self) -> None:
        self.on_resize()
        self.set_focus(self._input)
        self.on_input_changed()
        if self._live:
            self.app.on_board_change.append(self._board_changed)

    def on_unmount(self) -> None:
        if self._live:
            self.app.on_board_change.remove(self._board_changed)
        if self._loading:
            self._loading.cancel()

    def on_resize(self) -> None:
        self._list.styles.height = max(1, min(self._most_rows, self.app.size.height - 7))

    def on_input_changed(self) -> None:
        typed = self._input.value if self._input else ""
        if typed != self._typed:
            if self._loading:
                self._loading.cancel()
            self._typed = typed
            self._loading = self.app.spawn(self._load(typed, keep=False))

    def _board_changed(self) -> None:
        if self._loading and self._loading.done():
            self._loading = self.app.spawn(self._load(self._typed or "", keep=True), quiet=True)

    async def _load(self, typed: str, *, keep: bool) -> None:
        source = self._source
        try:
            options = await source(typed) if callable(source) else matching(source, typed)
        except Failure:
            if not keep:  # Enter must not take what was found for other words
                self._options = ()
                self._list.repaint()
            raise
        # On the first row the cursor stays there, to follow what is new; elsewhere it holds on.
        wanted = self._chosen if keep and self._at else self._start
        values = [option.value for option in options]
        at = values.index(wanted) if wanted is not None and wanted in values else 0
        self._top = max(0, self._top + at - self._at) if keep else 0
        self._options, self._at, self._start = options, at, None
        self._move(0)

    @property
    def _chosen(self) -> str | None:
        return self._options[self._at].value if self._options else None

    def _move(self, step: int) -> None:
        places = [i for i, option in enumerate(self._options) if option.value is not None]
        if places:
            wanted = self._at + step
            beyond = [i for i in places if (i >= wanted if step >= 0 else i <= wanted)]
            self._at = (beyond or places[::-1])[0 if step >= 0 else -1]
        self._list.repaint()

    async def take_key(self, event: events.Key) -> bool:
        step = step_of(event.key, self._list.size.height, letters=self._input is None)
        if step or event.key == "enter":
            await caught_up(self._input)
            self.on_input_changed()
            if self._loading:
                await asyncio.wait([self._loading])
            if step:
                self._move(step)
            else:
                await self._choose()
        elif event.key == "escape" or (event.key == "q" and not self._input):
            self.close()
        else:
            return await edit_in_order(self._input, event)
        return True

    async def _choose(self) -> None:
        if (value := self._chosen) is not None and not self._finished:
            self.close()
            await self.app.in_turn(self._pick(value))

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._list:
            at = self._top + event.screen_y - self._list.region.y
            if at < len(self._options) and self._options[at].value is not None:
                self._at = at
                self.app.spawn(self._choose())

    def on_mouse_scroll_down(self) -> None:
        self._move(2)

    def on_mouse_scroll_up(self) -> None:
        self._move(-2)

    def _rows(self, width: int, height: int) -> list[Line]:
        if not self._options:
            return [((" Nothing matches." if self._typed else "", "dim"),)]
        self._top = scrolled(self._top, max(0, self._at - 1), height, len(self._options))
        self._top = scrolled(self._top, self._at, height, len(self._options))
        rows = []
        for at, option in enumerate(self._options[self._top : self._top + height], self._top):
            end = ((" ", ""), *option.end) if width_of(option.end) < width // 2 else ()
            rows.append(cursor_row(spread(option.row, end, width - 2), width, at == self._at))
        return rows
