"""Has Hermes run a job. It takes the claim, marks the run and writes the history itself."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from hermes_tui.chronos.attempt import STOPPED, Attempt
from hermes_tui.chronos.child import Child
from hermes_tui.model import text
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.marking import RunResult
from hermes_tui.model.errors import Broken, Busy, Failure, Refused
from hermes_tui.store import files
from hermes_tui.store.cron import ledger
from hermes_tui.store.cron.history import Entry, read_history, read_output
from hermes_tui.store.cron.tick_lock import tick_lock

_CLAIM_SECONDS = 120
"""The longest that Hermes may take to start before other jobs stop waiting for it."""
_TICKS = 20

_seen_claiming: set[str] = set()


def starts_side_by_side(binary: str | None) -> bool:
    """Only a Hermes that takes claims locks the jobs file. Two older ones would lose writes."""
    return binary in _seen_claiming


def run_with_hermes(attempt: Attempt, binary: str) -> RunResult:
    before = attempt.record
    earlier = _newest(attempt)
    attempt.take_slot()
    result: RunResult | None = RunResult(False, STOPPED)
    try:
        child = _call(attempt, binary, "run", "--", attempt.job.id)
        result = _outcome(attempt, earlier) or _after_deferral(attempt, binary, earlier)
        if result is None:
            result = _not_run(attempt, child)
    except Refused:  # the job was changed while Hermes started, so the slot is still unused
        result = None
        attempt.save(before)
        raise
    except OSError as error:
        result = RunResult(False, f"Cannot start {binary}: {error.strerror}.")
    finally:
        if result is not None:
            if not result.ok and not _is_marked(attempt, attempt.current()):
                stamp = attempt.zone.stamp(time.time())
                job = attempt.job
                ledger.abandon_executions(attempt.home, job.profile, job.id, result.error, stamp)
                attempt.mark(result)
            attempt.save(attempt.record._replace(running=None))
    return result


def _call(attempt: Attempt, binary: str, *words: str) -> Child:
    """Run `hermes cron ...` to its end."""
    home = attempt.home
    # Without -p, Hermes would go to the profile that `active_profile` names.
    argv = [binary, "-p", attempt.job.profile, "cron", *words]
    env = attempt.environment() | {"HERMES_HOME": str(home.root)}
    with Child(argv, home.root, env) as child:
        attempt.note_child(child.process.pid)
        child.wait(_claim_watch(attempt, binary), step=0.02)
        attempt.release_tick_lock()
        child.wait(attempt.interrupt.is_set)
    return child


def _claim_watch(attempt: Attempt, binary: str) -> Callable[[], bool]:
    """Tells when no tick could start the job any more."""
    deadline = time.monotonic() + _CLAIM_SECONDS

    def is_claimed() -> bool:
        if attempt.interrupt.is_set() or time.monotonic() > deadline:
            return True
        try:
            job = attempt.current()
        except Broken:  # someone is editing the file by hand; no reason to end the run
            return False
        if job is None or _is_marked(attempt, job):
            return True
        if job.claim in (None, attempt.job.claim):
            return False
        _seen_claiming.add(binary)
        # Hermes's ticker overlooks this claim on a one-shot, until the run is counted too.
        return job.schedule.recurs or job.used_up or not job.times

    return is_claimed


def _is_marked(attempt: Attempt, job: Job | None) -> bool:
    return job is None or job.last_run != attempt.job.last_run


def _newest(attempt: Attempt) -> Entry:
    with suppress(Failure):  # the job's own record says nearly as much
        for entry in read_history(
            attempt.home, attempt.job.profile, attempt.job.id, attempt.zone, 1
        ):
            return entry
    return Entry(None, None, None)


def _outcome(attempt: Attempt, earlier: Entry) -> RunResult | None:
    """From the files, since Hermes exits with 0 whatever happened. None if it marked no run."""
    job, entry = attempt.current(), _newest(attempt)
    _, run, path = entry if entry.at != earlier.at else (None, None, None)
    output = read_output(path) if path else ""
    if job and _is_marked(attempt, job):
        return RunResult(not job.last_error, job.last_error, output, job.last_delivery_error)
    if job:
        return None
    if run:
        return RunResult(run.status == "completed", run.error or "", output)
    return RunResult(True, output=output, note="Hermes has removed the job and kept no result.")


def _after_deferral(attempt: Attempt, binary: str, earlier: Entry) -> RunResult | None:
    """Some versions answer `cron run` by only making the job due."""
    job = attempt.current()
    if job is None or job.claim or job.next_run in (None, attempt.job.next_run):
        return None
    if job.raw.get("manual_run_at") == job.next_run_at:
        attempt.save(attempt.record._replace(handed_over=job.next_run))
        return RunResult(True, note="Hermes has left this run to its gateway.")
    # Before 0.19 a tick runs it: ours, or another that holds the lock and makes ours do nothing.
    for _ in range(_TICKS):
        _call(attempt, binary, "tick")
        _outwait_tick(attempt)
        result, job = _outcome(attempt, earlier), attempt.current()
        still_due = job and job.active and (job.next_run or math.inf) <= time.time()
        if result or not still_due or attempt.interrupt.is_set():
            return result
    return None


def _outwait_tick(attempt: Attempt) -> None:
    lock = tick_lock(attempt.home, attempt.job.profile).path
    while not attempt.interrupt.is_set() and not _is_marked(attempt, attempt.current()):
        with suppress(Busy), files.locked(lock, wait=1):
            return


def _not_run(attempt: Attempt, child: Child) -> RunResult:
    """Raises if Hermes had a reason to decline: the job was paused or claimed as it started."""
    job, status = attempt.current(), child.process.returncode
    if attempt.interrupt.is_set():
        return RunResult(False, STOPPED)
    if job and status == 0:
        attempt.check(job._replace(next_run=attempt.job.next_run))
    said = (child.stderr if status else "") or child.stdout
    last = text.line(said.rpartition("\n")[2], 300) or "it said nothing"
    return RunResult(False, f"Hermes did not finish the run (exit status {status}): {last}")
