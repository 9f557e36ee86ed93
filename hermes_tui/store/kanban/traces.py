"""One small file for each worker that we started: which process it is, and how it ended.

A board has no place for either, and an exit status reaches only the parent. With these files any
later dispatcher knows both. Each is lines of JSON, which the worker's keeper adds to and keeps
locked. Change them only under the board's tick lock.
"""

import fcntl
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.errors import Broken, Busy
from hermes_tui.model.task import json_object
from hermes_tui.store import files, processes
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.board import Board

FORMAT = 1
_KEEPER_WAIT = 5.0


class Trace(NamedTuple):
    pid: int = 0
    fingerprint: str = processes.UNVERIFIED
    ran: bool = True
    """False if the process ended before it became the worker's command."""
    code: int | None = None
    """The exit status, or a signal's number negated; None until it is known."""

    @property
    def alive(self) -> bool:
        return self.code is None and processes.worker_alive(self.pid, self.fingerprint)


def folder(home: Home) -> Path:
    return home.state_dir / "workers"


class Traces:
    """Those of one board's workers on this host, by task id."""

    def __init__(self, board: Board) -> None:
        self._home = board.home
        self._folder = folder(board.home)
        place = f"{processes.hostname()}:{os.path.realpath(board.paths.db)}"
        self._prefix = f"{zlib.crc32(os.fsencode(place)):08x}."

    def read(self) -> dict[str, Trace]:
        try:
            names = os.listdir(self._folder)
        except FileNotFoundError:
            return {}
        ids = (name.removeprefix(self._prefix) for name in names if name.startswith(self._prefix))
        return {task_id: self._read(task_id) for task_id in ids}

    def final(self, task_id: str) -> Trace:
        """The trace of a worker that has ended, once its keeper has had the last word."""
        with suppress(Busy), files.locked(self._path(task_id), _KEEPER_WAIT):
            pass
        return self._read(task_id)

    @contextmanager
    def create(self, task_id: str) -> Iterator[int]:
        """A new locked file, as a descriptor for a keeper to inherit and for `identify`."""
        self.discard(task_id)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle = os.open(self._path(task_id), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield handle
        finally:
            os.close(handle)

    def discard(self, task_id: str) -> None:
        self._home.require_writable()
        self._path(task_id).unlink(missing_ok=True)

    def _path(self, task_id: str) -> Path:
        return self._folder / f"{self._prefix}{task_id}"

    def _read(self, task_id: str) -> Trace:
        """One that cannot be understood names no process, and the board alone decides."""
        found = {}
        with suppress(Broken):
            for line in (files.read_text(self._path(task_id)) or "").splitlines():
                found.update(json_object(line))
        trace = Trace(**{name: found[name] for name in Trace._fields if name in found})
        sound = isinstance(trace.pid, int) and isinstance(trace.code, int | None)
        return trace if sound and found.get("version") == FORMAT else Trace()


def identify(handle: int, pid: int) -> Trace:
    trace = Trace(pid, processes.fingerprint(pid))
    line = json.dumps({"version": FORMAT, "pid": pid, "fingerprint": trace.fingerprint})
    os.write(handle, f"{line}\n".encode())
    return trace
