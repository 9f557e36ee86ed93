"""Runs a job at most once for each slot, whoever asks and however often."""

import logging
import signal
import threading
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

from hermes_tui.chronos.attempt import Attempt, Postponed, Skipped
from hermes_tui.chronos.child import signal_group
from hermes_tui.chronos.hermes_runner import run_with_hermes, starts_side_by_side
from hermes_tui.chronos.script_runner import run_here
from hermes_tui.model.cron import marking
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Claim, Job
from hermes_tui.model.errors import Busy
from hermes_tui.store import gateway, processes
from hermes_tui.store.cron import ledger, slots
from hermes_tui.store.cron.history import local_pid
from hermes_tui.store.cron.jobs import Gone, Record, change_job, read_jobs
from hermes_tui.store.cron.tick_lock import TickLock, tick_lock
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.hermes_binary import find_hermes
from hermes_tui.store.home import Home

ABANDONED = (
    "The end of this run was never recorded: its process died, or could not write; "
    "the run is not repeated."
)

log = logging.getLogger(__name__)


class Fire(NamedTuple):
    profile: str
    job_id: str
    slot: float | None
    """The `next_run` that this fire is for; None runs the job whatever its time."""
    source: str


class Brakes(NamedTuple):
    closing: threading.Event
    """Start no more runs."""
    interrupt: threading.Event
    """End those under way."""


def fire_job(home: Home, fire: Fire, brakes: Brakes) -> marking.RunResult:
    """Run it in this thread. Raises `Skipped` or `Postponed` if nothing ran."""
    with ExitStack() as held, ExitStack() as starting:
        try:
            held.enter_context(slots.job_lock(home, fire.profile, fire.job_id))
        except Busy:
            job = _wanted(home, fire)
            raise Postponed(f"{job.label} is running already; wait for it to end.") from None
        zone = read_zone(home, fire.profile)
        record = _settle(home, fire.profile, fire.job_id, zone)
        _check(home, fire, _wanted(home, fire))
        binary = find_hermes(home)
        _take_tick_lock(starting, tick_lock(home, fire.profile), binary, brakes)
        job = _wanted(home, fire)
        _check(home, fire, job)
        if fire.slot is not None:
            _check_slot_is_new(home, job, record, zone)
        attempt = Attempt(
            home,
            job,
            zone,
            fire.source,
            record,
            lambda current: _check(home, fire, current),
            starting.close,
            brakes.interrupt,
        )
        try:
            return run_with_hermes(attempt, binary) if binary else run_here(attempt)
        except Gone as gone:
            raise Skipped(str(gone)) from None


def recover(home: Home, profile: str, job_id: str) -> None:
    """Close a run whose owner died. Raises `Postponed` while its child lives on."""
    with ExitStack() as held:
        try:
            held.enter_context(slots.job_lock(home, profile, job_id))
        except Busy:
            return  # its owner is alive
        _settle(home, profile, job_id, read_zone(home, profile))


def _take_tick_lock(stack: ExitStack, lock: TickLock, binary: str | None, brakes: Brakes) -> None:
    try:
        stack.enter_context(lock.held(lambda: starts_side_by_side(binary)))
    except Busy:
        raise Postponed(f"Another scheduler holds {lock.path}; try again after its tick.") from None
    if brakes.closing.is_set():
        raise Postponed("The agent is stopping.")


def _wanted(home: Home, fire: Fire) -> Job:
    job = read_jobs(home, fire.profile).get(fire.job_id)
    if job is None:
        raise Skipped(f"There is no job {fire.job_id} in profile {fire.profile}.")
    _check_wanted(fire, job)
    return job


def _check_wanted(fire: Fire, job: Job) -> None:
    if not job.active:
        state = "has finished" if job.state == "completed" else "is paused"
        raise Skipped(f"{job.label} {state}; resume it to run it.")
    if fire.slot is not None and fire.slot != job.next_run:
        raise Skipped(f"{job.label} has moved on from that time.")


def _check(home: Home, fire: Fire, job: Job) -> None:
    """Everything that a claim depends on. It is asked again under the lock of the jobs file."""
    _check_wanted(fire, job)
    now = time.time()
    if job.claim and (job.claimed(now) or _holder_lives(job.claim)):
        raise Postponed(f"{job.label} is being run by {job.claim.by}; wait for it to end.")
    if job.used_up:
        raise Skipped(f"{job.label} has had its one run; give it a new schedule.")
    if stop := gateway.pause(home, fire.profile):
        raise Postponed(f"Hermes is paused by {stop.path}; remove that file to run jobs.")
    if not job.schedule.kind:
        raise Postponed(f"The schedule of {job.label} cannot be read; give it a new one.")
    if fire.slot is not None and fire.slot > now:
        raise Postponed(f"{job.label} is not due yet.")


def _holder_lives(claim: Claim) -> bool:
    """Hermes 0.19 never renews a claim, so a long run outlives its own."""
    pid = local_pid(claim)
    if pid is None or not processes.alive(pid):
        return False
    import psutil

    try:
        return psutil.Process(pid).create_time() <= claim.at
    except psutil.Error:
        return False


def _check_slot_is_new(home: Home, job: Job, record: slots.Record, zone: Zone) -> None:
    if job.next_run == record.handed_over:
        raise Postponed(f"Hermes has left the run of {job.label} to its gateway.")
    if job.next_run in record.taken:  # the jobs file was restored, or overwritten without its lock
        change_job(
            home,
            job.profile,
            job.id,
            lambda now: marking.moved_on(now, zone, time.time()) if now == job else now.raw,
        )
        raise Skipped(f"{job.label} has already been run for {job.next_run_at}.")


def _settle(home: Home, profile: str, job_id: str, zone: Zone) -> slots.Record:
    """The job's record, with no run open. We hold its lock, so an open one has lost its owner."""
    record = slots.read_record(home, profile, job_id)
    running, now = record.running, time.time()
    if running is None:
        return record
    known = running.fingerprint not in (None, processes.UNVERIFIED)
    if running.pid and known and processes.worker_alive(running.pid, running.fingerprint):
        if running.deadline and now > running.deadline:
            signal_group(running.pid, signal.SIGKILL)
        raise Postponed(f"An earlier run of job {job_id} goes on as process {running.pid}.")

    def close(job: Job) -> Record:
        if job.last_run != running.last_run:  # it was marked after all
            return job.raw
        log.warning("%s: %s", job.label, ABANDONED)
        return marking.abandoned(job, job.next_run in record.taken, ABANDONED, zone, now)

    with suppress(Gone):
        change_job(home, profile, job_id, close)
    ledger.abandon_executions(home, profile, job_id, ABANDONED, zone.stamp(now))
    record = record._replace(running=None)
    slots.save_record(home, profile, record)
    return record
