"""Puts off all checkpoints of a database for as long as this process is in the middle of a read.

A checkpoint copies only the pages that no reader's snapshot still needs. It can thus copy the
header without the last page that the header counts. SQLite does not mind, but Hermes 0.16 and 0.19
measure the file after each commit and raise "torn-extend detected" on a commit that succeeded.
An automatic checkpoint that finds its lock taken is skipped whole, and tried at the next commit.

The lock is that of an open file, which only Linux has. A plain POSIX lock belongs to the process,
so it would replace the one that SQLite holds for a checkpoint on another thread.
"""

import fcntl
import os
import struct
import sys
from _thread import RLock  # `threading` would slow the start of every command
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The layout of the `-shm` file: https://sqlite.org/walformat.html
_CHECKPOINT_LOCK = 121
_HEADER = 48
_changing = RLock()
_gates: dict[str, "Gate"] = {}


class Gate:
    """One for each database in the process. Every connection to it must lie between a `join` and
    a `leave`, since closing the `-shm` file drops the locks that SQLite holds on it too."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._members = self._readers = 0
        self._file: int | None = None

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
        """Around a read, but not the one that opens the log: it may have to recover it, for which
        SQLite needs the same lock."""
        with _changing:
            self._readers += 1
            # There is no log, or a checkpoint is under way that ends at or before our snapshot.
            with suppress(OSError):
                self._lock(fcntl.F_UNLCK if self._needs_recovery() else fcntl.F_RDLCK)
        try:
            yield
        finally:
            with _changing, suppress(OSError):
                self._readers -= 1
                if not self._readers:
                    self._lock(fcntl.F_UNLCK)

    def _needs_recovery(self) -> bool:
        """A writer that is killed can leave the two copies of the header unequal."""
        if self._file is not None and not os.path.samestat(
            os.fstat(self._file), os.stat(self._path)
        ):
            self._close()  # the database was replaced
        if self._file is None:
            self._file = os.open(self._path, os.O_RDONLY)
        copies = os.pread(self._file, 2 * _HEADER, 0)
        return not any(copies) or copies[:_HEADER] != copies[_HEADER:]

    def _lock(self, kind: int) -> None:
        if sys.platform == "linux" and self._file is not None:
            request = struct.pack("hhqqi0q", kind, os.SEEK_SET, _CHECKPOINT_LOCK, 1, 0)
            fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, request)

    def _close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None
