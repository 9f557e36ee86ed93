"""Hermes's `.tick.lock`, held for as long as any of our threads is starting a job."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hermes_tui.store import files
from hermes_tui.store.cron.paths import cron_dir
from hermes_tui.store.home import Home

WAIT = 2.0
STARTS_AT_ONCE = os.cpu_count() or 1


class TickLock:
    """Our threads queue here, so that only another program makes the lock time out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._places = threading.Semaphore(STARTS_AT_ONCE)
        self._door = threading.Lock()
        self._counting = threading.Lock()
        self._holders = 0
        self._held = ExitStack()

    @contextmanager
    def held(self, may_share: Callable[[], bool]) -> Iterator[None]:
        """Raises `Busy`. Unless `may_share()`, asked at our turn, no other thread follows us in."""
        with self._places, ExitStack() as door:
            door.enter_context(self._door)
            with self._counting:
                if not self._holders:
                    self._held.enter_context(files.locked(self.path, WAIT))
                self._holders += 1
            try:
                if may_share():
                    door.close()
                yield
            finally:
                with self._counting:
                    self._holders -= 1
                    if not self._holders:
                        self._held.close()


_locks: dict[Path, TickLock] = {}


def tick_lock(home: Home, profile: str) -> TickLock:
    path = cron_dir(home, profile) / ".tick.lock"
    return _locks.setdefault(path, TickLock(path))
