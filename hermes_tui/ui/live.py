"""Keeps one board open, and says when it has changed."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store import files
from hermes_tui.store.async_board import AsyncBoard
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.watch import Watcher, database_targets

T = TypeVar("T")

LOOK_AGAIN = (0.002, 0.002, 0.003, 0.004, 0.006, 0.01, 0.02, 0.05, 0.1, 0.3)
"""A file event comes when a commit is written, which is before it is synced and visible."""
BACK_TO_BACK = 0.015
LONGEST_REST = 0.25
"""A lone commit is shown at once. In a stream, rests grow to this, leaving time to the keys."""


class LiveBoard:
    """File events are hints; `PRAGMA data_version` decides."""

    def __init__(self, home: Home, slug: str | None, clock: Callable[[], float]) -> None:
        self.paths = home.board(slug)
        self.problem: Failure | None = None
        """Why the board cannot be read just now."""
        self.version = 0
        """Rises with every change."""
        self.generation = 0
        """Rises when row numbers may have changed: the file was replaced or rebuilt."""
        self._open = partial(AsyncBoard, home, self.paths.slug, clock)
        self._reader: AsyncBoard | None = None
        self._lock = asyncio.Lock()
        self._hint = asyncio.Event()
        self._file_event = False
        self._file: tuple[int, int, int] | None = None
        self._data_version = self._schema_version = -1

    async def read(self, job: Callable[[Board], T]) -> T:
        try:
            async with self._lock:
                return await (self._reader or await self._connect()).read(job)
        except Failure as failure:
            if not isinstance(failure, Refused):
                self.problem = failure
            raise

    async def close(self) -> None:
        async with self._lock:
            reader, self._reader = self._reader, None
            if reader:
                await reader.close()

    async def check(self) -> bool:
        """Whether anything has changed since the last look."""
        file = files.fingerprint(self.paths.db)
        if self._reader and (file and file[0]) != (self._file and self._file[0]):
            await self.close()
            self.generation += 1
        before = self.version
        await self.read(self._note_versions)
        if self._reader and file != self._file and self.version == before:
            # A file that was written over, unlike a commit, leaves SQLite's cache as it was.
            await self.close()
            await self.read(self._note_versions)
        self._file = file
        return self.version != before

    async def follow(self, on_look: Callable[[bool], Awaitable[None]]) -> None:
        """Until cancelled, await `on_look(changed)` after each change and each slow tick.

        One runs at a time, and changes that arrive meanwhile are met by exactly one more.
        """
        loop = asyncio.get_running_loop()
        watcher = Watcher(
            lambda: database_targets(self.paths.db),
            lambda from_file: loop.call_soon_threadsafe(self._wake, from_file),
            step_ms=5,
        )
        watcher.start()
        try:
            delays, streak, rested_at = iter(LOOK_AGAIN), 0, 0.0
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(next(delays, None)):
                        await self._hint.wait()
                tick = self._hint.is_set() and not self._file_event
                if self._file_event:
                    delays = iter(LOOK_AGAIN)
                self._hint.clear()
                self._file_event = False
                started = time.monotonic()
                if await self._look(on_look, tick):
                    streak = streak + 1 if started - rested_at < BACK_TO_BACK else 0
                    cost = time.monotonic() - started
                    await asyncio.sleep(min(LONGEST_REST, cost * streak))
                    rested_at = time.monotonic()
        finally:
            watcher.stop()

    async def _look(self, on_look: Callable[[bool], Awaitable[None]], tick: bool) -> bool:
        changed, before = False, self.problem
        if before:
            await self.close()
        with suppress(Failure):  # it is kept in `problem`, for `on_look` to show
            changed = await self.check()
        if changed or tick or self.problem:
            await on_look(changed)
        if before and self.problem is before:  # every read went through this time
            self.problem = None
            await on_look(True)
        return changed

    def _wake(self, from_file: bool) -> None:
        self._file_event |= from_file
        self._hint.set()

    async def _connect(self) -> AsyncBoard:
        self._file = files.fingerprint(self.paths.db)
        reader = self._reader = self._open()
        try:
            await reader
        except BaseException:
            self._reader = None
            raise
        self._data_version = -1
        await reader.read(self._note_versions)
        return reader

    def _note_versions(self, board: Board) -> None:
        data, schema = board.data_version(), board.value("PRAGMA schema_version")
        self.version += data != self._data_version
        self.generation += schema != self._schema_version
        self._data_version, self._schema_version = data, schema
