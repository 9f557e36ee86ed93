"""The box that shows a model at work, and stops it on Esc."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

from textual import events
from textual.widget import Widget

from hermes_tui.model import text
from hermes_tui.model.errors import Failure
from hermes_tui.planning.chat import Progress
from hermes_tui.planning.reply import titles_so_far
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.dialogs.dialog import Dialog
from hermes_tui.ui.draw.lines import Line, paragraphs, wrap
from hermes_tui.ui.draw.passage import Passage, Rows

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TURNS_A_SECOND = 6
_MOST_TITLES = 8


class Waiting(Dialog):
    """`work` closes it when done. A `Failure` stays on show, and can be tried again."""

    def __init__(
        self,
        title: str,
        context: Rows,
        work: Callable[[Progress], Awaitable[None]],
        *,
        doing: str,
        limit: int,
        cancelled: str,
    ) -> None:
        super().__init__(title)
        self._work, self._doing, self._limit, self._cancelled = work, doing, limit, cancelled
        self._about = Passage(context, 0.3, id="context")
        self._state = Passage(self._rows, 0.5)
        self._progress, self._since, self._failure = Progress(), time.monotonic(), ""
        self._working: asyncio.Task[None] | None = None

    def parts(self) -> Iterable[Widget]:
        return self._about, self._state

    def hints(self) -> Sequence[Hint]:
        if self._failure:
            return [Hint("r", "Try again"), Hint("esc", "Close")]
        return [Hint("esc", "Cancel")]

    def on_mount(self) -> None:
        self._spinning = self.set_interval(1 / _TURNS_A_SECOND, self._state.renew)
        self._start()

    def _start(self) -> None:
        self._progress, self._since, self._failure = Progress(), time.monotonic(), ""
        self._spinning.resume()
        self._working = self.app.spawn(self._try(), endless=True)
        self.hint_bar.repaint()

    async def _try(self) -> None:
        try:
            await self._work(self._progress)
        except Failure as failure:
            self._failure = str(failure)
            self._spinning.pause()
            self._state.renew()
            self.hint_bar.repaint()

    async def take_key(self, event: events.Key) -> bool:
        if event.key == "escape":
            self.close()
            if self._working and self._working.cancel():
                self.app.tell(self._cancelled)
        elif event.key == "r" and self._failure:
            self._start()
        return True

    def _rows(self, width: int) -> Iterator[Line]:
        if self._failure:
            yield from paragraphs(self._failure, width, "alert", (("✗ ", "alert"),))
            return
        spent, progress = time.monotonic() - self._since, self._progress
        spinner = _SPINNER[int(spent * _TURNS_A_SECOND) % len(_SPINNER)]
        yield from wrap(((text.line(self._doing), ""),), width, ((f"{spinner} ", "active"),))
        facts = f"{int(spent)} s of at most {self._limit}"
        if size := progress.written or progress.thought:
            facts += f" · {'writing' if progress.written else 'thinking'}, {size:,} characters"
        yield from wrap(((facts, "dim"),), width, (("  ", ""),))
        for title in titles_so_far(progress.reply)[-_MOST_TITLES:]:
            yield (("  ○ ", "dim"), (text.line(title), "soft"))
