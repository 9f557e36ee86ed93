"""Makes the folder that a task's worker runs in: scratch, a given folder, or a git worktree."""

import os
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import Task
from hermes_tui.store import files
from hermes_tui.store.home import BoardPaths
from hermes_tui.store.kanban import boards

_GIT_WAIT = 120


class Workspace(NamedTuple):
    path: Path
    branch: str | None = None


def prepare(paths: BoardPaths, task: Task) -> Workspace:
    """Create the workspace unless it is there. Git can be slow: hold no transaction meanwhile."""
    given = task.workspace_path
    if task.workspace_kind == "worktree":
        return _worktree(paths, task)
    if task.workspace_kind not in ("scratch", "dir"):
        raise Refused(f"{task.id} has a workspace of the unknown kind {task.workspace_kind!r}.")
    if not given and task.workspace_kind == "dir":
        raise Refused(f"{task.id} has a dir workspace with no path; create it with dir:PATH.")
    folder = _absolute(task, given) if given else paths.workspaces / _own_name(task)
    try:
        files.make_folder(folder)
    except OSError as error:
        raise Refused(f"Cannot make the workspace {folder}: {error.strerror}.") from None
    return Workspace(folder)


def _worktree(paths: BoardPaths, task: Task) -> Workspace:
    """A path that is a repository gets `.worktrees/<id>`; any other is the worktree itself."""
    given = task.workspace_path or boards.settings(paths)["default_workdir"]
    if not given:
        raise Refused(f"{task.id} names no repository; set the board's default workdir.")
    wanted = Path(os.path.realpath(_absolute(task, str(given))))
    nearest = next(folder for folder in (wanted, *wanted.parents) if folder.is_dir())
    found = _git(nearest, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    top, own_data, shared_data = ((nearest / line).resolve() for line in found.splitlines())
    branch = (task.branch_name or "").strip() or f"wt/{task.id}"
    if task.workspace_path and wanted == top and own_data != shared_data:
        return Workspace(wanted, _git(wanted, "branch", "--show-current") or branch)
    if wanted == top or not task.workspace_path:
        wanted = top / ".worktrees" / _own_name(task)
    if branch.startswith("-"):
        raise Refused(f"{branch!r} cannot be the name of a branch.")
    if not (wanted / ".git").exists():
        exists = _git(top, "for-each-ref", "--format=%(refname)", f"refs/heads/{branch}")
        start = (str(wanted), branch) if exists else ("-b", branch, str(wanted), "HEAD")
        _git(top, "worktree", "add", *start)
    return Workspace(wanted, branch)


def _git(folder: Path, *words: str) -> str:
    import subprocess

    try:
        done = subprocess.run(
            ["git", "-C", folder, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=_GIT_WAIT,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Refused(f"Cannot run git for a worktree in {folder}: {error}.") from None
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise Refused(f"Cannot make a worktree in {folder}: {reason}")
    return done.stdout.strip()


def _absolute(task: Task, path: str) -> Path:
    folder = Path(os.path.expanduser(path))
    if not folder.is_absolute() or "\0" in path:
        raise Refused(f"The workspace of {task.id}, {path!r}, must be an absolute path.")
    return folder


def _own_name(task: Task) -> str:
    if task.id in ("", ".", "..") or "/" in task.id or "\0" in task.id:
        raise Refused(f"The id {task.id!r} cannot name a workspace.")
    return task.id
