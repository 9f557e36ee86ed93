"""Starts the app in a terminal."""

import asyncio
import gc
import os
import signal
import sys
from contextlib import suppress

from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home
from hermes_tui.ui.drafts import Drafts
from hermes_tui.ui.session import Session

SAVE_TITLE, RESTORE_TITLE = b"\x1b[22;2t", b"\x1b[23;2t"


def launch(home: Home, slug: str | None = None, *, welcome: str = "") -> int:
    """Run the app until it is quit, hung up on or terminated; return its exit status."""
    if not (os.isatty(0) and os.isatty(2)):
        raise Failure("The app needs a terminal; for scripts, see `hermes-tui --help`.")
    gc.disable()  # until the first paint: start-up makes many objects and no garbage
    sys.setswitchinterval(0.001)  # a reading thread must not hold up a key for 5 ms at a time
    return asyncio.run(_run(Session(home, slug), welcome))


async def _run(session: Session, welcome: str) -> int:
    try:
        with suppress(Failure):  # the screen will say what is wrong with the board
            await session.prefetch()
        os.environ.setdefault("TEXTUAL_FPS", "200")  # an upper bound: an idle screen draws nothing
        from hermes_tui.ui.app import HermesApp

        app = HermesApp(session, welcome)
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, app.call_later, app.leave)
        _write(SAVE_TITLE)
        await app.run_async()
        _write(RESTORE_TITLE)
        _keep_drafts(app.drafts)
        return app.return_code or 0
    finally:
        await session.live.close()


def _write(sequence: bytes) -> None:
    with suppress(OSError):  # the terminal may have been closed
        os.write(2, sequence)


def _keep_drafts(drafts: Drafts) -> None:
    """Text that cannot be saved goes out with the error, so that it can still be copied."""
    try:
        drafts.save()
    except Failure as failure:
        unsent = [value for draft in drafts.unsaved.values() for value in draft.values()]
        if unsent:
            raise Failure("\n\n".join([f"{failure} Your unsent text follows.", *unsent])) from None
