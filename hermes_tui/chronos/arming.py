"""Keeps NAS armed for an agent: a reconcile whenever one is asked for, and again if it fails."""

import logging
import math
import time
from collections.abc import Callable

from hermes_tui.chronos.client import PATIENT, QUICK, Patience
from hermes_tui.chronos.reconcile import reconcile
from hermes_tui.model import text
from hermes_tui.store.home import Home
from hermes_tui.web.alarm import Alarm

_FIRST_WAIT, _LONGEST_WAIT = 1.0, 60.0

log = logging.getLogger(__name__)


class Arming:
    def __init__(self, home: Home, on_settled: Callable[[], object]) -> None:
        self._home = home
        self._on_settled = on_settled
        self._alarm = Alarm()
        self._soonest = self._latest = math.inf
        self._working = False
        self._told: list[str] = []

    @property
    def settled(self) -> bool:
        return not self._working and math.isinf(self._soonest)

    def request(self, delay: float = 0) -> None:
        """A reconcile will start after `delay`, even if another comes first."""
        when = time.monotonic() + delay
        self._latest = when if math.isinf(self._latest) else max(self._latest, when)
        self._soonest = min(self._soonest, when)
        self._alarm.ring()

    async def run(self) -> None:
        """Until it is cancelled."""
        wait = _FIRST_WAIT
        while True:
            await self._alarm.sleep(self._soonest - time.monotonic())
            now = time.monotonic()
            if now < self._soonest:
                continue
            self._soonest = self._latest = self._latest if self._latest > now else math.inf
            self._working = True
            if await self._reconcile(PATIENT):
                wait = _FIRST_WAIT
            else:
                self.request(wait)
                wait = min(2 * wait, _LONGEST_WAIT)
            self._working = False
            self._on_settled()

    async def finish(self) -> None:
        """The last reconcile, which hands the fires that did not run back to NAS."""
        await self._reconcile(QUICK)

    async def _reconcile(self, patience: Patience) -> bool:
        try:
            report = await reconcile(self._home, patience=patience)
        except Exception:  # the agent must go on taking fires
            log.exception("The reconcile failed")
            return False
        if done := len(report.outcomes) - len(report.failures):
            log.info("Updated %s at NAS", text.count(done, "timer"))
        problems = list(report.problems)
        if report.failures:
            step, error = report.failures[0]
            count = text.count(len(report.failures), "timer")
            problems.append(f"Could not update {count}. For job {step.job_id}: {error}")
        for problem in problems:
            if problem not in self._told:
                log.warning("%s", problem)
        self._told = problems
        return report.ok
