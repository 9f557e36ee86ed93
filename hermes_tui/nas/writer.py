"""Writes to the database off the event loop. Changes that wait together share one commit."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from hermes_tui.model.errors import Refused
from hermes_tui.store.database import Database

Result = TypeVar("Result")
Change = Callable[[Database], Any]


class Writer:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: list[tuple[Change, asyncio.Future[Any]]] = []
        self._flushing: asyncio.Task[None] | None = None

    async def write(self, change: Callable[[Database], Result]) -> Result:
        """Returns once `change` is on disk. It may raise `Refused`, but only before it writes."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((change, future))
        if self._flushing is None or self._flushing.done():
            self._flushing = asyncio.create_task(self._flush())
        return await asyncio.shield(future)

    async def _flush(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = await asyncio.to_thread(self._commit, [change for change, _ in batch])
            except Exception as error:  # handed on to each of those who wait
                results = [error] * len(batch)
            for (_, future), result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    def _commit(self, changes: list[Change]) -> list[Any]:
        results = []
        with self._db.writing():
            for change in changes:
                try:
                    results.append(change(self._db))
                except Refused as refusal:
                    results.append(refusal)
        return results
