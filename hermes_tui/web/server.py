"""Runs an ASGI app under uvicorn, on a new socket or an inherited one."""

import asyncio
import os
import signal
import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from hermes_tui.model.errors import Failure

BACKLOG = 2048
_FIRST_SYSTEMD_FD = 3
_DRAIN_SECONDS = 20


def listen(host: str, port: int, fd: int | None, env: Mapping[str, str]) -> socket.socket:
    """The socket `fd`, else the one that systemd passed, else a new one. Port 0 takes any."""
    if fd is None and env.get("LISTEN_PID") == str(os.getpid()) and env.get("LISTEN_FDS"):
        fd = _FIRST_SYSTEMD_FD
    try:
        if fd is None:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
        else:
            listener = socket.socket(fileno=fd)
            listener.set_inheritable(False)
        # Accepted sockets inherit this. Without it each reply's body waits 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except (OSError, OverflowError, ValueError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).split(" (while")[0].rstrip(".")
        if fd is None:
            raise Failure(
                f"Cannot listen on {host}:{port} ({reason}); choose another --host or --port."
            ) from None
        raise Failure(f"Cannot use descriptor {fd} ({reason}); pass a TCP socket.") from None
    return listener


def local_url(listener: socket.socket) -> str:
    """Where a program on this machine reaches `listener`."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(
    app: ASGIApp,
    listener: socket.socket,
    work: Callable[[], Awaitable[None]],
    on_signal: Callable[[], object],
) -> None:
    """Answer requests while `work` runs. SIGINT and SIGTERM call `on_signal`, to end it."""
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    config = uvicorn.Config(
        app,
        backlog=BACKLOG,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    await _Server(config, work).serve([listener])


class _Server(uvicorn.Server):
    """Without uvicorn's ten wakes a second, and without its signal handlers."""

    def __init__(self, config: uvicorn.Config, work: Callable[[], Awaitable[None]]) -> None:
        super().__init__(config)
        self._work = work

    async def main_loop(self) -> None:
        await self._work()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
