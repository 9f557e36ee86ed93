"""Starts the app in a terminal."""

import asyncio
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home
from hermes_tui.ui import memory
from hermes_tui.ui.drafts import Drafts
from hermes_tui.ui.session import Session

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

SAVE_TITLE, RESTORE_TITLE = b"\x1b[22;2t", b"\x1b[23;2t"
HANG_UP_CHECK = 2.0


class _Terminal(io.FileIO):
    """Output to a closed terminal is dropped. An error would end Textual's writing thread, and
    the app would then wait for it for ever."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError:
            return memoryview(data).nbytes


def launch(home: Home, slug: str | None = None, *, welcome: str = "") -> int:
    """Run the app until it is quit, hung up on or terminated; return its exit status."""
    if not (os.isatty(0) and os.isatty(2)):
        raise Failure("The app needs a terminal; for scripts, see `hermes-tui --help`.")
    memory.share_one_heap()
    gc.disable()  # until the first paint: start-up makes many objects and no garbage
    gc.set_threshold(2_000)  # a long list would be walked again and again while it is read
    sys.setswitchinterval(0.001)  # a reading thread must not hold up a key for 5 ms at a time
    return asyncio.run(_run(Session(home, slug), welcome))


async def _run(session: Session, welcome: str) -> int:
    try:
        with suppress(Failure):  # the screen will say what is wrong with the board
            await session.prefetch()
        os.environ.setdefault("TEXTUAL_FPS", "200")  # an upper bound: an idle screen draws nothing
        os.environ.setdefault("ESCDELAY", "40")  # ms to tell Esc from the start of a sequence
        from hermes_tui.ui.app import HermesApp

        app = HermesApp(session, welcome)
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, app.call_later, app.leave)
        _when_hung_up(lambda: app.call_later(app.leave))
        memory.keep_forgetting_cuts()
        terminal = _Terminal(2, "w", closefd=False)
        sys.__stderr__ = io.TextIOWrapper(io.BufferedWriter(terminal), "utf-8")  # type: ignore[misc]
        terminal.write(SAVE_TITLE)
        await app.run_async()
        terminal.write(RESTORE_TITLE)
        _keep_drafts(app.drafts)
        return app.return_code or 0
    finally:
        await session.live.close()


def _when_hung_up(leave: Callable[[], object]) -> None:
    """SIGHUP does not always come, and Textual would go on reading the end of its input."""
    if not os.isatty(0):
        leave()
    asyncio.get_running_loop().call_later(HANG_UP_CHECK, _when_hung_up, leave)


def _keep_drafts(drafts: Drafts) -> None:
    """Text that cannot be saved goes out with the error, so that it can still be copied."""
    try:
        drafts.save()
    except Failure as failure:
        unsent = [value for draft in drafts.unsaved.values() for value in draft.values()]
        if unsent:
            raise Failure("\n\n".join([f"{failure} Your unsent text follows.", *unsent])) from None
