"""Follows the open board's list of swarms, for the Swarms tab and its badge."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from hermes_tui.model.errors import Failure, Missing
from hermes_tui.model.swarm import Overview, Topology
from hermes_tui.store.kanban.swarms import Catalogue, Follower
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
        self._follower: Follower | None = None
        self._file: tuple[LiveBoard, int] | None = None
        self._version = -1
        self._lock = asyncio.Lock()
        self._hint = asyncio.Event()
        self._tab: SwarmTab | None = None

    @property
    def overviews(self) -> list[Overview] | None:
        """None until the board that is open now has been read."""
        return self._overviews if self._file and self._file[0] is self.app.session.live else None

    @property
    def outdated(self) -> bool:
        """What was read is of another board, or of a file that has since been replaced."""
        live = self.app.session.live
        return self._file != (live, live.generation)

    @property
    def first_to_show(self) -> Topology | None:
        """The newest unfinished swarm, or failing that the head of the list."""
        found = self.overviews or []
        return next((each.topology for each in (*_unfinished(found), *found[:1])), None)

    def follower(self, topology: Topology) -> Follower:
        if self._follower is None or self._follower.topology != topology:
            self._follower = Follower(topology)
        return self._follower

    def tab(self) -> SwarmTab:
        self._tab = SwarmTab(self)
        return self._tab

    async def run(self) -> None:
        self.app.on_board_change.append(self._hint.set)
        await self.refresh()
        await self._read_ahead()
        while True:
            await self._hint.wait()
            await asyncio.sleep(AFTER_THE_PAINT)
            self._hint.clear()
            started = time.monotonic()
            await self.refresh()
            await asyncio.sleep(min(1.0, 10 * (time.monotonic() - started)))

    async def _read_ahead(self) -> None:
        """A blackboard of 10,000 posts would otherwise take most of the tab's time to open."""
        if topology := self.first_to_show:
            follower, file = Follower(topology), self._file
            with suppress(Failure):  # the tab meets it again, and says so
                await self.app.session.read_aside(follower.read)
            if self._follower is None and file == self._file:
                self._follower = follower

    async def refresh(self, *, force: bool = False) -> None:
        """Read the list if the board has changed. `force` is for a write of our own, which the
        app may not have noticed yet."""
        async with self._lock:
            live = self.app.session.live
            file, version = (live, live.generation), live.version
            doubtful = force or self.problem or live.problem
            if (file, version) == (self._file, self._version) and not doubtful:
                return
            if self.outdated:
                self._catalogue, self._follower = Catalogue(), None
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
        count = len(_unfinished(self.overviews or []))
        if self.problem and not isinstance(self.problem, Missing):
            self.app.set_badge("swarms", "?", "alert")
        else:
            self.app.set_badge("swarms", f"{count:,}" if count else "", "active")
        if self.app.tab is self._tab:
            self._tab.request()


def _unfinished(found: list[Overview]) -> list[Overview]:
    return [each for each in found if each.topology.kind == "swarm" and not each.progress.finished]
