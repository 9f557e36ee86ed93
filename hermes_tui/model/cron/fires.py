"""When a job is going to fire, and whether its stored time is one that its schedule means."""

from collections.abc import Iterator
from itertools import islice, takewhile

from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.schedule import CRON, GRACE, Schedule, next_after

_LARGEST_CLOCK_CHANGE = 2 * 3600
_LAST_SHOWN = 32_503_680_000  # the year 3000


def _times(schedule: Schedule, zone: Zone, first: float | None, now: float) -> Iterator[float]:
    instant = first
    while instant is not None and instant < _LAST_SHOWN:
        yield instant
        instant = next_after(schedule, zone, max(instant, now)) if schedule.recurs else None


def preview(schedule: Schedule, zone: Zone, now: float, limit: int = 5) -> list[float]:
    """The first times of a job that got this schedule now."""
    return list(islice(_times(schedule, zone, next_after(schedule, zone, now), now), limit))


def next_times(job: Job, zone: Zone, now: float, limit: int = 5) -> list[float]:
    """The stored time, even if it is past, then those that follow. A paused job has none."""
    return list(islice(_coming(job, zone, now), limit))


def fires_within(
    job: Job, zone: Zone, now: float, seconds: float = 86400, slots: int = 96
) -> list[float]:
    """For a timeline of equal `slots` from now: the first fire in each slot that has one.

    So a job that runs every second costs no more than `slots` steps.
    """
    width = seconds / slots
    if job.schedule.kind != CRON or job.times:
        fires = takewhile(lambda instant: instant < now + seconds, _coming(job, zone, now))
        by_slot: dict[float, float] = {}
        for instant in islice(fires, int(seconds / 60) + 1):
            by_slot.setdefault(max(instant - now, 0) // width, max(instant, now))
        return list(by_slot.values())
    found = []
    upcoming = job.next_run if job.active else None
    while upcoming is not None and upcoming < now + seconds:
        found.append(max(upcoming, now))
        end_of_slot = now + ((found[-1] - now) // width + 1) * width
        upcoming = next_after(job.schedule, zone, max(found[-1], end_of_slot - 0.001))
    return found


def _coming(job: Job, zone: Zone, now: float) -> Iterator[float]:
    left = None if job.times is None else max(job.times - job.completed, int(job.schedule.recurs))
    return islice(_times(job.schedule, zone, job.next_run if job.active else None, now), left)


def intended_time(job: Job, zone: Zone, now: float) -> float | None:
    """The time that the schedule means, if `next_run_at` is not it; else None.

    Hermes 0.19 stores a wrong time across a clock change, and a stored time outlives its zone.
    """
    stored, schedule = job.next_run, job.schedule
    if not job.active or not schedule.recurs:
        return None
    if stored is None:
        return next_after(schedule, zone, now)
    if schedule.kind != CRON and (job.last_run or 0) > now + GRACE:  # the clock was set back
        soonest = next_after(schedule, zone, now)
        return soonest if soonest and stored > soonest else None
    by_hand = stored % 1 or job.raw.get("manual_run_at") == job.next_run_at
    put_off = job.raw.get("quota_hold_until") or job.raw.get("unreachable_retry")
    if schedule.kind != CRON or by_hand or put_off:
        return None
    coming = next_after(schedule, zone, min(now, stored - 1))
    if coming is None or coming == stored:
        return None
    # A time stored an hour late is still to come when the true one has passed: keep that run.
    settled = job.last_run or job.created or now
    kept = next_after(schedule, zone, max(settled, stored - _LARGEST_CLOCK_CHANGE))
    return coming if kept is None or kept == stored else min(coming, kept)
