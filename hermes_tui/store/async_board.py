"""A board that is read from an event loop, on aiosqlite's thread."""

import sqlite3
from collections.abc import Callable
from typing import TypeVar, cast

import aiosqlite

from hermes_tui.store.home import Home
from hermes_tui.store.kanban.board import Board

T = TypeVar("T")
LOCK_WAIT = 1.0
"""Readers wait only in DELETE mode. Past this the screen says that its view is stale."""


class AsyncBoard(aiosqlite.Connection):
    """Await it to open it, and `close()` it. It is read-only.

    aiosqlite sends single statements to its thread, so a cancelled caller could leave a
    transaction open. This sends a whole function instead, which always runs to its end.
    """

    def __init__(self, home: Home, slug: str, clock: Callable[[], float]) -> None:
        def connect() -> sqlite3.Connection:
            self.board = Board(home, slug, wait=LOCK_WAIT, clock=clock)
            self.board.execute("PRAGMA cache_size = -512")  # KiB: every commit empties it anyway
            return cast(sqlite3.Connection, self.board)  # all that aiosqlite calls is `close`

        super().__init__(connect, iter_chunk_size=1)

    async def read(self, job: Callable[[Board], T]) -> T:
        """Run `job` on one moment of the board."""

        def run() -> T:
            with self.board.reading():
                return job(self.board)

        return cast(T, await self._execute(run))  # type: ignore[no-untyped-call]
