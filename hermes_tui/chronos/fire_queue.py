"""The fires that an agent has taken on: each waits for its time and its turn, then runs."""

import asyncio
import logging
import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from hermes_tui.chronos.attempt import Postponed, Skipped
from hermes_tui.chronos.firing import Brakes, Fire, fire_job, recover
from hermes_tui.chronos.timer import BUILTIN, MAX_RUNS, parallel_limit, reason_to_wait
from hermes_tui.model.errors import Failure
from hermes_tui.store.cron.jobs import read_jobs
from hermes_tui.store.home import Home

RECOVERY = "recovery"
"""The source of a fire that runs nothing, and only closes a run whose owner died."""
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 15.0
_PROFILE_WAIT = 1.0

log = logging.getLogger(__name__)


class _Wait(NamedTuple):
    until: float = -math.inf
    """On the monotonic clock."""
    pause: float = _FIRST_WAIT
    reason: str = ""


class FireQueue:
    def __init__(self, home: Home, on_done: Callable[[Fire, bool], object]) -> None:
        """`on_done(fire, ran)` is called after every attempt."""
        self._home = home
        self._on_done = on_done
        self.brakes = Brakes(threading.Event(), threading.Event())
        self._waiting: dict[Fire, _Wait] = {}
        self._running: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._told: dict[tuple[str, str], str] = {}
        self._threads = ThreadPoolExecutor(sys.maxsize)  # `start_due` does the limiting

    @property
    def running(self) -> int:
        return len(self._running)

    def __bool__(self) -> bool:
        return bool(self._waiting or self._running)

    def __contains__(self, fire: Fire) -> bool:
        return fire in self._waiting

    def add(self, fire: Fire) -> None:
        self._waiting.setdefault(fire, _Wait())

    def plan(self, fires: Iterable[Fire]) -> None:
        """Replace the built-in timer's fires."""
        old = self._waiting
        self._waiting = {fire: wait for fire, wait in old.items() if fire.source != BUILTIN}
        self._waiting.update((fire, old.get(fire, _Wait())) for fire in fires)

    def start_due(self) -> float:
        """Start every fire that may start, and return the seconds until the next look."""
        now, steady, look_in = time.time(), time.monotonic(), math.inf
        room = cache(self._room)
        busy = Counter(profile for profile, _ in self._running)
        due = []
        for fire, wait in self._waiting.items():
            if (left := max((fire.slot or 0) - now, wait.until - steady)) <= 0:
                due.append(fire)
            else:
                look_in = min(look_in, left)
        for fire in sorted(due, key=lambda fire: fire.slot or 0):
            job = fire.profile, fire.job_id
            limit = MAX_RUNS if fire.source == RECOVERY else room(fire.profile, fire.source)
            if not limit:
                look_in = min(look_in, _PROFILE_WAIT)
            elif job not in self._running and busy[fire.profile] < limit:
                busy[fire.profile] += 1
                self._running[job] = asyncio.create_task(self._run(fire, self._waiting.pop(fire)))
        return look_in

    async def drain(self) -> None:
        await asyncio.gather(*self._running.values())
        self._threads.shutdown()

    def _room(self, profile: str, source: str) -> int:
        """How many of a profile's jobs may run at once; none while all must wait."""
        try:
            reason = reason_to_wait(self._home, profile, source)
            limit = parallel_limit(self._home, profile)
        except Failure as failure:
            reason = str(failure)
        if reason and reason != self._told.get((profile, source)):
            log.info("Profile %s: %s", profile, reason)
        self._told[profile, source] = reason
        return 0 if reason else limit

    async def _run(self, fire: Fire, wait: _Wait) -> None:
        ran = False
        try:
            await asyncio.get_running_loop().run_in_executor(self._threads, self._attempt, fire)
            ran = True
        except Skipped as reason:
            log.log(logging.DEBUG if fire.source == BUILTIN else logging.INFO, "%s", reason)
        except Exception as error:  # one job must not end the agent; its slot record guards it
            if str(error) != wait.reason:
                level = logging.INFO if isinstance(error, Postponed) else logging.ERROR
                log.log(level, "%s", error, exc_info=not isinstance(error, Failure))
            pause = min(2 * wait.pause, _LONGEST_WAIT)
            self._waiting[fire] = _Wait(time.monotonic() + wait.pause, pause, str(error))
        del self._running[fire.profile, fire.job_id]
        self._on_done(fire, ran)

    def _attempt(self, fire: Fire) -> None:
        if fire.source == RECOVERY:
            recover(self._home, fire.profile, fire.job_id)
            return
        job = read_jobs(self._home, fire.profile).get(fire.job_id)
        result = fire_job(self._home, fire, self.brakes)
        label = job.label if job else fire.job_id
        log.log(logging.INFO if result.ok else logging.WARNING, "%s: %s", label, result.summary)
