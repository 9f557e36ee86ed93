"""Follows every profile's cron files, for the Cron tab and its badge."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from hermes_tui.chronos.overview import Overview, Profile, agents_of, read_profiles, watch_targets
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.schedule import CRON
from hermes_tui.store import files
from hermes_tui.store.cron.paths import jobs_path
from hermes_tui.store.watch import Watcher
from hermes_tui.ui.cron.census import Census, take_census
from hermes_tui.ui.cron.nas import NasLink

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp
    from hermes_tui.ui.cron.tab import CronTab

LOOK_WHILE_HIDDEN = 15.0
REST_PER_JOB = 0.0001
"""Seconds between a change and its count, which would compete with its paint."""
MOST_BYTES_UNASKED = 512 * 1024
"""More jobs than this are read only once the tab is opened: they cost megabytes to hold."""


class CronMonitor:
    """Files are watched only while the tab shows, and NAS is left alone until it has shown."""

    def __init__(self, app: "HermesApp") -> None:
        self.app = app
        self.profiles: Sequence[Profile] | None = None
        """None until the files have been read."""
        self.jobs: dict[str, tuple[Job, ...]] = {}
        """By profile; where a file cannot be read, the jobs that it last held."""
        self.census = Census()
        self.nas = NasLink(app, self.refresh, self._changed)
        self._tab: CronTab | None = None
        self._slots = 0
        self._unseen = False
        """Something has changed while the tab was hidden."""
        self._reading = asyncio.Lock()
        self._recount = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None

    def tab(self) -> "CronTab":
        from hermes_tui.ui.cron.tab import CronTab

        self._tab = CronTab(self)
        self.app.spawn(self.nas.follow(self._showing), endless=True)
        return self._tab

    def overview(self) -> Overview:
        session = self.app.session
        return Overview(session.home, self.profiles or (), self.nas.listings, session.clock())

    def set_slots(self, slots: int) -> None:
        """How many parts the timeline has room for."""
        if slots != self._slots:
            self._slots = slots
            self._recount.set()

    async def run(self) -> None:
        self.app.spawn(self._keep_counting(), endless=True)
        while True:
            if not self._showing() and (self._tab or await asyncio.to_thread(self._is_cheap)):
                await self.refresh()
                self._recount.set()
            await asyncio.sleep(LOOK_WHILE_HIDDEN)

    async def shown(self) -> None:
        """The tab is on the screen."""
        if self._unseen:
            self._changed()
        if self._watching is None or self._watching.done():
            self._watching = self.app.spawn(self._watch(), endless=True)
            await self.refresh()
            self.nas.forget_keys()
            self.nas.ask_soon()
            self._recount.set()

    async def refresh(self) -> None:
        async with self._reading:
            profiles = await asyncio.to_thread(self._read)
            before, self.profiles = self.profiles, profiles
            if profiles == before:
                return
            self.jobs = {
                one.name: one.jobs if one.file else self.jobs.get(one.name, ()) for one in profiles
            }
            self.nas.agents = agents_of(profiles)
            if self._tab and before and _bearing_on_nas(before) != _bearing_on_nas(profiles):
                self.nas.ask_soon(twice=True)
            self._changed()

    def _read(self) -> list[Profile]:
        profiles = read_profiles(self.app.session.home)
        jobs = [one.jobs for one in profiles]  # built here, or the first paint would do it
        if any(job.schedule.kind == CRON for some in jobs for job in some):
            import_module("croniter")
        return profiles

    def _is_cheap(self) -> bool:
        home = self.app.session.home
        marks = (files.fingerprint(jobs_path(home, name)) for name in home.profiles())
        sizes = [mark[2] for mark in marks if mark]
        return bool(self.profiles or sizes) and sum(sizes) <= MOST_BYTES_UNASKED

    def _showing(self) -> bool:
        return self.app.tab is self._tab

    def _changed(self) -> None:
        self._recount.set()
        self._renew_tab()

    def _renew_tab(self) -> None:
        self._unseen = not self._showing()
        if self._tab and not self._unseen:
            self._tab.renew()

    async def _watch(self) -> None:
        """Until the tab is left: read after each file event, and move the clocks each second."""
        loop, hint = asyncio.get_running_loop(), asyncio.Event()
        home = self.app.session.home
        watcher = Watcher(
            lambda: watch_targets(home), lambda _: loop.call_soon_threadsafe(hint.set), step_ms=8
        )
        watcher.start()
        try:
            while self._tab and self._showing():
                try:
                    async with asyncio.timeout(1.01 - time.time() % 1):
                        await hint.wait()
                except TimeoutError:
                    if self._showing():
                        self._tab.tick()
                else:
                    hint.clear()
                    started = time.monotonic()
                    await self.refresh()
                    # Under a stream of writes, leave at least half of the time to the keys.
                    await asyncio.sleep(min(0.5, time.monotonic() - started))
        finally:
            watcher.stop()

    async def _keep_counting(self) -> None:
        """Rows are painted first and counted afterwards, the less often the more it costs."""
        cost = 0.0
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(60, 3 + 300 * cost) if self._showing() else None):
                    await self._recount.wait()
            jobs = sum(map(len, self.jobs.values()))
            await asyncio.sleep(min(2, max(jobs * REST_PER_JOB, 12 * cost)))
            self._recount.clear()
            started = time.monotonic()
            slots = self._slots if self._showing() else 0
            census = await asyncio.to_thread(take_census, self.overview(), slots)
            cost = time.monotonic() - started
            if not self._recount.is_set():
                self._forget_settled_failures(census)
            if census != self.census:
                self.census = census
                self.app.set_badge("cron", *census.badge)
                self._renew_tab()

    def _forget_settled_failures(self, census: Census) -> None:
        nas = self.nas
        if nas.failures and all(listing.timers is not None for listing in nas.listings):
            needed = {step.job_id for step in census.plan}
            nas.failures = {id: why for id, why in nas.failures.items() if id in needed}


def _bearing_on_nas(profiles: Sequence[Profile]) -> object:
    return [(one.file, one.chronos) for one in profiles]
