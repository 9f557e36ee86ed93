"""The inbox of all boards for a process that stays: it keeps them open and reads what changed."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from hermes_tui.model.errors import Empty, Failure, Missing
from hermes_tui.model.scene import Scene
from hermes_tui.store import files
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import inbox, queue
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.inbox import Entry, Item
from hermes_tui.store.kanban.inbox_follower import Follower
from hermes_tui.store.watch import Targets, database_targets

Fingerprint = tuple[int, int, int] | None
RECHECK = 20
"""Seconds. A worker crashes or hangs without any commit."""


class Waiting(NamedTuple):
    entries: list[Entry]
    """In order. For a board that cannot be read, the last that were."""
    news: list[Entry]
    problems: list[str]
    boards: int


class _Open:
    def __init__(self, board: Board, file: Fingerprint) -> None:
        self.board, self.file = board, file
        self.version = board.data_version()
        self.basis: object = None


class InboxFeed:
    """Any thread may call it."""

    def __init__(self, home: Home, clock: Callable[[], float]) -> None:
        self._home, self._clock = home, clock
        self._open: dict[str, _Open] = {}
        self._followers: dict[str, Follower] = {}
        self._lists: list[list[Entry]] = []
        self._last: Waiting | None = None
        self._lock = threading.Lock()

    def targets(self) -> Targets:
        boards = (self._home.board(slug) for slug in self._home.board_slugs())
        return {dir: names for paths in boards for dir, names in database_targets(paths.db).items()}

    def read(self, scene: Scene | None) -> Waiting | None:
        """None if no entry, and no item of one, can have changed since the last read."""
        with self._lock:
            slugs = list(queue.active_boards(self._home).values())
            for gone in self._open.keys() - slugs:
                self._open.pop(gone).board.close()
            self._followers = {slug: self._followers.get(slug) or Follower() for slug in slugs}
            looked: list[list[Entry]] = []
            problems = []
            for slug, follower in self._followers.items():
                try:
                    if board := self._if_changed(slug, scene):
                        looked.append(follower.follow(board, scene))
                except Failure as failure:
                    if broken := self._open.pop(slug, None):
                        broken.board.close()
                    never_made = isinstance(failure, Missing) and not isinstance(failure, Empty)
                    if follower.entries or not never_made:
                        problems.append(str(failure))
            last, entries = self._last, self._merged()
            self._last = Waiting(entries, [], problems, len(slugs))
            if not looked and last == self._last:
                return None
            return self._last._replace(news=list(chain(*looked)) if last else [])

    def items(self, entries: Iterable[Entry], scene: Scene | None) -> list[Item]:
        """In no order, and without those of a board that cannot be read."""
        by_board: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_board[entry.board].append(entry)
        found = []
        with self._lock:
            for slug in by_board.keys() & self._open.keys():
                with suppress(Failure):  # the next read reports it
                    found += inbox.items(self._open[slug].board, scene, by_board[slug])
        return found

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].board.close()

    def _merged(self) -> list[Entry]:
        before = self._lists
        self._lists = [each.entries for each in self._followers.values() if each.entries]
        if self._last and self._lists == before:
            return self._last.entries
        return self._lists[0] if len(self._lists) == 1 else sorted(chain(*self._lists))

    def _if_changed(self, slug: str, scene: Scene | None) -> Board | None:
        opened = self._opened(slug, files.fingerprint(self._home.board(slug).db))
        before, opened.basis = opened.basis, (opened.version, scene, self._clock() // RECHECK)
        return None if before == opened.basis else opened.board

    def _opened(self, slug: str, file: Fingerprint) -> _Open:
        if opened := self._open.get(slug):
            version = opened.board.data_version()
            replaced = (file and file[0]) != (opened.file and opened.file[0])
            # A file that was written over, unlike a commit, leaves SQLite's cache as it was.
            if replaced or (file != opened.file and version == opened.version):
                self._open.pop(slug).board.close()
            opened.file, opened.version = file, version
        if slug not in self._open:
            board = Board(self._home, slug, wait=1, clock=self._clock, frugal=True)
            board.execute("PRAGMA cache_size = -256")  # KiB
            self._open[slug] = _Open(board, file)
        return self._open[slug]
