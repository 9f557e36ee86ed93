"""The end of a worker's log as styled lines, kept up with the file."""

import threading
from collections.abc import Iterator
from pathlib import Path

from hermes_tui.store.kanban.logs import Follower
from hermes_tui.ui.draw.ansi import LONGEST_LINE, AnsiLines
from hermes_tui.ui.draw.lines import Line, wrap

KEPT_LINES = 2000
KEPT_BYTES = 256 * 1024


class LogTail:
    """`poll` may run on another thread than the rest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: tuple[Line, ...] = ()
        self._follower = Follower(path, KEPT_BYTES)
        self._ansi = AnsiLines()
        self._whole: list[Line] = []
        self._unfinished = ""
        self._lock = threading.Lock()

    def poll(self) -> int | None:
        """Take what is new. Returns how many lines were added, or None if nothing changed."""
        with self._lock:
            text = "".join(self._follower.read(KEPT_BYTES) for _ in range(3))
            if len(text) > 2 * KEPT_BYTES:  # it grows faster than anyone reads: skip to the end
                self._follower.close()
                self._follower = Follower(self.path, KEPT_BYTES)
                self._whole, self._unfinished = [], ""
                text = self._follower.read(KEPT_BYTES)
        if not text:
            return None
        had_unfinished = bool(self._unfinished)
        *whole, rest = (self._unfinished + text).split("\n")
        self._unfinished = rest[-LONGEST_LINE:]
        self._whole = [*self._whole, *map(self._ansi.decode, whole[-KEPT_LINES:])][-KEPT_LINES:]
        self.lines = (*self._whole, AnsiLines().decode(rest)) if rest else tuple(self._whole)
        return len(whole) + bool(rest) - had_unfinished

    def rows_from_end(self, width: int) -> Iterator[Line]:
        for line in reversed(self.lines):
            yield from reversed(list(wrap(line, width)))

    def close(self) -> None:
        with self._lock:
            self._follower.close()
