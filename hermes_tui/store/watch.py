"""Tells when files may have changed. These are hints: the caller looks at the store itself."""

import os
import threading
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

Targets = Mapping[Path, Collection[str] | None]
"""Folders, each with the file names that matter in it, or None for all."""


def database_targets(db: Path) -> Targets:
    """A commit touches only the log in WAL mode, and the file and its journal otherwise."""
    real = db.resolve()
    return {real.parent: {real.name, f"{real.name}-wal", f"{real.name}-journal"}}


class Watcher:
    """Calls `notify(True)` on a file event and `notify(False)` after `quiet` seconds without one.

    The timer covers network file systems, which send no events. `targets` is asked again at each
    call of the timer, so folders may come and go. Both run on the watcher's own thread.
    """

    def __init__(
        self,
        targets: Callable[[], Targets],
        notify: Callable[[bool], object],
        *,
        step_ms: int = 25,
        quiet: float = 2.0,
    ) -> None:
        self._targets = targets
        self._notify = notify
        self._step_ms = step_ms
        self._quiet = quiet
        self._stopped = threading.Event()
        self._interrupt = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def retarget(self) -> None:
        """Ask `targets` again now."""
        self._interrupt.set()

    def stop(self) -> None:
        self._stopped.set()
        self._interrupt.set()
        if self._thread.is_alive():
            self._thread.join()

    def _present(self) -> dict[str, tuple[int, Collection[str] | None]]:
        """The target folders that exist, with their inodes: a watch dies with its folder."""
        present = {}
        for folder, names in self._targets().items():
            try:
                present[os.path.realpath(folder)] = (folder.stat().st_ino, names)
            except OSError:
                continue
        return present

    def _run(self) -> None:
        while True:
            self._interrupt.clear()
            if self._stopped.is_set():
                return
            try:
                self._watch(self._present())
            except (OSError, RuntimeError):  # a folder vanished, or inotify has no watches left
                self._interrupt.wait(self._quiet)
            if not self._stopped.is_set():
                self._notify(False)

    def _watch(self, folders: dict[str, tuple[int, Collection[str] | None]]) -> None:
        import watchfiles

        if not folders:
            self._interrupt.wait(self._quiet)
            return
        next_check = time.monotonic() + self._quiet
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=self._step_ms,
            step=self._step_ms,
            stop_event=self._interrupt,
            rust_timeout=int(self._quiet * 1000),
            yield_on_timeout=True,
            recursive=False,
        ):
            for _, path in changes:
                folder, name = os.path.split(path)
                names = folders.get(folder, (0, None))[1]
                if names is None or name in names:
                    self._notify(True)
                    break
            if not changes or time.monotonic() >= next_check:
                next_check = time.monotonic() + self._quiet
                if self._present() != folders:
                    return
                self._notify(False)
