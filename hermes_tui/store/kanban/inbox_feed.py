"""The inbox of all boards for a process that stays: it keeps them open and reads what changed."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from hermes_tui.model.errors import Empty, Failure, Missing
from hermes_tui.model.scene import Scene
from hermes_tui.store import files
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import queue
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.inbox import Follower, Item
from hermes_tui.store.watch import Targets, database_targets

Fingerprint = tuple[int, int, int] | None
RECHECK = 15
"""Seconds. A worker crashes or hangs without any commit."""


class Waiting(NamedTuple):
    items: list[Item]
    """On a board that cannot be read, the last that were."""
    problem: str | None = None


class _Open:
    def __init__(self, board: Board, file: Fingerprint) -> None:
        self.board, self.file = board, file
        self.version = board.data_version()
        self.follower = Follower()
        self.basis: object = None


class InboxFeed:
    """Any thread may call it."""

    def __init__(self, home: Home, clock: Callable[[], float]) -> None:
        self._home, self._clock = home, clock
        self._open: dict[str, _Open] = {}
        self._waiting: dict[str, Waiting] = {}
        self._lock = threading.Lock()

    def targets(self) -> Targets:
        boards = (self._home.board(slug) for slug in self._home.board_slugs())
        return {dir: names for paths in boards for dir, names in database_targets(paths.db).items()}

    def read(self, scene: Scene | None) -> dict[str, Waiting]:
        """By board. One where nothing differs keeps the same `items` object."""
        with self._lock:
            slugs = list(queue.active_boards(self._home).values())
            for gone in self._open.keys() - slugs:
                self._open.pop(gone).board.close()
            self._waiting = {slug: self._read(slug, scene) for slug in slugs}
            return self._waiting

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].board.close()

    def _read(self, slug: str, scene: Scene | None) -> Waiting:
        before = self._waiting.get(slug, Waiting([]))
        file = files.fingerprint(self._home.board(slug).db)
        try:
            opened = self._opened(slug, file)
            basis = (opened.version, scene, self._clock() // RECHECK)
            if basis == opened.basis:
                return before
            opened.basis = basis
            return Waiting(opened.follower.waiting(opened.board, scene))
        except Failure as failure:
            if broken := self._open.pop(slug, None):
                broken.board.close()
            never_made = isinstance(failure, Missing) and not isinstance(failure, Empty)
            return Waiting(before.items, None if never_made and not before.items else str(failure))

    def _opened(self, slug: str, file: Fingerprint) -> _Open:
        if opened := self._open.get(slug):
            version = opened.board.data_version()
            replaced = (file and file[0]) != (opened.file and opened.file[0])
            # A file that was written over, unlike a commit, leaves SQLite's cache as it was.
            if replaced or (file != opened.file and version == opened.version):
                self._open.pop(slug).board.close()
            opened.file, opened.version = file, version
        if slug not in self._open:
            board = Board(self._home, slug, wait=1, clock=self._clock)
            board.execute("PRAGMA cache_size = -256")  # KiB: there may be fifty of these
            self._open[slug] = _Open(board, file)
        return self._open[slug]
