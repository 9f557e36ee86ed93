"""Scratch workspaces at the end of a task: keep the files it names, then remove the folder."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hermes_tui.model.errors import Failure
from hermes_tui.model.task import FINISHED, Task
from hermes_tui.store.kanban import reads, stopping
from hermes_tui.store.kanban.board import Board

_OPEN_CHILD = """
    SELECT 1 FROM task_links l CROSS JOIN tasks c ON c.id = l.child_id
    WHERE l.parent_id = {} AND c.status NOT IN ('done', 'archived') LIMIT 1"""
# No index leads to a path. But a folder is named after its owner, so only a task that was made
# later, or placed as it started, can name it.
_PATHS_IN_USE = f"""
    WITH candidates AS (
        SELECT id, status, workspace_path FROM tasks
        WHERE rowid > (SELECT min(rowid) FROM tasks WHERE id {reads.AMONG})
        UNION ALL SELECT id, status, workspace_path FROM tasks WHERE status = 'running')
    SELECT workspace_path FROM candidates t WHERE workspace_path != ? || t.id
    AND (t.status NOT IN ('done', 'archived') OR EXISTS ({_OPEN_CHILD.format("t.id")}))"""


def keep_artifacts(board: Board, task: Task, metadata: dict[str, Any], prose: str) -> None:
    """Attach the scratch files that `metadata["artifacts"]` or the prose name, and point
    `metadata` at the copies."""
    folder = _scratch_folder(board, task)
    if folder is None:
        return
    from hermes_tui.store.kanban import attachments

    declared = metadata.get("artifacts")
    if isinstance(declared, str):
        declared = [declared]
    names = list(declared) if isinstance(declared, list | tuple) else []
    pattern = re.escape(os.path.expanduser(task.workspace_path or "")) + r"""/[^\s`"'<>]+"""
    mentioned = dict.fromkeys(match.rstrip(".,;:!?)]}") for match in re.findall(pattern, prose))
    names += [name for name in mentioned if name not in names and os.path.isfile(name)]
    for index, name in enumerate(names):
        if not isinstance(name, str) or not name.strip() or "\0" in name:
            continue
        # A relative path is the worker's, whose working directory is the workspace.
        source = Path(os.path.realpath(folder / os.path.expanduser(name.strip())))
        relative = not name.strip().startswith(("/", "~"))
        if source.is_relative_to(folder) and (os.path.isfile(source) or not relative):
            kept = attachments.attach(board, task.id, source, by="kanban_complete")
            board.on_rollback(partial(attachments.discard, board, kept))
            names[index] = kept.stored_path
    if names:
        metadata["artifacts"] = names


def clean_up(board: Board, task: Task) -> None:
    """After the commit, remove the folders that `task` was the last to need: the one that it
    worked in, and its parents'."""
    paths = board.rows(
        "SELECT p.workspace_path FROM task_links l CROSS JOIN tasks p ON p.id = l.parent_id "
        "WHERE l.child_id = ?",
        (task.id,),
    )
    used = filter(None, [task.workspace_path, *(row[0] for row in paths)])
    if owner_ids := {os.path.basename(str(path).rstrip("/")) for path in used}:
        board.after_commit(partial(_remove, board, owner_ids))


def _remove(board: Board, owner_ids: set[str]) -> None:
    with suppress(Failure, OSError):  # the task is done either way, and `gc` gets the rest
        for folder in removable_among(board, reads.tasks(board, owner_ids).values()):
            import shutil

            shutil.rmtree(folder, ignore_errors=True)


def removable_among(board: Board, owners: Iterable[Task]) -> list[Path]:
    """The folders that were made for `owners`, have been finished with, and nothing open needs."""
    root = Path(os.path.realpath(board.paths.workspaces))
    folders = [
        root / owner.id
        for owner in owners
        if owner.status in FINISHED
        and _scratch_folder(board, owner) == root / owner.id
        and os.path.isdir(root / owner.id)
        and not board.value(_OPEN_CHILD.format("?"), (owner.id,))
        and not stopping.find_worker(board, owner)
    ]
    if not folders:
        return []
    # By name, so that it does not matter through which symlink a task reaches the folder.
    names = reads.among(folder.name for folder in folders)
    paths = board.rows(_PATHS_IN_USE, (names, f"{board.paths.workspaces}/"))
    in_use = {part for (path,) in paths for part in str(path).split("/")}
    return [folder for folder in folders if folder.name not in in_use]


def _scratch_folder(board: Board, task: Task) -> Path | None:
    """The task's workspace, if it is scratch and lies inside this board's workspaces."""
    path = task.workspace_path
    # Hermes 0.13 has nowhere to keep a worker's files, and so leaves them where they are.
    keeps_files = "task_attachments" in board.columns
    if task.workspace_kind != "scratch" or not path or "\0" in path or not keeps_files:
        return None
    folder = Path(os.path.realpath(os.path.expanduser(path)))
    return folder if Path(os.path.realpath(board.paths.workspaces)) in folder.parents else None
