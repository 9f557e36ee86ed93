"""Says why a task is where it is, from facts that have been read already."""

import re

from hermes_tui.model import dispatch_rules, text, times
from hermes_tui.model.facts import Blocker, Facts, Moment, gist
from hermes_tui.model.task import FINISHED, STATUSES, Event, Run, Task
from hermes_tui.model.transitions import as_state, in_block_loop
from hermes_tui.model.why import Remedy, Why
from hermes_tui.model.why_queued import DISPATCH, PARK, why_queued
from hermes_tui.model.why_running import why_running

RETRY_LIMIT = 3
"""Fruitless runs in an hour that make a respawn loop."""

ANSWER = Remedy("unblock", "Answer and unblock")
_BLOCKS = {
    "capability": ("capability", "Lacks a tool or access"),
    "transient": ("transient", "Stopped by a passing fault"),
}
_MOVING = ("todo", "ready", "running")


def why_is(task: Task, facts: Facts, moment: Moment) -> Why:
    if task.status in FINISHED:
        return _finished(task, facts, moment)
    if task.status == "blocked":
        return _blocked(task, facts, moment)
    if task.status == "todo":
        return _todo(facts, moment)
    if task.status == "review":
        return _review(task, facts, moment)
    if task.status == "triage":
        return _block_loop(task, facts, moment) if in_block_loop(task) else _triage(task, moment)
    if task.status == "scheduled":
        return _scheduled(facts)
    if task.status in STATUSES:
        if facts.worker:
            note = str(facts.entry.data.get("note") or "")
            return _with_retries(task, why_running(facts.worker, moment, note), facts)
        return _with_retries(task, why_queued(task, facts, moment), facts)
    return Why(
        "unknown_status",
        f"status {gist(task.status)}",
        f"Hermes does not know the status “{task.status}”: it never starts this task, and never "
        "counts it as finished for the tasks that wait on it.",
        "warn",
        Remedy("move", "Move it to done, if it is", "done"),
    )


def reason_in(event: Event) -> str:
    """The question or error that an event carries."""
    data = event.data
    return str(data.get("reason") or data.get("error") or "").strip()


def _since(task: Task, facts: Facts) -> int:
    return facts.entry.created_at or task.created_at


def _finished(task: Task, facts: Facts, moment: Moment) -> Why:
    done = task.completed_at
    when = f" {times.relative(done, moment.now)}" if done else ""
    summary = (facts.summary or "").strip()
    state = f"Done{when}" if task.status == "done" else "Archived"
    short = gist(summary.partition("\n")[0]) or state.lower()
    return Why(task.status, short, f"{state}: {summary}" if summary else f"{state}.", since=done)


def _reason(task: Task, facts: Facts) -> str:
    """From the event, else the run, the error or the last comment."""
    if reason := reason_in(facts.entry):
        return reason
    run = facts.history.last_run or Run()
    comment = facts.comment.body.removeprefix("BLOCKED: ") if facts.comment else None
    found = (run.summary, run.error, task.last_failure_error, comment)
    return next((each.strip() for each in found if each and each.strip()), "")


def _in_brief(error: str) -> str:
    """A card has no room for the pid of a worker that is gone."""
    brief = re.sub(r"^pid \d+ ", "", gist(error))
    return re.sub(r"^exited with code", "exit code", re.sub(r"^not alive", "worker gone", brief))


def _blocked(task: Task, facts: Facts, moment: Moment) -> Why:
    entry, since, reason = facts.entry, _since(task, facts), _reason(task, facts)
    age = times.span(moment.now - since)
    told = f": {reason}" if reason else "; no reason was recorded."
    spent = task.consecutive_failures >= dispatch_rules.breaker_limit(task, moment.rules)
    if entry.kind == "gave_up" or (entry.kind != "blocked" and spent):
        failures = text.count(task.consecutive_failures or 1, "failure")
        cause, short = "gave_up", f"gave up: {_in_brief(reason)}" if reason else "gave up"
        sentence, remedy = (
            f"Given up {age} ago after {failures}{told}",
            Remedy("unblock", "Try again"),
        )
    elif entry.kind == "created" or reason == "initial_status":
        cause, short, reason = "created_blocked", "created as blocked", ""
        sentence, remedy = f"Created as blocked {age} ago.", ANSWER
        if facts.comment:
            reason = facts.comment.body
            short, sentence = gist(reason), f"Created as blocked {age} ago: {reason}"
    else:
        cause, state = _BLOCKS.get(task.block_kind or "", ("needs_input", "Needs your input"))
        short, sentence, remedy = (
            gist(reason) or "no reason recorded",
            f"{state} for {age}{told}",
            ANSWER,
        )
    notes: tuple[str, ...] = ()
    if not dispatch_rules.stays_blocked(task, facts.parked, moment.rules):
        when = "once its parents have finished" if facts.history.open_parents else "unasked"
        sweep = f"No event parks it, so Hermes's next sweep will make it ready {when}."
        sentence, notes = (sentence, (sweep,)) if reason else (f"{sentence} {sweep}", ())
    gave_up = cause == "gave_up"
    asked = () if gave_up or not reason else (reason,)
    return Why(
        cause,
        short,
        sentence,
        "alert" if gave_up else "ask",
        remedy,
        tuple(dict.fromkeys((*asked, *facts.questions))),
        needs_person=True,
        since=since,
        notes=notes,
        episode=entry.id,
    )


def _block_loop(task: Task, facts: Facts, moment: Moment) -> Why:
    reason, since = _reason(task, facts), _since(task, facts)
    notes: tuple[str, ...] = ()
    if moment.rules.auto_decompose and moment.scene and moment.scene.thresholds.triage_model:
        notes = ("A Hermes gateway has a model rewrite or split what is in triage; answer first.",)
    return Why(
        "block_loop",
        gist(reason) or "blocked again",
        f"Blocked {task.block_recurrences} times, so the loop breaker sent it to triage "
        f"{times.relative(since, moment.now)}"
        + (f": {reason}" if reason else "; no reason was recorded."),
        "ask",
        ANSWER,
        tuple(dict.fromkeys(filter(None, (reason, *facts.questions)))),
        needs_person=True,
        since=since,
        notes=notes,
        episode=facts.entry.id,
    )


def _triage(task: Task, moment: Moment) -> Why:
    scene, specify = moment.scene, Remedy("specify", "Specify it")
    if scene and not scene.thresholds.triage_model:
        sentence = (
            "It needs a spec, and Hermes's config names no model to write one: set a main model "
            f"or {scene.thresholds.triage_slot}, or write the spec and move it to todo."
        )
        return Why(
            "triage", "needs a spec, no model", sentence, "calm", specify, since=task.created_at
        )
    if moment.dispatching and moment.rules.auto_decompose:
        short, sentence = "to be decomposed", f"Hermes has a model plan it {moment.next_tick}."
    else:
        short, sentence = "needs a spec", "It stays until it is specified, decomposed or moved."
    return Why("triage", short, sentence, "calm", specify, since=task.created_at)


def _scheduled(facts: Facts) -> Why:
    reason = reason_in(facts.entry)
    return Why(
        "scheduled",
        gist(reason) or "parked until unblocked",
        "Parked with no timer, until someone unblocks it" + (f": {reason}" if reason else "."),
        remedy=Remedy("unblock", "Unblock it"),
        since=facts.entry.created_at or None,
    )


def _review(task: Task, facts: Facts, moment: Moment) -> Why:
    queued = why_queued(task, facts, moment)
    since = _since(task, facts)
    summary = str(facts.entry.data.get("summary") or "").strip()
    reviewer_comes = moment.dispatching and (
        queued.cause in ("starting", "queued", *dispatch_rules.SLOT_HOLDS) or queued.ends_at
    )
    approve = Remedy("approve", "Approve it")
    if reviewer_comes:
        sentence = f"In review. {queued.sentence}"
        return queued._replace(sentence=sentence, since=since, remedy=approve)
    return Why(
        "review",
        f"review: {gist(summary)}" if summary else "waits for review",
        f"In review for {times.span(moment.now - since)}" + (f": {summary}" if summary else "."),
        "ask",
        approve,
        (summary,) if summary else (),
        needs_person=True,
        since=since,
        notes=() if queued.cause == "queued" else (f"No reviewer starts. {queued.sentence}",),
        episode=facts.entry.id,
    )


def _todo(facts: Facts, moment: Moment) -> Why:
    if facts.blocker:
        return _waits(facts.history.open_parents, facts.blocker)
    if facts.entry.kind == "dependency_wait" and facts.entry.data.get("kind") == "dependency":
        return Why(
            "respawn_loop",
            "waits on nothing: will loop",
            "Its worker stopped for a dependency, but it has no open parent, so every tick starts "
            f"it again. Link a parent or park it. The worker said: {reason_in(facts.entry)}",
            "warn",
            PARK,
            since=facts.entry.created_at,
        )
    return Why(
        "promotable",
        "ready at the next sweep",
        f"No parent holds it, so it becomes ready {moment.next_tick}.",
        remedy=DISPATCH if moment.no_dispatcher else Remedy("promote", "Make it ready now"),
    )


def _waits(parents: int, blocker: Blocker) -> Why:
    named = f"{blocker.id} “{gist(blocker.title)}”"
    waits = f"Waits on {text.count(parents, 'parent')}"
    if parents == 1 and blocker.distance == 1:
        lead = f"Waits on {named}"
    elif blocker.distance == 1:
        lead = f"{waits}, first on {named}"
    else:
        lead = f"{waits}; the first blocker, {blocker.distance:,} steps up, is {named}"
    why = Why(
        "waits_on_parent",
        f"waits on {parents:,}",
        f"{lead}, which is {as_state(blocker.status)}.",
        remedy=Remedy("jump", f"Go to {blocker.id}", blocker.id),
        blocker=blocker.id,
    )
    if blocker.circular:
        sentence = f"Its dependencies form a circle through {named}, so none starts; unlink one."
        return why._replace(
            cause="cycle", short="waits in a circle", sentence=sentence, tone="alert"
        )
    if blocker.status not in STATUSES:
        return why._replace(
            cause="parent_unknown_status",
            short=f"parent is {gist(blocker.status)}",
            sentence=f"{lead}, whose status “{blocker.status}” Hermes does not count as done.",
            tone="warn",
        )
    if blocker.status in _MOVING:
        return why
    return why._replace(short=f"behind {gist(blocker.title) or blocker.id}")


def _with_retries(task: Task, why: Why, facts: Facts) -> Why:
    """Adds how the earlier runs ended. Many in an hour outrank a cause that looks harmless."""
    run = facts.history.last_run or Run()
    said = gist(run.error or run.summary or task.last_failure_error)
    last = f"the last ended as {run.outcome}" + (f": {said}" if said else ".")
    if facts.retries >= RETRY_LIMIT:
        loop = f"It was started {facts.retries} times in the last hour with no result; {last}"
        if why.tone in ("calm", "active"):
            short = f"restarted {facts.retries} times in 1h"
            return why._replace(
                cause="respawn_loop", short=short, sentence=loop, tone="warn", remedy=PARK,
                notes=(why.sentence,),
            )  # fmt: skip
        return why._replace(notes=(loop,))
    if task.consecutive_failures > 0 and run.outcome:
        failures = text.count(task.consecutive_failures, "failure")
        return why._replace(notes=(f"It has had {failures} in a row; {last}",))
    return why
