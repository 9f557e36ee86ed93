"""What a run does to a job's record: the claim before it and the mark after it."""

from typing import Any, NamedTuple

from hermes_tui.model.cron.clock import Zone, read_instant, within_a_second
from hermes_tui.model.cron.job import CLAIM_SECONDS, Job
from hermes_tui.model.cron.schedule import Schedule, next_after


class RunResult(NamedTuple):
    ok: bool
    error: str = ""
    output: str = ""
    """What the script printed, or the report that Hermes saved."""
    delivery_error: str = ""
    note: str = ""
    """Set where only Hermes knows the outcome."""

    @property
    def summary(self) -> str:
        """One line, without anything that the job printed."""
        if not self.ok:
            return "failed. " + self.error.partition("\n")[0]
        return self.note or f"ran. {self.delivery_error}".strip()


def claimed(job: Job, zone: Zone, now: float, owner: str) -> dict[str, Any]:
    """A recurring job moves on to its next slot; a one-shot is counted, so no crash repeats it."""
    claim = {"at": zone.stamp(now), "by": owner}
    record = {**job.raw, "fire_claim": claim}
    if job.schedule.recurs:
        return record | {"next_run_at": _next_run_at(job.schedule, zone, now)}
    # Hermes's ticker heeds only this kind of claim, and deletes a counted one-shot without it.
    record["run_claim"] = claim
    return record | _counted(job, job.completed + 1) if job.times else record


def renewed(job: Job, zone: Zone, now: float, owner: str) -> dict[str, Any]:
    claim = {"at": zone.stamp(now), "by": owner}
    held = (key for key in CLAIM_SECONDS if _holder(job, key) == owner)
    return {**job.raw, **dict.fromkeys(held, claim)}


def marked(
    job: Job, started_with: Schedule, result: RunResult, zone: Zone, now: float
) -> dict[str, Any] | None:
    """The record after a run, or None if the job has had its last run and goes.

    Hermes 0.19 also deletes a job whose last run failed. We keep it, switched off, with its error.
    """
    record = _with_result(job, result, zone, now)
    if job.schedule != started_with:  # edited meanwhile: the new schedule stands whole
        return record | _counted(job, 0) if job.used_up else record
    record = _after_counting(job, record, zone, now)
    flawless = result.ok and not result.delivery_error
    goes = job.times and record["state"] == "completed" and not job.newer  # newer Hermes keeps it
    return None if goes and flawless else record


def abandoned(job: Job, slot_taken: bool, why: str, zone: Zone, now: float) -> dict[str, Any]:
    """The record after a run whose owner died. A slot that was not that run's is still to come."""
    record = _with_result(job, RunResult(False, why), zone, now)
    if slot_taken or job.used_up:
        return _after_counting(job, record, zone, now)
    if not job.schedule.recurs:
        return record
    record = _after_counting(job, record, zone, now)
    return record | {"next_run_at": record["next_run_at"] and job.raw.get("next_run_at")}


def moved_on(job: Job, zone: Zone, now: float) -> dict[str, Any]:
    """The record with its next time after `now`, and no run counted."""
    next_run_at = _next_run_at(job.schedule, zone, now)
    record = {**job.raw, "next_run_at": next_run_at}
    if next_run_at:
        return record | {"state": "paused" if job.state == "paused" else "scheduled"}
    if job.schedule.recurs:
        error = record.get("last_error") or "The schedule has no time to come."
        return record | {"state": "error", "last_error": error}
    return record | {"enabled": False, "state": "completed"}


def _with_result(job: Job, result: RunResult, zone: Zone, now: float) -> dict[str, Any]:
    record = {
        **job.raw,
        **{key: None for key in CLAIM_SECONDS if key in job.raw},
        "last_run_at": zone.stamp(now),
        "last_status": "ok" if result.ok else "error",
        "last_error": result.error or None,
        "last_delivery_error": result.delivery_error or None,
    }
    if not job.newer:
        return record
    spent = ["pending_slot", "manual_run_at", "manual_run_prompt", "unreachable_retry"]
    spent += ["quota_hold_until", "quota_hold_cron_expr"]
    streak = record["failure_streak"]
    if result.ok:
        spent += ["last_fire_error", "preflight_alerted"]
        record["failure_streak"] = 0
    else:
        record["failure_streak"] = streak + 1 if isinstance(streak, int) else 1
        record["last_failure"] = {"at": record["last_run_at"], "detail": result.error}
    return {key: value for key, value in record.items() if key not in spent}


def _after_counting(job: Job, record: dict[str, Any], zone: Zone, now: float) -> dict[str, Any]:
    completed = job.completed + 1 if job.schedule.recurs else max(job.completed, 1)
    record = record | _counted(job, completed)
    if not job.schedule.recurs or (job.times and completed >= job.times):
        return record | {"enabled": False, "state": "completed", "next_run_at": None}
    record = moved_on(job._replace(raw=record), zone, now)
    # After a short run, the time that the claim set stands: NAS may hold it already.
    new, old = read_instant(record["next_run_at"]), job.next_run
    if new and old and old > now and within_a_second(new, old):
        record["next_run_at"] = job.next_run_at
    return record


def _next_run_at(schedule: Schedule, zone: Zone, now: float) -> str | None:
    instant = next_after(schedule, zone, now)
    return None if instant is None else zone.stamp(instant)


def _counted(job: Job, completed: int) -> dict[str, Any]:
    repeat = job.raw.get("repeat")
    return {"repeat": {**repeat, "completed": completed}} if isinstance(repeat, dict) else {}


def _holder(job: Job, key: str) -> object:
    claim = job.raw.get(key)
    return claim.get("by") if isinstance(claim, dict) else None
