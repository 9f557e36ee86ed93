"""Why a running task is where it is: working, silent, wedged or crashed."""

from hermes_tui.model import dispatch_rules, times
from hermes_tui.model.dispatch_rules import HEARTBEAT_LIMIT, Deadline
from hermes_tui.model.facts import Moment, Worker, gist
from hermes_tui.model.why import Remedy, Why

QUIET_AFTER = 600
"""A worker in action sends a heartbeat every minute; one long tool call may take several."""

_RECLAIM = Remedy("reclaim", "Stop the run and queue the task again")
_ENDINGS = {
    "orphan": "It is queued again for want of a claim",
    "expire": "Its claim runs out",
    "wedged": "It is stopped as wedged",
    "stale": "It is stopped as stale",
    "timeout": "It reaches its run-time limit",
}


def why_running(worker: Worker, moment: Moment, note: str = "") -> Why:
    """`note` is what the last heartbeat said."""
    task, now = worker.task, moment.now
    plan = dispatch_rules.deadlines(task, worker.started, worker.alive, moment.rules)
    if moment.scene is None and worker.alive is None and task.worker_pid:
        plan = [each for each in plan if each.action != "expire"]  # a live pid would renew it
    end = min((d for d in plan if d.action != "extend"), key=lambda d: d.at, default=None)
    # A heartbeat may be left over from an earlier run.
    beat = task.last_heartbeat_at if (task.last_heartbeat_at or 0) >= worker.started else None
    if worker.alive is False and end:
        why = _crashed(worker, end, moment)
    elif end and end.at <= now:
        why = _overdue(worker, end, beat, moment)
    elif beat is not None and now - beat > HEARTBEAT_LIMIT:
        why = _wedged(beat, _ending(end, now), now)
    else:
        why = _working(worker, end, beat, gist(note) if beat else "", now)
    return why._replace(
        since=why.since or worker.started,
        ends_at=end.at if end and end.at > now else None,
        episode=task.current_run_id or worker.started,
    )


def _crashed(worker: Worker, end: Deadline, moment: Moment) -> Why:
    task, rules = worker.task, moment.rules
    failures = task.consecutive_failures + 1
    spent = failures >= dispatch_rules.breaker_limit(task, rules, crashed=True)
    fate = f"given up, as this is failure {failures}," if spent else "queued again"
    early = end.at > moment.now
    wait = f" after the {rules.crash_grace}s grace," if early else ""
    return Why(
        "crashed",
        f"crashed: pid {task.worker_pid} gone",
        f"Its worker (pid {task.worker_pid}) is gone and left no result. "
        f"The task is {fate}{wait} {moment.next_tick}.",
        "alert",
        Remedy("reclaim", "Queue the task again"),
        needs_person=not (moment.dispatching and (early or rules.dialect == "ours")),
        since=max(worker.started, task.last_heartbeat_at or 0),
    )


def _overdue(worker: Worker, end: Deadline, beat: int | None, moment: Moment) -> Why:
    task, now = worker.task, moment.now
    then = f"The run is ended and the task queued again {moment.next_tick}."
    if end.action in ("wedged", "stale"):
        return _wedged(beat or worker.started, then, now)
    if end.action == "timeout":
        cause, short = "timed_out", "over its time limit"
        limit = times.span(task.max_runtime_seconds or 0, 2)
        state = f"It has run for {times.span(now - worker.started, 2)}, past its limit of {limit}."
    elif end.action == "orphan":
        cause, short, state = "no_claim", "running with no claim", "No worker has a claim on it."
    else:
        cause, short = "claim_expired", f"claim expired {times.relative(end.at, now)}"
        state = (
            f"The claim of {task.claim_lock} expired {times.relative(end.at, now)}, "
            "and this host has no process of it to check."
        )
    return Why(
        cause, short, f"{state} {then}", "alert", _RECLAIM, (), not moment.dispatching, end.at
    )


def _wedged(silent_since: int, then: str, now: int) -> Why:
    silence = times.span(now - silent_since)
    return Why(
        "wedged",
        f"no heartbeat for {silence}",
        f"Its worker seems wedged: no heartbeat for {silence}, where 1h is the limit. {then}",
        "alert",
        _RECLAIM,
        needs_person=True,
        since=silent_since,
    )


def _working(worker: Worker, end: Deadline | None, beat: int | None, note: str, now: int) -> Why:
    task = worker.task
    age = times.span(now - worker.started, 2)
    process = f"pid {task.worker_pid}" if worker.alive else f"claim {task.claim_lock}"
    last = "no heartbeat yet" if beat is None else f"heartbeat {times.span(now - beat)} ago"
    said = f": “{note}”" if note else ""
    sentence = f"{task.assignee or 'A worker'} has been on it for {age} ({process}); {last}{said}."
    quiet = now - (beat or worker.started) > QUIET_AFTER
    if end and (quiet or end.action == "timeout" or not worker.alive):
        sentence += f" {_ending(end, now)}"
    if quiet:
        return Why("quiet", last, sentence, "warn", _RECLAIM)
    short = f"{last.removeprefix('heartbeat ')}: {note}" if note else last
    return Why("working", short, sentence, "active")


def _ending(end: Deadline | None, now: int) -> str:
    if end is None:
        return "Nothing ends the run by itself."
    unless = "" if end.action == "timeout" else " unless a heartbeat comes"
    return f"{_ENDINGS[end.action]} {times.relative(end.at, now, 2)}{unless}."
