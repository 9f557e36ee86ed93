"""Holding a task and letting it go: block, schedule, unblock, promote and clear an error."""

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import optional
from hermes_tui.model.task import BLOCK_KINDS, Seen
from hermes_tui.model.transitions import (
    ANSWER_PREFIX,
    ASKING_EVENTS,
    LOOP_LIMIT,
    block_lands,
    listed,
    unblock_lands,
)
from hermes_tui.store.kanban import links, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Moved, changing, require_unchanged
from hermes_tui.store.kanban.situation import newest_event, open_parents


def block(
    board: Board,
    task_id: str,
    reason: str | None = None,
    *,
    kind: str | None = None,
    author: str | None = None,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """To blocked; to todo for a dependency; to triage when a worker only repeats itself."""
    if kind not in (None, *BLOCK_KINDS):
        raise Refused(f"{kind!r} is not a kind of block; choose one of {', '.join(BLOCK_KINDS)}.")
    reason = optional(reason)
    with changing(board, task_id, "block", seen, run_id) as change:
        repeated = run_id is not None and _asked_last(board, task_id, reason)
        landing = block_lands(change.task, kind, change.situation, repeated=repeated)
        if reason:
            change.comment(f"BLOCKED: {reason}", author)
        change.land(landing.status, block_kind=landing.kind, block_recurrences=landing.recurrences)
        run = writes.record_run(board, change.task, "blocked", summary=reason)
        event = "blocked"
        payload = {"reason": reason, "kind": landing.kind, "recurrences": landing.recurrences}
        if landing.status == "todo":
            event = "dependency_wait"
            del payload["recurrences"]
        elif landing.status == "triage":
            event = "block_loop_detected"
            payload["limit"] = LOOP_LIMIT
            change.notes.append("Blocked again for the same reason, so it is in triage.")
        payload["source_status"] = "review" if change.situation.in_review else "ready"
        change.event(event, payload, run)
        if landing.kind != kind:
            change.notes.append("It has no open parent to wait on, so it waits for a person.")
    return change.moved


def _asked_last(board: Board, task_id: str, reason: str | None) -> bool:
    """Whether the last block gave these words, whatever their case and spacing."""
    last = newest_event(board, task_id, *ASKING_EVENTS)
    if last is None:
        return False
    before = str(last.data.get("reason") or "")
    return before.casefold().split() == (reason or "").casefold().split()


def schedule(
    board: Board,
    task_id: str,
    reason: str | None = None,
    *,
    author: str | None = None,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Park a task until it is unblocked. No timer is involved."""
    reason = optional(reason)
    with changing(board, task_id, "schedule", seen, run_id) as change:
        if reason:
            change.comment(f"SCHEDULED: {reason}", author)
        change.land("scheduled")
        run = writes.record_run(board, change.task, "scheduled", summary=reason)
        change.event("scheduled", {"reason": reason}, run)
    return change.moved


def unblock(
    board: Board,
    task_id: str,
    answer: str | None = None,
    *,
    author: str | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Store the answer and resume a task: blocked, scheduled, or in the loop breaker's triage."""
    answer = optional(answer)
    with changing(board, task_id, "unblock", seen) as change:
        task, situation = change.task, change.situation
        if answer:
            change.comment(ANSWER_PREFIX + answer, author)
        writes.close_run(board, task, "reclaimed", summary="The run was still open at an unblock.")
        if task.status == "triage" and situation.features.newer:
            # The way out of triage that newer Hermes knows, which keeps an interrupted review.
            change.land("todo")
            change.event("specified")
            change.go_on_if_free()
        else:
            status = unblock_lands(task, situation)
            resumes = unblock_lands(task, situation._replace(open_parents=()))
            change.land(status, **writes.NO_FAILURES)
            payload = {"status": status, "resume_status": resumes}
            change.event("unblocked", None if status == "ready" else payload)
    return change.moved


def promote(
    board: Board,
    task_id: str,
    reason: str | None = None,
    *,
    force: bool = False,
    author: str | None = None,
    seen: Seen | None = None,
) -> Moved:
    """To ready. `force` unlinks the open parents, since any claim would otherwise undo it."""
    with board.writing():
        require_unchanged(board, task_id, seen)
        dropped = open_parents(board, task_id) if force else []
        for parent_id in dropped:
            links.remove_link(board, parent_id, task_id)
        with changing(board, task_id, "promote", None) as change:
            writes.close_run(board, change.task, "reclaimed")
            change.land("ready")
            actor = author or board.home.author
            payload = {"actor": actor, "reason": optional(reason), "forced": force}
            change.event("promoted_manual", payload)
            if dropped:
                change.notes.append(f"It no longer waits on {listed(dropped)}.")
    return change.moved


def clear_error(board: Board, task_id: str, *, seen: Seen | None = None) -> Moved:
    """Forget the last error: Hermes holds a ready task if that reads like an auth failure."""
    with changing(board, task_id, "clear_error", seen) as change:
        change.set(last_failure_error=None)
        change.event("edited", {"fields": ["last_failure_error"]})
    return change.moved
