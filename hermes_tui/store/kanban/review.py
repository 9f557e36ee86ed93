"""The review flow of the releases after 0.19: ask for a review, then give the verdict."""

from collections.abc import Mapping
from typing import Any

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import optional, profile_name, required
from hermes_tui.model.task import Seen
from hermes_tui.store.kanban import completion, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Change, Moved, changing
from hermes_tui.store.kanban.situation import newest_event


def request_review(
    board: Board,
    task_id: str,
    summary: str | None = None,
    *,
    reviewer: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """To review, assigned to `reviewer`; by default to whoever last asked for changes."""
    summary = optional(summary)
    with changing(board, task_id, "request_review", seen, run_id) as change:
        task = change.task
        if change.worker:
            pid = change.worker.pid
            raise Refused(f"The worker of {task_id} (pid {pid}) is alive; reclaim it, or wait.")
        reviewer = profile_name(reviewer) or _named(change, "changes_requested", "reviewer")
        profile = board.value("SELECT profile FROM task_runs WHERE id = ?", (task.current_run_id,))
        implementer = profile or (None if task.assignee == reviewer else task.assignee)
        change.land("review", assignee=reviewer or task.assignee)
        run = writes.record_run(
            board, task, "review_requested", summary=summary, metadata=metadata, status="review"
        )
        payload = {
            "summary": completion.headline(summary),
            "implementer": implementer,
            "reviewer": reviewer,
        }
        change.event("review_requested", payload, run)
    return change.moved


def approve(
    board: Board,
    task_id: str,
    summary: str | None = None,
    *,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Complete a task that is in review. It needs no text."""
    with changing(board, task_id, "approve", seen, run_id) as change:
        completion.finish(change, None, optional(summary))
    return change.moved


def request_changes(
    board: Board,
    task_id: str,
    reason: str,
    *,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Back to the implementer, who reads the reason as the last run's summary."""
    reason = required(reason, "The reason for changes")
    with changing(board, task_id, "request_changes", seen, run_id) as change:
        implementer = _named(change, "review_requested", "implementer")
        if implementer is None:
            raise Refused(f"Nothing records who implemented {task_id}; reopen and assign it.")
        status = _hand_back(change, implementer)
        run = writes.record_run(board, change.task, "changes_requested", summary=reason)
        payload = {
            "reason": reason,
            "implementer": implementer,
            "reviewer": change.task.assignee,
            "status": status,
        }
        change.event("changes_requested", payload, run)
    return change.moved


def reopen_review(
    board: Board,
    task_id: str,
    reason: str | None = None,
    *,
    author: str | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Take a task out of review without a verdict, back to its implementer."""
    reason = optional(reason)
    with changing(board, task_id, "reopen_review", seen) as change:
        if reason:
            change.comment(reason, author)
        implementer = _named(change, "review_requested", "implementer")
        status = _hand_back(change, implementer)
        run = writes.close_run(board, change.task, "reclaimed")
        change.event("review_reopened", {"status": status, "implementer": implementer}, run)
    return change.moved


def _hand_back(change: Change, implementer: str | None) -> str:
    status = "todo" if change.situation.open_parents else "ready"
    change.land(status, assignee=implementer or change.task.assignee)
    return status


def _named(change: Change, kind: str, role: str) -> str | None:
    """The profile that the newest event of a kind gives a role."""
    event = newest_event(change.board, change.task.id, kind)
    name = event.data.get(role) if event else None
    return profile_name(name) if isinstance(name, str) else None
