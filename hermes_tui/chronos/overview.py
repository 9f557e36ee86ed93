"""Every profile's jobs with their verdicts and drift.

It comes in parts, so that a screen never waits for NAS: `read_profiles` reads the files,
`reconcile.ask` asks NAS, and `Overview` puts together whatever has arrived.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hermes_tui.chronos.agents import Agent, Files, Listing, group_agents
from hermes_tui.model.cron import drift, fires, trigger, verdict, words
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.drift import Drift, Step, Timer
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.run import Run
from hermes_tui.model.cron.trigger import Evidence, Trigger
from hermes_tui.model.cron.verdict import Situation, Verdict
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store.cron import watched
from hermes_tui.store.cron.chronos import Chronos, read_chronos
from hermes_tui.store.cron.edits import default_model
from hermes_tui.store.cron.history import recent_runs, running_since
from hermes_tui.store.cron.jobs import JobsFile, read_jobs
from hermes_tui.store.cron.paths import cron_dir, executions_path, script_path
from hermes_tui.store.cron.ticker import read_evidence
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.home import Home


class Profile(NamedTuple):
    """What one profile's files say."""

    name: str
    file: JobsFile | None
    """None if `jobs.json` cannot be read, which is not the same as no jobs."""
    runs: Mapping[str, Sequence[Run]]
    zone: Zone
    model: str
    chronos: Chronos | None
    """None if the settings cannot be read."""
    evidence: Evidence
    problems: tuple[str, ...]
    """A sentence for each file that cannot be read."""

    @property
    def jobs(self) -> tuple[Job, ...]:
        return self.file.jobs if self.file else ()

    @property
    def notes(self) -> list[str]:
        """What is readable but probably not as meant."""
        notes = [self.zone.note] if self.zone.note else []
        if self.chronos and self.chronos.problem:
            unused = "Chronos is configured but not in use, so the built-in ticker is what runs"
            notes.append(f"{unused}: {self.chronos.problem}")
        return notes


def read_profiles(home: Home) -> list[Profile]:
    """Never raises. Cheap to call again: unchanged files and records are reused."""
    return [_read_profile(home, name) for name in home.profiles()]


def _read_profile(home: Home, name: str) -> Profile:
    profile = Profile(name, None, {}, Zone(), "", None, Evidence(), ())
    readers = {
        "file": read_jobs,
        "runs": recent_runs,
        "zone": read_zone,
        "model": default_model,
        "chronos": read_chronos,
        "evidence": read_evidence,
    }
    found, problems = profile._asdict(), []
    for field, read in readers.items():
        try:
            found[field] = read(home, name)
        except Failure as failure:
            problems.append(str(failure))
    return Profile(**found)._replace(problems=tuple(dict.fromkeys(problems)))


def agents_of(profiles: Iterable[Profile]) -> list[Agent]:
    """Whom to `ask`. Empty if no profile uses Chronos."""
    return group_agents({profile.name: profile.chronos for profile in profiles})


def watch_targets(home: Home) -> dict[Path, set[str] | None]:
    """For `store.watch.Watcher`: the files whose change can alter an overview."""
    paths = watched.jobs_and_settings(home)
    for name in home.profiles():
        folder, cron = home.profile_dir(name), cron_dir(home, name)
        paths += [folder / "gateway.pid", folder / "ESTOP"]
        paths += [cron, cron / "ticker_heartbeat", cron / "ticker_last_success"]
        ledger = executions_path(home, name)
        paths += [ledger, ledger.with_name(f"{ledger.name}-wal")]
    whole_folders = dict.fromkeys((home.root / "profiles", home.state_dir / "running"))
    return {**watched.by_folder(paths), **whole_folders}


class Section:
    """One profile at one moment, with NAS's answer if there is one."""

    def __init__(
        self, home: Home, profile: Profile, files: Files, listing: Listing | None, now: float
    ) -> None:
        self.home = home
        self.files = files
        self.profile = profile
        self.listing = listing
        self.now = now
        setup, seen = profile.chronos, profile.evidence
        local = source = trigger.local_trigger(seen, now)
        if setup and setup.active and setup.refusal and not seen.stop:
            source = Trigger(trigger.NAS, trigger.DOWN, setup.refusal)
        elif setup and setup.active:
            source = trigger.nas_trigger(seen, now, setup.portal, listing and listing.error)
        elif setup is None and local.state != trigger.UP and not seen.stop:
            unsure = "Its settings cannot be read, so it may use Chronos."
            source = Trigger(trigger.NOTHING, trigger.UNKNOWN, unsure)
        self.trigger = source
        ticking = (local.name, local.state) == (trigger.TICKER, trigger.UP)
        self.situation = Situation(profile.zone, source, ticking, profile.model)

    @cached_property
    def rows(self) -> list["Row"]:
        return [Row(self, job) for job in self.profile.jobs]


class Row:
    """One job. Each answer is worked out when first asked for, so a screen pays per visible row."""

    def __init__(self, section: Section, job: Job) -> None:
        self.section = section
        self.job = job

    @property
    def zone(self) -> Zone:
        return self.section.profile.zone

    @property
    def runs(self) -> Sequence[Run]:
        """Its recent runs, newest first."""
        return self.section.profile.runs.get(self.job.id, ())

    @cached_property
    def drift(self) -> Drift | None:
        """None in a profile that has no Chronos."""
        setup, listing = self.section.profile.chronos, self.section.listing
        if setup and not setup.chosen:
            return None
        if listing is None or listing.timers is None:
            reason = (setup and setup.problem) or (listing and listing.error)
            return Drift(drift.UNKNOWN, None, reason or self.section.trigger.evidence)
        return listing.agent.drift_of(
            self.section.files, listing.timers, self.job, self.section.now
        )

    @cached_property
    def verdict(self) -> Verdict:
        here, now = self.section.situation, self.section.now
        running = running_since(self.job, self.runs, now)
        return verdict.judge(self.job, here, now, self.drift, running)

    @cached_property
    def warnings(self) -> list[str]:
        job = self.job
        found = verdict.warnings(job, self.section.situation, self.section.now, self.runs)
        if job.script and job.active:
            try:
                path = script_path(self.section.home, job.profile, job.script)
                if not os.path.isfile(path):
                    found.append(f"Its script {path} is not there.")
            except Refused as refusal:
                found.append(str(refusal))
        return found

    @property
    def drifted(self) -> bool:
        return self.drift is not None and self.drift.state not in (drift.IN_SYNC, drift.UNKNOWN)

    @property
    def troubled(self) -> bool:
        """Whether a person should look at it."""
        failed = self.job.active and "failed" in verdict.last_result(self.job)
        return self.verdict.alarming or self.drifted or failed or bool(self.warnings)

    @property
    def words(self) -> str:
        return words.describe(self.job.schedule, self.zone)

    @property
    def intended(self) -> float | None:
        """The time that `edits.repair_job` would store, if it differs from the stored one."""
        return fires.intended_time(self.job, self.zone, self.section.now)

    def next_times(self, limit: int = 5) -> list[float]:
        return fires.next_times(self.job, self.zone, self.section.now, limit)

    def timeline(self, slots: int) -> list[float]:
        """The first fire in each of `slots` equal parts of the next 24 hours."""
        return fires.fires_within(self.job, self.zone, self.section.now, slots=slots)


class Orphan(NamedTuple):
    """A timer whose job is in no profile."""

    timer: Timer
    profiles: tuple[str, ...]
    state: str
    """`orphan`, or `unknown` while a file that may hold its job cannot be read."""


class Overview:
    """Cheap to make anew, as a screen does each second and whenever a part changes."""

    def __init__(
        self, home: Home, profiles: Sequence[Profile], listings: Iterable[Listing], now: float
    ) -> None:
        self.now = now
        self._files = {profile.name: profile.file for profile in profiles}
        answers = {_address(listing.agent): listing for listing in listings}
        self.listings = [
            answers[_address(agent)]._replace(agent=agent)
            for agent in agents_of(profiles)
            if _address(agent) in answers
        ]
        by_profile = {name: one for one in self.listings for name in one.agent.profiles}
        self.sections = [
            Section(home, one, self._files, by_profile.get(one.name), now) for one in profiles
        ]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section.rows]

    @cached_property
    def plan(self) -> list[Step]:
        """What a reconcile would do now, for the agents whose list is known."""
        return [
            step
            for listing in self.listings
            if listing.timers is not None
            for step in listing.agent.plan(self._files, listing.timers, self.now)
        ]

    @cached_property
    def orphans(self) -> list[Orphan]:
        """The timer of a job that is only paused is in that job's row instead."""
        return [
            Orphan(timer, listing.agent.profiles, state)
            for listing in self.listings
            for state in [drift.UNKNOWN if listing.agent.unreadable(self._files) else drift.ORPHAN]
            for timer in listing.agent.strays(self._files, listing.timers or {}, self.now)
        ]


def _address(agent: Agent) -> object:
    """An answer holds while these stay; the token may be renewed meanwhile."""
    return agent.setups[0].portal, agent.profiles


def look(home: Home, now: float, profile: str | None = None) -> Overview:
    """For a command: read the files, wait for NAS if it is in use, and put both together."""
    profiles = read_profiles(home)
    agents = [agent for agent in agents_of(profiles) if profile in (None, *agent.profiles)]
    listings: list[Listing] = []
    if agents:
        import asyncio

        from hermes_tui.chronos.reconcile import ask

        listings = asyncio.run(ask(home, agents))
        profiles = read_profiles(home)  # a job made meanwhile must not look like an orphan
    overview = Overview(home, profiles, listings, now)
    overview.sections = [one for one in overview.sections if profile in (None, one.profile.name)]
    return overview
