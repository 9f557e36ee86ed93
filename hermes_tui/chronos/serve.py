"""The cron agent: takes fires from NAS or from its built-in timer, and keeps NAS armed."""

import asyncio
import logging
import math
import socket
import time
from collections.abc import Callable

from hermes_tui.chronos import survey
from hermes_tui.chronos.arming import Arming
from hermes_tui.chronos.fire_queue import RECOVERY, FireQueue
from hermes_tui.chronos.firing import Fire
from hermes_tui.chronos.verifier import NasVerifier
from hermes_tui.chronos.webhook import Call, webhook_app
from hermes_tui.model import text
from hermes_tui.store import files, presence
from hermes_tui.store.cron import watched
from hermes_tui.store.cron.paths import cron_dir
from hermes_tui.store.hermes_binary import find_hermes
from hermes_tui.store.home import Home
from hermes_tui.store.watch import Watcher
from hermes_tui.web.alarm import Alarm
from hermes_tui.web.server import local_url, serve

_SETTLE_SECONDS = 1.0
"""The wait before a last look after a fire. NAS clears its timer only once it has our answer, and
until then the timer would look armed."""
_SURVEY_RETRY_SECONDS = 15

log = logging.getLogger(__name__)


async def serve_agent(
    home: Home, listener: socket.socket, idle_seconds: float | None, on_ready: Callable[[], object]
) -> None:
    """Until a signal, or until there has been nothing to do for `idle_seconds`."""
    binary = find_hermes(home)
    with presence.announce(home, "cron-agent", url=local_url(listener)):
        log.info("Jobs are run by %s.", binary or "hermes-tui itself, which runs only scripts")
        agent = _Agent(home, math.inf if idle_seconds is None else idle_seconds)
        try:
            await agent.start()
            app = webhook_app(agent.verifier, agent.accept)
            await serve(app, listener, lambda: agent.run(on_ready), agent.stop)
        finally:
            agent.watcher.stop()


class _Agent:
    """Its own times are on the monotonic clock: only a job's time follows the wall clock."""

    def __init__(self, home: Home, idle_seconds: float) -> None:
        self._home = home
        self._idle_seconds = idle_seconds
        self._loop = asyncio.get_running_loop()
        self._alarm = Alarm()
        self._arming = Arming(home, self._alarm.ring)
        self._queue = FireQueue(home, self._after_attempt)
        self._calls: set[Call] = set()
        self._called_at = -math.inf
        self._survey_at = math.inf
        self._states: dict[str, str] = {}
        self._idle_since: float | None = None
        self._mark = survey.files_mark(home)
        self.verifier = NasVerifier()
        self.watcher = Watcher(
            lambda: watched.by_folder(watched.jobs_and_settings(home)), self._on_files, step_ms=50
        )

    async def start(self) -> None:
        files.make_folder(cron_dir(self._home, self._home.profile), 0o700)  # to be watched
        self.watcher.start()
        for profile, job_id in await asyncio.to_thread(survey.open_runs, self._home):
            self._queue.add(Fire(profile, job_id, None, RECOVERY))
        await self._survey()
        self._arming.request()

    async def run(self, on_ready: Callable[[], object]) -> None:
        on_ready()
        arming = asyncio.create_task(self._arming.run())
        while not self._queue.brakes.closing.is_set():
            if self._calls:
                await self._take_calls()
            if self._survey_at <= time.monotonic():
                self._queue.start_due()  # what is due does not wait for the survey
                await self._survey()
            next_fire_in = self._queue.start_due()
            if self._leave_at() <= time.monotonic():
                log.info("Nothing to do; exiting.")
                self._queue.brakes.closing.set()
            else:
                chore_in = min(self._survey_at, self._leave_at()) - time.monotonic()
                await self._alarm.sleep(min(next_fire_in, chore_in))
        await self._queue.drain()
        arming.cancel()
        if self._calls or self._queue or not self._arming.settled:
            await asyncio.sleep(self._called_at + _SETTLE_SECONDS - time.monotonic())
            await self._arming.finish()

    def accept(self, call: Call) -> bool:
        if self._queue.brakes.closing.is_set():
            return False
        self._calls.add(call)
        self._called_at = time.monotonic()
        self._alarm.ring()
        return True

    def stop(self) -> None:
        """The first call lets the runs under way end; the second ends them."""
        closing, interrupt = self._queue.brakes
        if closing.is_set():
            interrupt.set()
        elif self._queue.running:
            runs = text.count(self._queue.running, "run")
            log.info("Waiting for %s to end; signal again to stop them.", runs)
        closing.set()
        self._alarm.ring()

    def _leave_at(self) -> float:
        if self._calls or self._queue or not self._arming.settled or self._survey_at < math.inf:
            self._idle_since = None
            return math.inf
        self._idle_since = self._idle_since or time.monotonic()
        return self._idle_since + self._idle_seconds

    async def _take_calls(self) -> None:
        calls, self._calls = self._calls, set()
        found = await asyncio.to_thread(lambda: [survey.fires_for(self._home, c) for c in calls])
        for call, fires in zip(calls, found, strict=True):
            for fire in fires:
                self._queue.add(fire)
            if not fires:
                log.info(
                    "Passed over a fire for %s: no job that can be read has that slot due.",
                    call.job_id,
                )
                self._arming.request(_SETTLE_SECONDS)

    async def _survey(self) -> None:
        self._survey_at = math.inf
        found = await asyncio.to_thread(survey.survey, self._home)
        self.verifier.configure(found.setups)
        self._queue.plan(found.fires)
        for profile, state in found.states.items():
            if state != self._states.get(profile):
                log.info("Profile %s: %s", profile, state)
        self._states = found.states
        if not found.complete:
            self._survey_at = min(self._survey_at, time.monotonic() + _SURVEY_RETRY_SECONDS)

    def _after_attempt(self, fire: Fire, ran: bool) -> None:
        if ran:
            self._changed()
        if fire.source == survey.CHRONOS and fire not in self._queue:
            self._arming.request(_SETTLE_SECONDS)
        self._alarm.ring()

    def _changed(self) -> None:
        self._survey_at = -math.inf
        self._arming.request()
        self._alarm.ring()

    def _on_files(self, is_event: bool) -> None:
        """On the watcher's thread."""
        mark = survey.files_mark(self._home)
        if is_event or mark != self._mark:
            self._mark = mark
            self._loop.call_soon_threadsafe(self._changed)
