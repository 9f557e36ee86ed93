"""Which profiles are one agent to NAS, and so share one list of timers."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hermes_tui.model.cron import drift
from hermes_tui.model.cron.drift import Drift, Step, Timer
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Failure
from hermes_tui.store.cron.chronos import Chronos, read_chronos
from hermes_tui.store.cron.jobs import JobsFile, read_jobs
from hermes_tui.store.home import Home

Files = Mapping[str, JobsFile | None]
"""Jobs by profile; None where the file cannot be read."""


class Agent(NamedTuple):
    setups: tuple[Chronos, ...]
    """The profiles that send one token to one portal."""
    neighbours: tuple[str, ...]
    """The other profiles, but for those at another portal. One may be the same agent under a
    second login, or be fired through this one's webhook, so its timers are left alone."""

    @property
    def profiles(self) -> tuple[str, ...]:
        return tuple(setup.profile for setup in self.setups)

    def unreadable(self, files: Files) -> list[str]:
        """The profiles that keep any timer from being cancelled."""
        return [name for name in self.profiles + self.neighbours if files[name] is None]

    def plan(
        self, files: Files, timers: Mapping[str, Timer], now: float, only: str | None = None
    ) -> list[Step]:
        """The steps for every job and timer, or for the job id `only`."""
        if only is not None:
            timers = {only: timers[only]} if only in timers else {}
        return drift.plan(
            drift.owners(_jobs(files, self.profiles, only), now),
            timers,
            now,
            spared=self._spared(files, now, only),
            may_cancel=not self.unreadable(files),
        )

    def drift_of(self, files: Files, timers: Mapping[str, Timer], job: Job, now: float) -> Drift:
        if len(self.setups) > 1 and job.id:
            owner = drift.owners(_jobs(files, self.profiles, job.id), now).get(job.id, job)
            if owner.profile != job.profile and owner.active:
                shared = f"Profile {owner.profile} has a job with its id, and NAS keeps one timer"
                reason = f"{shared} for both; create one of them anew."
                return Drift(drift.UNKNOWN, None, reason) if job.active else Drift(drift.IN_SYNC)
        return drift.drift_of(job, timers.get(job.id), now)

    def strays(self, files: Files, timers: Mapping[str, Timer], now: float) -> list[Timer]:
        """The timers that belong to no job that can be read."""
        known = {job.id for job in _jobs(files, self.profiles)} | self._spared(files, now)
        return [timer for job_id, timer in timers.items() if job_id not in known]

    def _spared(self, files: Files, now: float, only: str | None = None) -> set[str]:
        others = _jobs(files, self.neighbours, only)
        return {job.id for job in others if drift.wants_timer(job, now) is not False}


class Listing(NamedTuple):
    """What NAS said that an agent has armed."""

    agent: Agent
    asked_at: float
    timers: Mapping[str, Timer] | None
    """None if NAS could not be asked; `error` then says why."""
    error: str = ""


def group_agents(setups: Mapping[str, Chronos | None]) -> list[Agent]:
    """From each profile's set-up, which is None where it cannot be read."""
    groups: dict[object, list[Chronos]] = {}
    for setup in setups.values():
        if setup and setup.active:
            groups.setdefault((setup.portal, setup.token), []).append(setup)
    return [
        Agent(
            tuple(members),
            tuple(
                name
                for name, other in setups.items()
                if other is None
                or (other.portal in ("", members[0].portal) and other not in members)
            ),
        )
        for members in groups.values()
    ]


def read_agents(home: Home) -> tuple[list[Agent], dict[str, str]]:
    """The agents of a home, and by profile why its set-up cannot be read."""
    setups: dict[str, Chronos | None] = {}
    problems = {}
    for profile in home.profiles():
        try:
            setups[profile] = read_chronos(home, profile)
        except Failure as failure:
            setups[profile], problems[profile] = None, str(failure)
    return group_agents(setups), problems


def read_files(home: Home, agent: Agent) -> tuple[Files, list[str]]:
    """The jobs that bear on an agent's timers as they are now, and what could not be read."""
    files: dict[str, JobsFile | None] = {}
    problems = []
    for profile in agent.profiles + agent.neighbours:
        try:
            files[profile] = read_jobs(home, profile)
        except Failure as failure:
            files[profile] = None
            problems.append(f"{failure} Until then no timer is cancelled.")
    return files, problems


def _jobs(files: Files, profiles: Iterable[str], only: str | None = None) -> list[Job]:
    readable = [file for profile in profiles if (file := files[profile])]
    if only is None:
        return [job for file in readable for job in file.jobs]
    return [job for file in readable if (job := file.get(only))]
