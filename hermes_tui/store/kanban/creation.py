"""Creates tasks."""

import json
import os
import re
from typing import Any

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import NewTask, checked
from hermes_tui.model.task import FINISHED, Task
from hermes_tui.model.transitions import listed
from hermes_tui.store.database import Database
from hermes_tui.store.kanban import boards, links, reads, versions, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Moved

_NOT_COLUMNS = ("parents", "triage", "blocked")


def create(board: Board, new: NewTask) -> Moved:
    """`previous_status` is empty, unless the idempotency key found a task that was there."""
    new = checked(new)
    with board.writing():
        if twin := find_by_key(board, new.idempotency_key):
            return Moved(twin, twin.status, [f"{twin.id} already has that idempotency key."])
        parents = reads.tasks(board, new.parents) if new.parents else {}
        if unknown := [name for name in new.parents if name not in parents]:
            raise Refused(f"There is no task {listed(unknown)} on the board {board.paths.slug}.")
        waits = [name for name in new.parents if parents[name].status not in FINISHED]
        status = (
            "blocked" if new.blocked else "triage" if new.triage else "todo" if waits else "ready"
        )
        task_id = new_task_id(board)
        new = _placed(board, new._replace(created_by=new.created_by or board.home.author), task_id)
        newer = versions.is_newer(board)
        if newer and new.tenant is None:
            tenants = (parents[name].tenant for name in new.parents)
            new = new._replace(tenant=next(filter(None, tenants), None))
        insert_task(board, task_id, new, status)
        payload = {
            "assignee": new.assignee,
            "status": status,
            "parents": new.parents,
            "tenant": new.tenant,
            "branch_name": new.branch_name,
            "skills": new.skills or None,
            "goal_mode": bool(new.goal_mode) or None,
        }
        writes.append_event(board, task_id, "created", payload)
        if status == "blocked":  # without this event, Hermes's next sweep would make it ready
            payload = {"reason": "initial_status", "status": status, "actor": new.created_by}
            writes.append_event(board, task_id, "blocked", payload)
        if newer:
            if status == "todo":
                payload = {"reason": "parent_not_done", "parent": waits[0]}
                writes.append_event(board, task_id, "dependency_wait", payload)
            for parent_id in new.parents:
                links.inherit_subscriptions(board, parent_id, task_id)
        notes = [f"Waits on {listed(waits)}."] if status == "todo" else []
        return Moved(reads.task(board, task_id), "", notes)


def find_by_key(board: Board, key: str | None) -> Task | None:
    """The unarchived task that was created with this idempotency key."""
    clause = "WHERE t.idempotency_key = ? AND t.status != 'archived' ORDER BY t.created_at DESC"
    found = board.select(Task, f"{clause} LIMIT 1", (key,)) if key else []
    return found[0] if found else None


def new_task_id(board: Board) -> str:
    while True:
        task_id = f"t_{os.urandom(4).hex()}"
        if not board.value("SELECT 1 FROM tasks WHERE id = ?", (task_id,)):
            return task_id


def insert_task(board: Board, task_id: str, new: NewTask, status: str) -> None:
    """The row and its links, with no event. `new` has been through `checked`."""
    row: dict[str, Any] = {k: v for k, v in new._asdict().items() if k not in _NOT_COLUMNS}
    versions.require_columns(board, row)
    row.update(
        id=task_id,
        status=status,
        created_at=board.now(),
        workspace_kind=new.workspace_kind or "scratch",
        skills=None if new.skills is None else json.dumps(new.skills),
        completion_contract="local-only",
    )
    writes.insert(board, "tasks", row)
    for parent_id in new.parents:
        links.add_link(board, parent_id, task_id)


def _placed(board: Board, new: NewTask, task_id: str) -> NewTask:
    """With the workspace that its project or its board gives it."""
    if new.project_id:
        new = _in_project(board, new, task_id)
    wants_folder = new.workspace_kind in ("dir", "worktree") and new.workspace_path is None
    may_inherit = (
        versions.is_newer(board) and new.workspace_kind != "scratch" and not new.project_id
    )
    if not (wants_folder or may_inherit):
        return new
    settings = boards.settings(board.paths)
    if may_inherit and settings.get("project_id"):
        raise Refused(
            f"The board {board.paths.slug} belongs to a project, whose workspaces Hermes sets up; "
            "create the task with Hermes, or ask for a scratch workspace."
        )
    folder = settings.get("default_workdir")
    return new._replace(workspace_path=str(folder)) if wants_folder and folder else new


def _in_project(board: Board, new: NewTask, task_id: str) -> NewTask:
    path = board.home.profile_dir() / "projects.db"
    found = []
    if path.exists():
        with Database(path) as projects:
            found = projects.rows(
                "SELECT id, slug, primary_path FROM projects "
                "WHERE id = :name OR slug = lower(:name) ORDER BY id = :name DESC",
                {"name": new.project_id},
            )
    if not found:
        raise Refused(f"There is no project {new.project_id!r}; see `hermes project list`.")
    project_id, slug, repository = found[0]
    new = new._replace(project_id=project_id)
    if repository and new.workspace_kind in (None, "scratch"):
        new = new._replace(workspace_kind="worktree")
    if new.workspace_kind != "worktree":
        return new
    words = re.sub(r"[^a-z0-9._-]+", "-", new.title.lower()).strip("-")[:40].strip("-")
    folder = os.path.join(repository, ".worktrees", task_id) if repository else None
    return new._replace(
        workspace_path=new.workspace_path or folder,
        branch_name=new.branch_name or f"{slug}/{task_id}-{words}".rstrip("-"),
    )
