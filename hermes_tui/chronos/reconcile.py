"""Brings NAS in line with the jobs: list, act, and list again to confirm."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import NamedTuple

from hermes_tui.chronos.agents import Agent, Listing, read_agents, read_files
from hermes_tui.chronos.client import PATIENT, QUICK, NasClient, Patience
from hermes_tui.model.cron.drift import CANCEL, Step, Timer
from hermes_tui.store.home import Home
from hermes_tui.web.client import CallFailed

CONCURRENCY = 24
_ROUNDS = 3
_GIVE_UP_AFTER = CONCURRENCY
"""Failures in a row that are not about their job, after which the rest is not tried."""
_ABOUT_THE_JOB = {400, 409, 413, 422}

Progress = Callable[[int, int], object]
"""Called with the number of steps finished and the number planned so far."""


class Outcome(NamedTuple):
    step: Step
    error: str = ""


class Report(NamedTuple):
    outcomes: list[Outcome]
    """One for each job or timer that needed a step; in a dry run, the plan."""
    problems: list[str]
    """What went wrong apart from single steps."""
    listings: list[Listing]
    """NAS's last answer for each agent. Empty if no profile uses Chronos."""

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.error]

    @property
    def ok(self) -> bool:
        return not self.problems and not self.failures


async def ask(home: Home, agents: Sequence[Agent], patience: Patience = QUICK) -> list[Listing]:
    """What each agent has armed. Changes nothing, and a failure is in its listing."""

    async def one(agent: Agent) -> Listing:
        try:
            async with NasClient(home, agent.setups[0], patience) as nas:
                return Listing(agent, time.time(), await nas.armed())
        except CallFailed as error:
            return Listing(agent, time.time(), None, str(error))

    return await asyncio.gather(*map(one, agents))


async def reconcile(
    home: Home,
    profile: str | None = None,
    *,
    dry_run: bool = False,
    progress: Progress | None = None,
    patience: Patience = PATIENT,
) -> Report:
    """Reconcile every agent of the home, or the one that `profile` belongs to.

    Failures of NAS and of files are in the report; only `--read-only` raises.
    """
    if not dry_run:
        home.require_writable()
    agents, unreadable = await asyncio.to_thread(read_agents, home)
    runs: list[_Run] = []

    def tell() -> None:
        if progress:
            progress(sum(run.finished for run in runs), sum(run.planned for run in runs))

    runs += [_Run(home, agent, tell) for agent in agents if profile in (None, *agent.profiles)]
    await asyncio.gather(*(run.go(patience, dry_run) for run in runs))
    problems = [why for name, why in unreadable.items() if profile in (None, name)]
    return Report(
        [outcome for run in runs for outcome in run.outcomes.values()],
        list(dict.fromkeys(problems + [why for run in runs for why in run.problems])),
        [run.listing for run in runs],
    )


class _Run:
    """One agent's reconcile."""

    def __init__(self, home: Home, agent: Agent, tell: Callable[[], None]) -> None:
        self.home = home
        self.agent = agent
        self.tell = tell
        self.listing = Listing(agent, time.time(), None)
        self.outcomes: dict[str, Outcome] = {}
        self.problems: list[str] = []
        self.finished = self.planned = 0
        self.failing: list[CallFailed] = []

    async def go(self, patience: Patience, dry_run: bool) -> None:
        async with AsyncExitStack() as stack:
            try:
                client = NasClient(self.home, self.agent.setups[0], patience)
                self.nas = await stack.enter_async_context(client)
                await self._list()
            except CallFailed as error:
                self._could_not_list(error, "No timer was cancelled.")
                status = error.status or 0
                if dry_run or not (status == 200 or status >= 500):
                    return  # no other call would fare better; else arm all, which is idempotent
            steps = await self._plan()
            if dry_run:
                self.outcomes = {step.job_id: Outcome(step) for step in steps}
            elif steps:
                await self._apply(steps)

    async def _apply(self, steps: list[Step]) -> None:
        """A job may change while its call is under way, so go on until NAS's list agrees."""
        for _ in range(_ROUNDS):
            self.planned += len(steps)
            self.tell()
            waiting = steps[::-1]
            await asyncio.gather(*(self._work(waiting) for _ in steps[:CONCURRENCY]))
            if len(self.failing) >= _GIVE_UP_AFTER or self.listing.timers is None:
                return
            try:
                await self._list()
            except CallFailed as error:
                self._could_not_list(error, "The changes are not confirmed.")
                return
            left = await self._plan()
            if not self.problems:  # a call whose answer was lost may have worked
                for job_id in self.outcomes.keys() - {step.job_id for step in left}:
                    self.outcomes[job_id] = Outcome(self.outcomes[job_id].step)
            steps = [step for step in left if self._is_new(step)]
            if not steps:
                return
        for step in steps:
            self.outcomes[step.job_id] = Outcome(step, "The job keeps changing; try again.")

    def _is_new(self, step: Step) -> bool:
        """Whether a step that is still needed was not tried yet. If it was, it has failed."""
        tried = self.outcomes.get(step.job_id)
        if tried is None or _aim(tried.step) != _aim(step):
            return True
        has_fired = _aim(step) and step.job and (step.job.next_run or 0) <= time.time()
        if not tried.error and not has_fired:
            error = "NAS accepted the change, but its list does not show it."
            self.outcomes[step.job_id] = Outcome(step, error)
        return False

    async def _work(self, waiting: list[Step]) -> None:
        while waiting:
            step = waiting.pop()
            if len(self.failing) >= _GIVE_UP_AFTER:
                self.outcomes[step.job_id] = Outcome(step, f"Not tried: {self.failing[-1]}")
            else:
                for current in await self._plan(only=step.job_id):
                    self.outcomes[step.job_id] = Outcome(current, await self._send(current))
            self.finished += 1
            self.tell()

    async def _send(self, step: Step) -> str:
        try:
            if step.job is None or step.action == CANCEL:
                await self.nas.cancel(step.job_id)
            else:
                setup = self.agent.setups[self.agent.profiles.index(step.job.profile)]
                await self.nas.provision(step.job_id, step.job.next_run_at, setup.callback_url)
        except CallFailed as error:
            if error.status not in _ABOUT_THE_JOB:
                self.failing.append(error)
            return str(error)
        self.failing.clear()
        return ""

    async def _plan(self, only: str | None = None) -> list[Step]:
        """From the files as they are now. They are read after the list, so that the timer of a
        job made in between is never taken for an orphan."""
        timers: Mapping[str, Timer] = self.listing.timers or {}

        def planned() -> tuple[list[Step], list[str]]:
            files, problems = read_files(self.home, self.agent)
            return self.agent.plan(files, timers, time.time(), only), problems

        steps, problems = await asyncio.to_thread(planned)
        self.problems += problems
        return steps

    async def _list(self) -> None:
        self.listing = Listing(self.agent, time.time(), await self.nas.armed())

    def _could_not_list(self, error: CallFailed, consequence: str) -> None:
        self.listing = Listing(self.agent, time.time(), None, str(error))
        self.problems.append(f"{error} {consequence}")


def _aim(step: Step) -> str:
    """The time that a step arms; empty for a cancel."""
    return step.job.next_run_at if step.job and step.action != CANCEL else ""
