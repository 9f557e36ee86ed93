"""Changes that leave a task's status alone: comment, assign, reprioritise, edit."""

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import bounded, profile_name, required
from hermes_tui.model.task import Seen
from hermes_tui.store.kanban import writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Moved, changing


def comment(
    board: Board, task_id: str, body: str, *, author: str | None = None, seen: Seen | None = None
) -> Moved:
    body = required(body, "A comment")
    with changing(board, task_id, "comment", seen) as change:
        change.comment(body, author)
        if change.task.status == "running":
            change.notes.append(
                "Its worker takes the comment as an instruction."
                if change.situation.features.newer
                else "Its worker sees the comment only when it next reads the task."
            )
    return change.moved


def assign(board: Board, task_id: str, profile: str | None, *, seen: Seen | None = None) -> Moved:
    """Another profile, or None for nobody. The failures of the last one are forgotten."""
    profile = profile_name(profile)
    with changing(board, task_id, "assign", seen) as change:
        if profile != change.task.assignee:
            change.set(assignee=profile, **writes.NO_FAILURES)
        change.event("assigned", {"assignee": profile, "from": change.task.assignee})
    return change.moved


def reprioritise(board: Board, task_id: str, priority: int, *, seen: Seen | None = None) -> Moved:
    with changing(board, task_id, "reprioritise", seen) as change:
        change.set(priority=priority)
        change.event("reprioritized", {"priority": priority})
    return change.moved


def edit(
    board: Board,
    task_id: str,
    *,
    title: str | None = None,
    body: str | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Replace the title, the body or both; None keeps what is there."""
    values = {} if title is None else {"title": required(title, "A title")}
    if body is not None:
        values["body"] = bounded(body) or ""
    if not values:
        raise Refused("There is nothing to change; give a title or a body.")
    with changing(board, task_id, "edit", seen) as change:
        change.set(**values)
        change.event("edited")
    return change.moved
