"""What an agent must know of its home's files."""

import time
from contextlib import suppress
from typing import NamedTuple

from hermes_tui.chronos.firing import Fire
from hermes_tui.chronos.timer import planned_fires
from hermes_tui.chronos.webhook import Call
from hermes_tui.model.cron.clock import within_a_second
from hermes_tui.model.errors import Failure
from hermes_tui.store import files
from hermes_tui.store.cron import slots, watched
from hermes_tui.store.cron.chronos import Chronos, read_chronos
from hermes_tui.store.cron.jobs import read_jobs
from hermes_tui.store.home import Home

CHRONOS = "chronos"
EARLY_SECONDS = 60
"""A fire this early is held until its time: NAS's clock may be ahead of ours."""


class Survey(NamedTuple):
    setups: list[Chronos]
    fires: list[Fire]
    """For the built-in timer: those of the profiles that do not use Chronos."""
    states: dict[str, str]
    """For each profile, a sentence on what fires its jobs."""
    complete: bool
    """False if a profile's files could not be used."""


def survey(home: Home) -> Survey:
    setups, fires, states, complete = [], [], {}, True
    for profile in home.profiles():
        try:
            setup = read_chronos(home, profile)
            setups.append(setup)
            states[profile] = _state(setup)
            if not setup.active:
                fires += planned_fires(home, profile)
        except Failure as failure:
            states[profile], complete = str(failure), False
    return Survey(setups, fires, states, complete)


def _state(setup: Chronos) -> str:
    if not setup.active:
        return f"The built-in timer fires the jobs. {setup.problem}".strip()
    if setup.refusal:
        return setup.refusal
    state = f"NAS at {setup.portal} fires the jobs, by calling {setup.callback_url}."
    with suppress(OSError):
        if setup.token and setup.token.source.stat().st_mode & 0o044:
            state += f" Others may read the token in {setup.token.source}; chmod it to 600."
    return state


def fires_for(home: Home, call: Call) -> list[Fire]:
    """The slots that a call from NAS stands for. Cloned profiles may share a job's id."""
    fires = []
    for profile in call.profiles:
        with suppress(Failure):  # the reconcile that follows reports it, and keeps trying
            job = read_jobs(home, profile).get(call.job_id)
            if job is None or job.next_run is None:
                continue
            if call.fire_at is None:
                meant = job.next_run <= time.time()
            else:
                near = job.next_run <= time.time() + EARLY_SECONDS
                meant = near and within_a_second(call.fire_at, job.next_run)
            if meant:
                fires.append(Fire(profile, job.id, job.next_run, CHRONOS))
    return fires


def open_runs(home: Home) -> list[tuple[str, str]]:
    """`(profile, job id)` of each run that is not closed. Records of jobs long gone are swept."""
    found = []
    for profile in home.profiles():
        with suppress(Failure):
            slots.sweep(home, profile, read_jobs(home, profile).places, time.time())
        found += [(profile, job_id) for job_id in slots.unfinished(home, profile)]
    return found


def files_mark(home: Home) -> object:
    """Differs when a watched file has changed, or a profile has come or gone."""
    return [(path, files.fingerprint(path)) for path in watched.jobs_and_settings(home)]
