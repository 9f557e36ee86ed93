"""A task's worker log: its end, and what is added to it, at a cost that ignores its size."""

import codecs
import os
from pathlib import Path
from typing import BinaryIO, Self

from hermes_tui.model.errors import Broken, Refused
from hermes_tui.store.files import MIB
from hermes_tui.store.home import BoardPaths

_LANDMARK_BYTES = 64


def log_path(paths: BoardPaths, task_id: str) -> Path:
    """Where the log is, whether or not a worker has written it yet."""
    if "/" in task_id or "\0" in task_id:
        raise Refused(f"{task_id!r} is not a task id.")
    return paths.logs / f"{task_id}.log"


def tail(path: Path, size: int) -> str | None:
    """The whole lines in the last `size` bytes, or None if there is no log."""
    with Follower(path, size) as follower:
        text = follower.read(size)
        return text if follower.found else None


class Follower:
    """Gives a log's text piece by piece, from its last `size` bytes or from its start.

    The file may appear later, be rotated or be truncated. Text is raw: make it safe to show.
    """

    def __init__(self, path: Path, size: int | None = None) -> None:
        self.path = path
        self._file: BinaryIO | None = None
        self._size = size
        self._landmark = b""
        """The bytes last read. If they are no longer in place, the file was truncated."""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @property
    def found(self) -> bool:
        return self._file is not None

    def read(self, limit: int = MIB) -> str:
        """The text of at most `limit` new bytes; empty once there is no more."""
        try:
            data = self._continue(limit)
            if not data and self._open_newer():
                data = self._continue(limit)
        except OSError as error:
            raise Broken(f"Cannot read {self.path}: {error.strerror}.") from None
        self._size = None
        return self._decoder.decode(data)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _continue(self, limit: int) -> bytes:
        if not self._file:
            return b""
        known = len(self._landmark)
        if os.pread(self._file.fileno(), known, self._file.tell() - known) != self._landmark:
            self._file.seek(0)
            self._landmark = b""
        data = self._file.read(limit)
        self._landmark = (self._landmark + data[-_LANDMARK_BYTES:])[-_LANDMARK_BYTES:]
        return data

    def _open_newer(self) -> bool:
        """Move to the file now at the path, if it is another than the one read to its end."""
        try:
            if self._file and os.path.samestat(os.fstat(self._file.fileno()), self.path.stat()):
                return False
            file = self.path.open("rb", buffering=0)
        except (FileNotFoundError, NotADirectoryError):
            return False
        self.close()
        self._file, self._landmark = file, b""
        if self._size is not None:
            file.seek(_start_of_tail(file.fileno(), self._size))
        return True


def _start_of_tail(handle: int, size: int) -> int:
    """The first start of a line in the last `size` bytes; mid-line if they are all one line."""
    start = os.fstat(handle).st_size - size
    if start <= 0:
        return 0
    return start + max(0, os.pread(handle, min(size, MIB), start - 1).find(b"\n"))
