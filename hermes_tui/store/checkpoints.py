"""Puts off other programs' checkpoints for as long as this process is in the middle of a read.

A checkpoint copies only the pages that no reader's snapshot still needs. It can thus copy the
header without the last page that the header counts. SQLite does not mind, but Hermes 0.16 and 0.19
measure the file after each commit and raise "torn-extend detected" on a commit that succeeded.
An automatic checkpoint that finds its lock taken is skipped whole, and tried at the next commit.
"""

import fcntl
import os
from _thread import RLock  # `threading` would slow the start of every command
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CHECKPOINT_LOCK = 121
"""Its byte in the `-shm` file: https://sqlite.org/walformat.html#wal_locks"""
_changing = RLock()
_gates: dict[str, "Gate"] = {}


class Gate:
    """One for each database in the process. Every connection to it must lie between a `join` and
    a `leave`, since closing the `-shm` file drops the locks that SQLite holds on it too."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._members = 0
        self._file: int | None = None
        self.readers = 0

    @classmethod
    def join(cls, database: Path) -> "Gate":
        path = f"{os.path.realpath(database)}-shm"
        with _changing:
            gate = _gates.get(path) or cls(path)
            gate._members += 1
            _gates[path] = gate  # last: garbage collection can make a member leave at any time
            return gate

    def leave(self) -> None:
        with _changing:
            self._members -= 1
            if not self._members:
                del _gates[self._path]
                self._close()

    @contextmanager
    def shut(self) -> Iterator[None]:
        """Around a read. The very first goes unguarded: it may have to recover the log, for which
        SQLite needs the same lock, and two processes that held it would wait for each other."""
        with _changing:
            self.readers += 1
            if self._file is not None and self._was_replaced(self._file):
                self._close()
            self._lock(fcntl.LOCK_SH | fcntl.LOCK_NB)
        try:
            yield
            with _changing, suppress(OSError):  # a database in another journal mode has no file
                if self._file is None:
                    self._file = os.open(self._path, os.O_RDONLY)
        finally:
            with _changing:
                self.readers -= 1
                if not self.readers:
                    self._lock(fcntl.LOCK_UN)

    def _lock(self, how: int) -> None:
        if self._file is not None:
            with suppress(OSError):  # a checkpoint under way ends at or before our snapshot
                fcntl.lockf(self._file, how, 1, _CHECKPOINT_LOCK)

    def _was_replaced(self, file: int) -> bool:
        try:
            return not os.path.samestat(os.fstat(file), os.stat(self._path))
        except OSError:
            return False

    def _close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None
