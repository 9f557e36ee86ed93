"""What NAS should have armed against what it has, and the steps that close the gap."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from hermes_tui.model.cron.job import Job

IN_SYNC, MISSING, WRONG_TIME = "in sync", "missing", "wrong time"
ORPHAN, UNKNOWN = "orphan", "unknown"
ARM, REARM, CANCEL = "arm", "re-arm", "cancel"


class Timer(NamedTuple):
    job_id: str
    fire_at: str
    instant: float
    schedule_id: str = ""


class Drift(NamedTuple):
    state: str
    timer: Timer | None = None
    reason: str = ""


class Step(NamedTuple):
    action: str
    job_id: str
    job: Job | None
    """None when a timer is cancelled whose job is gone."""
    timer: Timer | None


def wants_timer(job: Job, now: float) -> bool | None:
    """None where any timer is best left as it is: a bad date, or a one-shot in its run."""
    if not job.id or not job.active:
        return False
    if job.next_run is None:
        return None if job.raw.get("next_run_at") else False
    if not job.schedule.recurs and job.claimed(now):
        return None  # its time is past, so a new timer would fire it again at once
    return not job.used_up


def owners(jobs: Iterable[Job], now: float) -> dict[str, Job]:
    """The job that decides each id's timer. Cloned profiles share ids: the soonest run wins."""

    def claim_on_timer(job: Job) -> tuple[int, float]:
        return (True, None, False).index(wants_timer(job, now)), job.next_run or 0

    found: dict[str, Job] = {}
    for job in jobs:
        rival = found.get(job.id)
        if job.id and (rival is None or claim_on_timer(job) < claim_on_timer(rival)):
            found[job.id] = job
    return found


def drift_of(job: Job, timer: Timer | None, now: float) -> Drift:
    """One job against its timer. The stored time is the truth; it is never worked out again."""
    wanted = wants_timer(job, now)
    if not job.id and job.active:
        return Drift(UNKNOWN, None, "A job without an id cannot be armed.")
    if wanted is None and job.next_run is None:
        return Drift(UNKNOWN, timer, "Its next_run_at cannot be read.")
    if wanted is None or (not wanted and timer is None):
        return Drift(IN_SYNC, timer)
    if not wanted:
        return Drift(ORPHAN, timer, "NAS still has a timer for it.")
    if timer is None:
        return Drift(MISSING, None, "NAS has no timer for it.")
    if timer.instant in (job.next_run, int(job.next_run or 0)):  # NAS may keep whole seconds
        return Drift(IN_SYNC, timer)
    return Drift(WRONG_TIME, timer, f"NAS has it armed for {timer.fire_at}.")


def plan(
    jobs: Mapping[str, Job],
    timers: Mapping[str, Timer],
    now: float,
    *,
    spared: Collection[str] = (),
    may_cancel: bool = True,
) -> list[Step]:
    """Steps for one agent's `owners`, soonest first. `spared` ids may be another profile's."""
    actions = {MISSING: ARM, WRONG_TIME: REARM, ORPHAN: CANCEL}
    steps = [
        Step(actions[drift.state], job_id, job, drift.timer)
        for job_id, job in jobs.items()
        if (drift := drift_of(job, timers.get(job_id), now)).state in actions
    ]
    steps.sort(key=lambda step: (step.action == CANCEL, (step.job and step.job.next_run) or 0))
    steps += [
        Step(CANCEL, job_id, None, timer)
        for job_id, timer in timers.items()
        if job_id not in jobs and job_id not in spared
    ]
    return [step for step in steps if may_cancel or step.action != CANCEL]
