"""A run's child process: its own process group, bounded output, and an end that takes the group."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hermes_tui.store.files import MIB

MAX_OUTPUT = MIB
_GRACE_SECONDS = 3
_CHUNK = 65536


def signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


class Child:
    """Used with `with`. Leaving the block ends a child that still runs, and all it started."""

    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._stdout, self._stderr = bytearray(), bytearray()
        self._pipes = selectors.PollSelector()
        for pipe, kept in (
            (self.process.stdout, self._stdout),
            (self.process.stderr, self._stderr),
        ):
            assert pipe is not None
            self._pipes.register(pipe, selectors.EVENT_READ, kept)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            if self.process.poll() is None:
                try:
                    signal_group(self.process.pid, signal.SIGTERM)
                    deadline = time.monotonic() + _GRACE_SECONDS
                    self.wait(lambda: time.monotonic() >= deadline)
                finally:
                    signal_group(self.process.pid, signal.SIGKILL)
                    self.process.wait()

    def wait(self, enough: Callable[[], bool], step: float = 0.25) -> bool:
        """True when the child has exited, False as soon as `enough()`, asked every `step`."""
        while self.process.poll() is None:
            if enough():
                return False
            if self._pipes.get_map():
                self._read(step)
            else:
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(step)
        # Not until the pipes close: something that it left running may hold them for good.
        for _ in range(MAX_OUTPUT // _CHUNK):
            self._read(0)
        return True

    @property
    def stdout(self) -> str:
        return _as_text(self._stdout)

    @property
    def stderr(self) -> str:
        return _as_text(self._stderr)

    def _read(self, timeout: float) -> None:
        for key, _ in self._pipes.select(timeout):
            chunk = os.read(key.fd, _CHUNK)
            if not chunk:
                self._pipes.unregister(key.fileobj)
            elif len(key.data) <= MAX_OUTPUT:
                key.data.extend(chunk)


def _as_text(data: bytearray) -> str:
    cut = f"\n[cut at {MAX_OUTPUT // MIB} MiB]" if len(data) > MAX_OUTPUT else ""
    return data[:MAX_OUTPUT].decode(errors="replace").strip() + cut
