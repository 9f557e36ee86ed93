"""Sets up the sample's cron: two profiles that are two agents to NAS, their jobs, and drift."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.cron import marking
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.marking import RunResult
from hermes_tui.store import files
from hermes_tui.store.cron import edits, ledger
from hermes_tui.store.cron.jobs import change_job, read_jobs
from hermes_tui.store.cron.paths import script_path
from hermes_tui.store.database import Database
from hermes_tui.store.home import DEFAULT, Home
from hermes_tui.store.nas import agents, timers
from hermes_tui.store.nas.database import open_nas

PROFILES = (DEFAULT, "ops")
_HOUR = 3600
_FIRST_FIRE = 3
_ORPHAN_ID, _ORPHAN_HOURS = "7c41e09b55d2", 21
_MOST_TIMERS = 100
_CONFIG = """\
kanban:
  default_assignee: coder
  max_in_progress: 12
cron:
  provider: chronos
  chronos:
    portal_url: {portal}
    callback_url: {agent.callback_url}
    expected_audience: {agent.audience}
    nas_jwks_url: {portal}/.well-known/jwks.json
"""


class _Sample(NamedTuple):
    """A job of `jobs.toml`, which explains the keys."""

    name: str
    schedule: str
    profile: str = DEFAULT
    script: str | None = None
    source: str = ""
    prompt: str | None = None
    hours_ahead: int = 0
    period: int = 0
    past: Sequence[str] = ()
    paused: str = ""
    at_once: bool = False
    drift: str = ""


@cache
def _samples() -> dict[str, _Sample]:
    tree = tomllib.loads(Path(__file__).with_name("jobs.toml").read_text("utf-8"))
    return {each["name"]: _Sample(**each) for each in tree["jobs"]}


def write(home: Home, portal: str, callbacks: Mapping[str, str], now: float) -> None:
    with open_nas(home, create=True) as nas, nas.writing():
        for profile in PROFILES:
            agent, token = agents.add_agent(nas, profile, callbacks[profile], now)
            folder = home.profile_dir(profile)
            login = {"providers": {"nous": {"access_token": token}}}
            files.replace(folder / "auth.json", json.dumps(login).encode())
            config = _CONFIG.format(portal=portal, agent=agent)
            files.replace(folder / "config.yaml", config.encode())
        for sample in _samples().values():
            job = _create(home, sample, now)
            if job.active and job.next_run and sample.drift != "missing":
                late = _HOUR if sample.drift == "wrong time" else 0
                _arm(nas, job.profile, job.id, job.next_run + late)
        _arm(nas, PROFILES[1], _ORPHAN_ID, (now // _HOUR + _ORPHAN_HOURS) * _HOUR)


def _create(home: Home, sample: _Sample, now: float) -> Job:
    if sample.script:
        files.replace(script_path(home, sample.profile, sample.script), sample.source.encode())
    ahead = Zone().at(now + sample.hours_ahead * _HOUR)
    draft = edits.Draft(
        sample.schedule.format(hour=ahead.hour, weekday=ahead.isoweekday() % 7),
        sample.prompt,
        sample.name,
        script=sample.script,
        no_agent=sample.prompt is None,
    )
    job = edits.create_job(home, sample.profile, draft, now)
    if sample.paused:
        return edits.pause_job(home, job, now - 2 * 24 * _HOUR, sample.paused)
    return edits.make_due(home, job, now + _FIRST_FIRE) if sample.at_once else job


def _arm(nas: Database, agent_id: str, job_id: str, instant: float) -> None:
    fire_at = Zone().stamp(instant)
    timers.arm(nas, agent_id, job_id, fire_at, instant, f"{job_id}:{fire_at}", _MOST_TIMERS)


def write_past_runs(home: Home) -> None:
    """Apart from `write`, because the first frame need not wait for it."""
    for profile in PROFILES:
        for job in read_jobs(home, profile).jobs:
            if (sample := _samples().get(job.name)) and sample.past:
                _write_runs(home, job, sample)


def _write_runs(home: Home, job: Job, sample: _Sample) -> None:
    zone, count = Zone(), len(sample.past)
    first = (job.next_run or 0) - count * sample.period
    for number, said in enumerate(sample.past):
        began = first + number * sample.period
        failed = said.startswith("✗ ")
        result = RunResult(False, said[2:]) if failed else RunResult(True, output=said)
        execution = ledger.begin_execution(home, job, "chronos", zone.stamp(began))
        ledger.save_output(home, job, result, zone, began + 1)
        ledger.finish_execution(home, job.profile, execution, result, zone.stamp(began + 1))
    record = marking.marked(job, job.schedule, result, zone, began + 1) or {}
    marks = {key: value for key, value in record.items() if key.startswith("last_")} | {
        "created_at": zone.stamp(first - sample.period / 2),
        "repeat": {"times": None, "completed": count},
    }
    change_job(home, job.profile, job.id, lambda current: {**current.raw, **marks})
