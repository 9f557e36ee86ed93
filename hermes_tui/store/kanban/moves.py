"""Moves a task to a column, as a drag does; archives it; deletes it."""

from collections.abc import Callable
from functools import partial

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import FINISHED, Seen
from hermes_tui.model.transitions import Action, listed, move_action, move_refusal
from hermes_tui.store.kanban import (
    attachments,
    blocking,
    completion,
    links,
    promotion,
    reads,
    review,
    writes,
)
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Change, Moved, changing, require_unchanged
from hermes_tui.store.kanban.situation import situation

_TABLES_OF_A_TASK = (
    "task_comments", "task_events", "task_runs", "task_attachments", "kanban_notify_subs",
)  # fmt: skip


def move(board: Board, task_id: str, status: str, *, seen: Seen | None = None) -> Moved:
    """Do the action that leads to `status`, or set it directly where no action does."""
    actions: dict[Action, Callable[[Board, str], Moved]] = {
        "approve": review.approve,
        "archive": archive,
        "block": blocking.block,
        "complete": completion.complete,
        "move": partial(_set_status, status=status),
        "reopen_review": review.reopen_review,
        "request_review": review.request_review,
        "schedule": blocking.schedule,
        "unblock": blocking.unblock,
    }
    with board.writing():
        require_unchanged(board, task_id, seen)
        task = reads.task(board, task_id, brief=True)
        if reason := move_refusal(task, status, situation(board, task)):
            raise Refused(reason)
        return actions[move_action(task, status)](board, task_id)


def archive(board: Board, task_id: str, *, seen: Seen | None = None) -> Moved:
    with changing(board, task_id, "archive", seen) as change:
        change.land("archived")
        summary = "task archived with run still active"
        run = writes.close_run(board, change.task, "reclaimed", summary=summary)
        change.event("archived", None, run)
        if change.situation.features.newer:
            change.on_stopped = lambda ending: change.event(
                "archive_worker_termination", ending._asdict(), run
            )
        change.notes += promotion.freed(promotion.promote_children(board, task_id))
    return change.moved


def delete(
    board: Board, task_id: str, *, any_status: bool = False, seen: Seen | None = None
) -> Moved:
    """Remove an archived task for good, with all that hangs on it."""
    with changing(board, task_id, "delete", seen) as change:
        if change.task.status != "archived" and not any_status:
            raise Refused(f"{task_id} is not archived; archive it before you delete it.")
        change.land("archived")
        for attachment in reads.attachments(board, task_id):
            board.after_commit(partial(attachments.discard, board, attachment))
        children = promotion.child_ids(board, task_id)
        board.execute(
            "DELETE FROM task_links WHERE parent_id = :id OR child_id = :id", {"id": task_id}
        )
        for table in _TABLES_OF_A_TASK:
            if table in board.columns:
                board.execute(f"DELETE FROM {table} WHERE task_id = ?", (task_id,))
        board.execute("DELETE FROM tasks WHERE id = ?", (task_id,))
        if change.task.status not in FINISHED:
            change.notes += promotion.freed(promotion.promote_free(board, children))
    return change.moved


def _set_status(board: Board, task_id: str, status: str) -> Moved:
    with changing(board, task_id, "move", None) as change:
        change.land(status)
        summary = f"status changed to {status} (dashboard/direct)"
        run = writes.close_run(board, change.task, "reclaimed", summary=summary)
        change.event("status", {"status": status}, run)
        if change.task.status in FINISHED:
            _recall_children(change)
    return change.moved


def _recall_children(change: Change) -> None:
    """A reopened task is a parent to wait on again."""
    board, task_id = change.board, change.task.id
    if change.situation.features.newer:
        built_on_it = board.rows(
            f"{links.DESCENDANTS} SELECT id FROM below CROSS JOIN tasks USING (id) "
            "WHERE status IN ('ready', 'review', 'running', 'done')",
            (task_id,),
        )
        if built_on_it:
            names = listed([row[0] for row in built_on_it])
            raise Refused(f"Reopening {task_id} would invalidate {names}; do that in Hermes.")
    recalled = [child.id for child in reads.children(board, task_id) if child.status == "ready"]
    for child_id in recalled:
        writes.update(board, "tasks", child_id, {"status": "todo"})
        payload = {"status": "todo", "reason": "parent_reopened", "parent": task_id}
        writes.append_event(board, child_id, "status", payload)
    if recalled:
        change.notes.append(f"Put {listed(recalled)} back in todo.")
