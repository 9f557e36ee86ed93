"""The part of the app that runs work in the background and tells the person things, safely."""

import asyncio
import inspect
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from textual._styles_cache import StylesCache
from textual.app import App
from textual.notifications import SeverityLevel
from textual.widget import Widget

from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.ui.dialogs.keys import caught_up

KEYS_WAIT = 0.4
"""Later keys wait this long for work that may take any time, such as a write."""
MOST_COPIED = 74_000
"""Bytes. Terminals drop an OSC 52 sequence of over 100,000 bytes once encoded."""


class Shell(App[None]):
    def __init__(self, *, ansi_color: bool) -> None:
        super().__init__(ansi_color=ansi_color)
        self._spawned: dict[asyncio.Task[None], bool] = {}

    def spawn(
        self, work: Awaitable[object], *, endless: bool = False, quiet: bool = False
    ) -> "asyncio.Task[None]":
        """Run `work` until it ends or the app does. A `Failure` is told, unless `quiet`.

        `endless` work is not waited for by `idle`.
        """

        async def run() -> None:
            try:
                await work
            except Failure as failure:
                if not quiet:
                    self.tell_failure(failure)
            except Exception as error:
                self.call_later(_raise, error)

        def forget(task: "asyncio.Task[None]") -> None:
            if inspect.iscoroutine(work):
                work.close()  # it was cancelled before it began
            del self._spawned[task]

        # Not `create_task`, which from Python 3.12 starts the work before its task is returned.
        task = asyncio.Task(run())
        self._spawned[task] = endless
        task.add_done_callback(forget)
        return task

    async def attempt(self, work: Awaitable[object]) -> None:
        """Wait for what follows a write. Its `Failure` is told and not raised: the write stands."""
        await asyncio.wait([self.spawn(work)])

    async def briefly(self, work: Awaitable[object]) -> "asyncio.Task[None]":
        """Spawn `work`, and wait a moment for it."""
        task = self.spawn(work)
        await asyncio.wait([task], timeout=KEYS_WAIT)
        return task

    async def idle(self) -> None:
        """Wait until all work that ends has ended."""
        while busy := [task for task, endless in self._spawned.items() if not endless]:
            await asyncio.wait(busy)
            await asyncio.sleep(0)

    async def stop_work(self) -> None:
        while tasks := list(self._spawned):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await asyncio.sleep(0)

    def tell(self, message: object, severity: SeverityLevel = "information") -> None:
        """A passing note, which replaces the last one."""
        self.clear_notifications()
        words = text.line(message, 600)
        self.notify(words, severity=severity, timeout=3 + len(words) / 25, markup=False)

    def tell_failure(self, failure: Failure) -> None:
        self.tell(failure, "warning" if isinstance(failure, Refused) else "error")

    def push_screen(self, *args: Any, **kwargs: Any) -> Any:
        _forget_removed_widgets()
        self.clear_notifications()  # a note would cover the dialog
        mounted = super().push_screen(*args, **kwargs)
        self.spawn(self._paint_once(self.screen))
        return mounted

    async def _paint_once(self, screen: Widget) -> None:
        """A new screen is laid out and painted several times while it settles."""
        with self.batch_update(), suppress(TimeoutError):
            async with asyncio.timeout(KEYS_WAIT / 2):  # it may be closed before it has settled
                await caught_up(screen)
                await caught_up(screen)
        self.screen.refresh()  # what was painted during the batch was dropped

    def notify(self, *args: Any, **kwargs: Any) -> None:
        _forget_removed_widgets()
        for holder in self.screen.query("ToastHolder"):
            if holder.is_mounted and not holder.children:  # a cleared note leaves it behind
                holder.remove()
        super().notify(*args, **kwargs)

    def copy(self, content: str, what: str) -> None:
        safe = content.encode(errors="replace")
        if len(safe) > MOST_COPIED:
            raise Refused("That is more than a terminal's clipboard takes; use the commands.")
        self.copy_to_clipboard(safe.decode())
        self.tell(f"Copied {what}.")

    def send_to_terminal(self, sequence: str) -> None:
        """Write an escape sequence of our own. Stored text in it must have been made safe."""
        if self._driver is not None:
            self._driver.write(sequence)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and one of them could be a token."""
        from rich.traceback import Traceback

        self.panic(Traceback(show_locals=False))


def _forget_removed_widgets() -> None:
    """Textual caches a method by widget, and so keeps the painted rows of the last 1,024."""
    StylesCache.get_inner_outer.cache_clear()


def _raise(error: Exception) -> None:
    raise error
