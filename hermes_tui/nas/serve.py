"""Puts a NAS together and runs it until it is told to stop."""

import asyncio
import resource
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from hermes_tui.model.errors import Busy
from hermes_tui.nas.api import Api
from hermes_tui.nas.courier import Courier
from hermes_tui.nas.identity import Issuer
from hermes_tui.nas.relay import Relay
from hermes_tui.nas.scheduler import Scheduler
from hermes_tui.nas.writer import Writer
from hermes_tui.store import files
from hermes_tui.store.home import Home
from hermes_tui.store.nas.database import nas_dir, open_nas, save_public_url
from hermes_tui.store.nas.keys import create_secrets
from hermes_tui.web.server import serve

_OPEN_FILES = 10240


class Options(NamedTuple):
    public_url: str
    """The agents' `portal_url`, and so the `iss` of every fire."""
    issuer: Issuer | None
    max_timers: int
    retry_for: float
    scheduler: bool


async def serve_nas(
    home: Home, listener: socket.socket, options: Options, on_ready: Callable[[], object]
) -> None:
    with ExitStack() as stack:
        writable = stack.enter_context(open_nas(home, create=True))
        try:
            stack.enter_context(files.locked(nas_dir(home) / ".serve.lock", wait=1))
        except Busy:
            raise Busy(f"A NAS already serves {nas_dir(home)}; stop it first.") from None
        db = stack.enter_context(open_nas(home))
        create_secrets(home, time.time())
        save_public_url(writable, options.public_url)
        _allow_many_sockets()
        writer = Writer(writable)
        relay = Relay(home, db, writer, Courier(home, options.public_url), options.retry_for)
        scheduler = Scheduler(home, db, relay)
        api = Api(home, db, writer, relay, options.issuer, options.max_timers, scheduler.expect)
        stopped = asyncio.Event()

        async def work() -> None:
            on_ready()
            await (scheduler.run() if options.scheduler else stopped.wait())

        await serve(api.app(), listener, work, scheduler.stop if options.scheduler else stopped.set)


def _allow_many_sockets() -> None:
    """Under the usual soft limit, a few dozen agents that hang would use up every descriptor."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with suppress(ValueError, OSError):
            most = _OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
