"""Slow work beside a tick, such as stopping a worker or running git, so that no tick waits."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

_THREADS = 64


class Errands:
    """`done` is called on an errand's thread when it ends. A later tick takes the result."""

    def __init__(self, done: Callable[[], object]) -> None:
        self._done = done
        self._pool = ThreadPoolExecutor(_THREADS, "errand")
        self._futures: dict[Hashable, Future[Any]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._futures

    def __bool__(self) -> bool:
        return bool(self._futures)

    def begin(self, key: Hashable, work: Callable[[], object]) -> None:
        self._futures[key] = self._pool.submit(work)
        self._futures[key].add_done_callback(lambda _: self._done())

    def result(self, key: Hashable) -> Any:
        """None while the errand lasts; then what it returned or raised."""
        future = self._futures[key]
        return future.result() if future.done() else None

    def finished(self) -> list[Hashable]:
        return [key for key, future in self._futures.items() if future.done()]

    def forget(self, keys: list[Hashable]) -> None:
        for key in keys:
            del self._futures[key]

    def wait(self) -> None:
        wait(self._futures.values())

    def close(self) -> None:
        """Errands under way go on to their end."""
        self._pool.shutdown(wait=False)
