"""Scratch workspaces at the end of a task: keep the files it names, then remove the folder."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hermes_tui.model.errors import Failure
from hermes_tui.model.task import FINISHED, Task
from hermes_tui.store.kanban import reads, stopping
from hermes_tui.store.kanban.board import Board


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
    for path in {task.workspace_path, *(row[0] for row in paths)}:
        if path:
            board.after_commit(partial(_remove, board, os.path.basename(str(path).rstrip("/"))))


def _remove(board: Board, owner_id: str) -> None:
    with suppress(Failure, OSError):  # the task is done either way, and `gc` gets the rest
        owner = reads.find(board, owner_id, brief=True)
        if owner and (folder := removable(board, owner)):
            import shutil

            shutil.rmtree(folder, ignore_errors=True)


def removable(board: Board, owner: Task) -> Path | None:
    """The folder that was made for `owner`, if it has finished and nothing open needs it."""
    folder = _scratch_folder(board, owner)
    made_for_it = folder == Path(os.path.realpath(board.paths.workspaces)) / owner.id
    if not (folder and made_for_it and os.path.isdir(folder)):
        return None
    if owner.status not in FINISHED or stopping.find_worker(board, owner):
        return None
    needed = board.value(
        """SELECT 1 FROM task_links l CROSS JOIN tasks c ON c.id = l.child_id
        WHERE l.parent_id = :id AND c.status NOT IN ('done', 'archived')
        UNION ALL
        SELECT 1 FROM tasks t
        WHERE t.rowid IN (SELECT rowid FROM tasks WHERE status NOT IN ('done', 'archived'))
        AND (instr(t.workspace_path, :id) OR EXISTS (
            SELECT 1 FROM task_links l CROSS JOIN tasks p ON p.id = l.parent_id
            WHERE l.child_id = t.id AND instr(p.workspace_path, :id)))
        LIMIT 1""",
        {"id": owner.id},
    )
    return None if needed else folder


def _scratch_folder(board: Board, task: Task) -> Path | None:
    """The task's workspace, if it is scratch and lies inside this board's workspaces."""
    path = task.workspace_path
    # Hermes 0.13 has nowhere to keep a worker's files, and so leaves them where they are.
    keeps_files = "task_attachments" in board.columns
    if task.workspace_kind != "scratch" or not path or "\0" in path or not keeps_files:
        return None
    folder = Path(os.path.realpath(os.path.expanduser(path)))
    return folder if Path(os.path.realpath(board.paths.workspaces)) in folder.parents else None
