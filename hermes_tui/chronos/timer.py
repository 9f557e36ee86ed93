"""The built-in timer's rules, and `cron tick`, which is one pass of it."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import NamedTuple

from hermes_tui.chronos.attempt import Postponed, Skipped
from hermes_tui.chronos.firing import Brakes, Fire, fire_job, recover
from hermes_tui.model.cron import marking, trigger
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Failure
from hermes_tui.store import gateway
from hermes_tui.store.config import read_config
from hermes_tui.store.cron import slots
from hermes_tui.store.cron.jobs import Gone, Record, change_job, read_jobs
from hermes_tui.store.cron.ticker import read_evidence
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.home import Home

BUILTIN = "builtin"
MAX_RUNS = 64
"""At once, in each profile."""


class Ticked(NamedTuple):
    subject: str
    """A job's label, or a profile."""
    outcome: marking.RunResult | Failure


def planned_fires(home: Home, profile: str) -> list[Fire]:
    """One for each job that has a time to run at. A recurring job that lost its time gets one."""

    def timed(job: Job) -> Record:
        if not _lacks_time(job):
            return job.raw
        return marking.moved_on(job, read_zone(home, profile), time.time())

    for job in filter(_lacks_time, read_jobs(home, profile).jobs):
        with suppress(Gone):
            change_job(home, profile, job.id, timed)
    return [
        Fire(profile, job.id, job.next_run, BUILTIN)
        for job in read_jobs(home, profile).jobs
        if job.id and job.active and job.next_run is not None
    ]


def _lacks_time(job: Job) -> bool:
    waits = job.id and job.active and job.state != "error" and job.schedule.recurs
    return bool(waits) and not job.raw.get("next_run_at")


def reason_to_wait(home: Home, profile: str, source: str) -> str:
    """Why none of a profile's fires should start now, or nothing."""
    if stop := gateway.pause(home, profile):
        return f"Paused by {stop.path}; remove that file to run jobs."
    if source == BUILTIN:
        others = read_evidence(home, profile)._replace(agent_pid=None)
        ticker = trigger.local_trigger(others, time.time())
        if ticker.name == trigger.TICKER and ticker.state != trigger.DOWN:
            return "Hermes's gateway ticks here, so the jobs are left to it."
    return ""


def parallel_limit(home: Home, profile: str) -> int:
    variable = home.env.get("HERMES_CRON_MAX_PARALLEL", "").strip()
    if variable.isdecimal():
        limit = int(variable)
    else:
        limit = read_config(home, profile).number("cron.max_parallel_jobs") or 0
    return min(limit, MAX_RUNS) if limit > 0 else MAX_RUNS


def tick(home: Home, profiles: Sequence[str]) -> Iterator[Ticked]:
    """Run what is due now, a profile at a time, and tell of each run as it ends."""
    home.require_writable()
    for profile in profiles:
        try:
            yield from _tick_profile(home, profile)
        except Failure as failure:
            yield Ticked(f"Profile {profile}", failure)


def _tick_profile(home: Home, profile: str) -> Iterator[Ticked]:
    if reason := reason_to_wait(home, profile, BUILTIN):
        raise Postponed(reason)
    for job_id in slots.unfinished(home, profile):
        with suppress(Postponed):
            recover(home, profile, job_id)
    now = time.time()
    due = [fire for fire in planned_fires(home, profile) if (fire.slot or 0) <= now]
    labels = {job.id: job.label for job in read_jobs(home, profile).jobs}
    stop = threading.Event()
    with ThreadPoolExecutor(parallel_limit(home, profile)) as pool:
        try:
            runs = {pool.submit(fire_job, home, fire, Brakes(stop, stop)): fire for fire in due}
            for done in as_completed(runs):
                label = labels.get(runs[done].job_id, runs[done].job_id)
                try:
                    yield Ticked(label, done.result())
                except Skipped:
                    continue
                except Failure as failure:
                    yield Ticked(label, failure)
        finally:
            stop.set()  # Ctrl+C ends the runs too
