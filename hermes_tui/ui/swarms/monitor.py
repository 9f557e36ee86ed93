"""Follows the open board's list of swarms, for the Swarms tab and its badge."""

import asyncio
import time
from typing import TYPE_CHECKING

from hermes_tui.model.errors import Failure, Missing
from hermes_tui.model.swarm import Overview
from hermes_tui.store.kanban.swarms import Catalogue
from hermes_tui.ui.live import LiveBoard
from hermes_tui.ui.swarms.tab import SwarmTab

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

AFTER_THE_PAINT = 0.05
"""The list waits this long after a commit, so that what is on the screen is painted first."""


class SwarmMonitor:
    def __init__(self, app: "HermesApp") -> None:
        self.app = app
        self.problem: Failure | None = None
        self._overviews: list[Overview] | None = None
        self._catalogue = Catalogue()
        self._file: tuple[LiveBoard, int] | None = None
        self._version = -1
        self._lock = asyncio.Lock()
        self._hint = asyncio.Event()
        self._tab: SwarmTab | None = None

    @property
    def overviews(self) -> list[Overview] | None:
        """None until the board that is open now has been read."""
        return self._overviews if self._file and self._file[0] is self.app.session.live else None

    def tab(self) -> SwarmTab:
        self._tab = SwarmTab(self)
        return self._tab

    async def run(self) -> None:
        self.app.on_board_change.append(self._hint.set)
        while True:
            self._hint.clear()
            started = time.monotonic()
            await self.refresh()
            await asyncio.sleep(min(1.0, 10 * (time.monotonic() - started)))
            await self._hint.wait()
            await asyncio.sleep(AFTER_THE_PAINT)

    async def refresh(self, *, force: bool = False) -> None:
        """Read the list if the board has changed. `force` is for a write of our own, which the
        app may not have noticed yet."""
        async with self._lock:
            live = self.app.session.live
            file, version = (live, live.generation), live.version
            if (file, version) == (self._file, self._version) and not (force or self.problem):
                return
            if file != self._file:
                self._catalogue = Catalogue()
            before = found = self.overviews
            was, problem = str(self.problem), None
            try:
                found = await self.app.session.read_aside(self._catalogue.overviews)
            except Failure as failure:
                found, problem = None if isinstance(failure, Missing) else before, failure
            changed = file != self._file or found != before or str(problem) != was
            self._file, self._version, self.problem = file, version, problem
            if changed:
                self._overviews = found
                self._tell()

    def _tell(self) -> None:
        count = sum(
            each.topology.kind == "swarm" and not each.progress.finished
            for each in self.overviews or ()
        )
        if self.problem and not isinstance(self.problem, Missing):
            self.app.set_badge("swarms", "?", "alert")
        else:
            self.app.set_badge("swarms", f"{count:,}" if count else "", "active")
        if self.app.tab is self._tab:
            self._tab.request()
