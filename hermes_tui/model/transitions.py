"""Which action applies to which task, and where the task lands. The store and the screen agree
because both ask here."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hermes_tui.model.task import FINISHED, STATUSES, Task

Action = Literal[
    "approve", "archive", "assign", "block", "claim", "clear_error", "comment", "complete",
    "delete", "edit", "edit_result", "heartbeat", "link", "move", "promote", "reclaim",
    "reopen_review", "reprioritise", "request_changes", "request_review", "schedule", "unblock",
    "unlink",
]  # fmt: skip

LOOP_LIMIT = 2
"""Like blocks in a row at which the loop breaker sends a task to triage."""
ANSWER_PREFIX = "UNBLOCK: "
ASKING_EVENTS = ("blocked", "block_loop_detected")


class Features(NamedTuple):
    """What the Hermes that keeps a board understands. The defaults are 0.19's."""

    version: str = "0.19"
    scheduling: bool = True
    """The statuses scheduled and review exist."""
    attachments: bool = True
    loop_breaker: bool = True
    newer: bool = False
    """The rules of the releases after 0.19 apply."""
    review_requests: bool = False
    review_verdicts: bool = True


class Situation(NamedTuple):
    """What a rule needs to know besides the task's own row."""

    features: Features = Features()
    open_parents: Sequence[str] = ()
    in_review: bool = False
    """The task waits for a reviewer, or a reviewer's run is open."""
    resumes: str = "ready"
    """Where the task goes once nothing holds it: ready, or review."""


PLAIN = Situation()

_FROM: dict[Action, tuple[str, tuple[str, ...]]] = {
    "approve": ("be approved", ("review",)),
    "block": ("be blocked", ("ready", "running")),
    "claim": ("be claimed", ("ready", "review")),
    "complete": ("be completed", ("ready", "running", "blocked")),
    "edit_result": ("have its result edited", ("done",)),
    "heartbeat": ("send a heartbeat", ("running",)),
    "promote": ("be promoted", ("todo", "blocked")),
    "reclaim": ("be reclaimed", ("running",)),
    "reopen_review": ("be taken out of review", ("review",)),
    "request_changes": ("be sent back for changes", ("review",)),
    "request_review": ("be sent to review", ("ready", "running")),
    "schedule": ("be scheduled", ("todo", "ready", "running", "blocked")),
    "unblock": ("be unblocked", ("blocked", "scheduled")),
}
_DRAGS: dict[str, Action] = {
    "done": "complete",
    "blocked": "block",
    "scheduled": "schedule",
    "archived": "archive",
    "review": "request_review",
}


def refusal(action: Action, task: Task, situation: Situation = PLAIN) -> str | None:
    """Why `action` does not apply to `task`, or None if it does."""
    return (
        _version_refusal(action, task, situation.features)
        or _status_refusal(action, task, situation)
        or _particular_refusal(action, task, situation)
    )


def move_refusal(task: Task, status: str, situation: Situation = PLAIN) -> str | None:
    """Why `task` cannot be dragged to `status`, or None if it can."""
    if status not in STATUSES:
        return f"{status!r} is not a status; choose one of {', '.join(STATUSES)}."
    if status == task.status:
        return f"{task.id} is already {as_state(status)}."
    if status == "running":
        return "A task runs when a worker claims it; move it to ready instead."
    action = move_action(task, status)
    if reason := refusal(action, task, situation):
        return reason
    if action == "move" and status == "ready" and situation.open_parents:
        return _parents_first(task, situation)
    if status == "todo" and task.status in ("ready", "running") and not situation.open_parents:
        return (
            f"{task.id} waits on no parent, so a dispatcher would take it out of todo at once; "
            "schedule or block it to hold it."
        )
    return None


def move_action(task: Task, status: str) -> Action:
    """The action that a drag stands for; `move` when it only sets the status."""
    if status == "ready" and (task.status in ("blocked", "scheduled") or in_block_loop(task)):
        return "unblock"
    if task.status == "review" and status in ("ready", "done"):
        return "approve" if status == "done" else "reopen_review"
    return _DRAGS.get(status, "move")


def in_block_loop(task: Task) -> bool:
    """Whether the loop breaker sent the task to triage."""
    return task.status == "triage" and task.block_recurrences >= LOOP_LIMIT


class BlockLanding(NamedTuple):
    status: str
    kind: str | None
    recurrences: int


def block_lands(
    task: Task, kind: str | None, situation: Situation = PLAIN, *, repeated: bool = False
) -> BlockLanding:
    """`repeated`: a worker gives the reason of the last block again. Nothing else is a loop."""
    if kind == "dependency":
        if situation.open_parents:
            return BlockLanding("todo", kind, task.block_recurrences)
        kind = "needs_input"  # in todo it would start again on every tick
    recurrences = task.block_recurrences + 1 if repeated and kind == task.block_kind else 1
    return BlockLanding("triage" if recurrences >= LOOP_LIMIT else "blocked", kind, recurrences)


def unblock_lands(task: Task, situation: Situation = PLAIN) -> str:
    if situation.open_parents:
        return "todo"
    return "ready" if task.status == "scheduled" else situation.resumes


def gate_failed(metadata: Mapping[str, Any]) -> bool:
    """Whether a verifier's metadata gives a verdict, and one that is not a clear yes."""
    verdict = metadata.get("gate")
    passes = ("pass", "passed", "true", "ok", "approved")
    return verdict is not None and str(verdict).strip().lower() not in passes


def listed(ids: Sequence[str], most: int = 3) -> str:
    """`a, b, c and 497 more`."""
    rest = len(ids) - most
    return ", ".join(ids[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def _version_refusal(action: Action, task: Task, features: Features) -> str | None:
    board = f"This board is from Hermes {features.version}"
    if action == "schedule" and not features.scheduling:
        return f"{board}, which has no scheduled status; block the task instead."
    verdict = action in ("approve", "request_changes", "reopen_review")
    if (action == "request_review" and not features.review_requests) or (
        verdict and not features.review_verdicts
    ):
        return f"{board}, which has no review flow; create a task for the reviewer instead."
    if features.newer and task.status not in STATUSES and action != "comment":
        return f"{task.id} has the status {task.status!r}, unknown here; change it in Hermes."
    return None


def _status_refusal(action: Action, task: Task, situation: Situation) -> str | None:
    if action not in _FROM:
        return None
    deed, allowed = _FROM[action]
    if task.status in allowed:
        return None
    also = {
        "unblock": in_block_loop(task),
        "reclaim": task.claim_lock is not None,
        "approve": situation.in_review,
        "request_changes": situation.in_review,
        "complete": task.status not in STATUSES
        or (task.status == "review" and situation.features.review_verdicts),
    }
    if also.get(action):
        return None
    *others, last = map(as_state, allowed)
    choices = f"{', '.join(others)} or {last}" if others else last
    return f"{task.id} is {as_state(task.status)}; only a task that is {choices} can {deed}."


def _particular_refusal(action: Action, task: Task, situation: Situation) -> str | None:
    newer = situation.features.newer
    if action == "archive" and task.status == "archived":
        return f"{task.id} is already archived."
    if action == "assign" and task.status == "running" and task.claim_lock is not None:
        return f"{task.id} is running; reclaim it before you assign it to another profile."
    if action == "claim" and task.claim_lock is not None:
        return f"{task.id} is still claimed by {task.claim_lock}; reclaim it first."
    if action == "clear_error" and (not task.last_failure_error or task.status in FINISHED):
        return f"No error holds {task.id} back."
    if action == "link" and newer and task.status == "running":
        return f"{task.id} is running and cannot be given a parent; reclaim it first."
    handing_in = newer and action in ("complete", "approve", "request_review")
    if situation.open_parents and (handing_in or action == "promote"):
        return _parents_first(task, situation)
    if handing_in and task.goal_mode:
        return f"{task.id} is in goal mode, which needs Hermes's judge; use `hermes kanban`."
    contract = task.completion_contract
    if handing_in and action != "request_review" and contract not in (None, "local-only"):
        return f"{task.id} has the contract {contract!r}, which Hermes checks; use `hermes kanban`."
    return None


def _parents_first(task: Task, situation: Situation) -> str:
    return f"{task.id} waits on {listed(situation.open_parents)}; finish or unlink that first."


def as_state(status: str) -> str:
    return f"in {status}" if status in ("triage", "todo", "review") else status
