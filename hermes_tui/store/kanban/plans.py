"""Applies a plan to a triage task in one transaction, with the rows that Hermes writes for it."""

from collections.abc import KeysView
from pathlib import PurePath
from typing import NamedTuple

from hermes_tui.model import text
from hermes_tui.model.errors import Conflict, Refused
from hermes_tui.model.new_task import NewTask
from hermes_tui.model.plan import Plan, checked
from hermes_tui.model.task import Comment, Seen, Task
from hermes_tui.model.transitions import listed
from hermes_tui.store.config import read_config
from hermes_tui.store.kanban import creation, links, promotion, reads, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Change, Moved, changing

_MOST_COMMENTS = 10


class Subject(NamedTuple):
    """The task as a plan was made for it."""

    task: Task
    seen: Seen
    comments: list[Comment]


class Applied(NamedTuple):
    moved: Moved
    child_ids: list[str]


def read_subject(board: Board, task_id: str) -> Subject:
    """Refuses a task that is not in triage."""
    with board.reading():
        task = reads.task(board, task_id)
        if task.status != "triage":
            raise Refused(
                f"{task.id} is {task.status}; only a task in triage can be planned by a model."
            )
        comments = reads.comments(board, task_id, _MOST_COMMENTS)
        return Subject(task, reads.seen(board, task), comments)


def apply_plan(board: Board, subject: Subject, plan: Plan, author: str | None = None) -> Applied:
    """Writes nothing unless the task still is as `subject` has it."""
    plan = checked(plan)
    author = (author or "").strip() or board.home.author
    promote = read_config(board.home).flag("kanban.auto_promote_children", True)
    child_ids: list[str] = []
    with changing(board, subject.task.id, "edit", subject.seen) as change:
        if change.task.body != subject.task.body:
            raise Conflict(f"{change.task.id} now has another body.")
        fields = _rewrite(change, plan, author)
        if plan.subtasks:
            if fields - {"assignee"}:
                change.event("edited")
            child_ids = _fan_out(change, plan, author)
            started = promotion.promote_free(board, child_ids) if promote else []
            made = text.count(len(child_ids), "subtask")
            change.notes.append(f"It waits on {made}, {len(started):,} of them ready.")
        else:
            _specify(change, list(fields), author)
    return Applied(change.moved, child_ids)


def _rewrite(change: Change, plan: Plan, author: str) -> KeysView[str]:
    """Take the task to todo with the plan's values, and name those that differ."""
    task = change.task
    changed = {
        name: value or None
        for name in ("title", "body", "assignee")
        if (value := getattr(plan, name)) is not None and value != (getattr(task, name) or "")
    }
    if "body" in changed and (task.body or "").strip() not in (plan.body or ""):
        # Nothing else on the board would still hold what the person wrote.
        earlier = f"The request as first written: {task.title}\n\n{task.body}"
        writes.insert_comment(change.board, task.id, author, earlier)
    change.set(status="todo", **changed)
    return changed.keys()


def _specify(change: Change, fields: list[str], author: str) -> None:
    if fields:
        note = f"Specified — updated {', '.join(fields)} and promoted to todo."
        writes.insert_comment(change.board, change.task.id, author, note)
    change.event("specified", {"changed_fields": fields} if fields else None)
    change.go_on_if_free()
    if waits := change.situation.open_parents:
        change.notes.append(f"Waits on {listed(waits)}.")


def _fan_out(change: Change, plan: Plan, author: str) -> list[str]:
    board, root = change.board, change.task
    ids = []
    for subtask in plan.subtasks:
        ids.append(creation.new_task_id(board))
        new = NewTask(
            subtask.title,
            subtask.body,
            subtask.assignee,
            created_by=author,
            tenant=root.tenant,
            workspace_kind=root.workspace_kind,
            workspace_path=_workspace_to_inherit(root),
        )
        creation.insert_task(board, ids[-1], new, "todo")
        writes.append_event(board, ids[-1], "created", {"by": author, "from_decompose_of": root.id})
    for child_id, subtask in zip(ids, plan.subtasks, strict=True):
        # The subtasks do the root's work, so the first of them wait for what it waits for.
        for parent_id in [ids[at] for at in subtask.parents] or change.situation.open_parents:
            links.add_link(board, parent_id, child_id)
            writes.append_event(board, child_id, "linked", {"parent": parent_id, "child": child_id})
    for child_id in ids:
        links.add_link(board, child_id, root.id)
    note = f"Decomposed into {', '.join(ids)}. Root will wake when all children complete."
    writes.insert_comment(board, root.id, author, note)
    assignee = root.assignee if plan.assignee is None else plan.assignee or None
    change.event("decomposed", {"child_ids": ids, "root_assignee": assignee})
    return ids


def _workspace_to_inherit(root: Task) -> str | None:
    """Not a folder that was made for the root alone: parallel workers would share it."""
    path = PurePath(root.workspace_path or "")
    if root.workspace_kind == "worktree" and path.parts[-2:] == (".worktrees", root.id):
        return str(path.parents[1])
    return None if root.workspace_kind == "scratch" else root.workspace_path
