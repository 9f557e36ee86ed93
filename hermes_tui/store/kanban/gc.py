"""Deletes what finished tasks no longer need: scratch folders, old events and old logs."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import FINISHED
from hermes_tui.store.kanban import reads, scratch
from hermes_tui.store.kanban.board import Board

_DAY = 86400
_EVENTS_A_COMMIT = 20_000
_LOG = re.compile(r"(.+)\.log(\.\d+)?")


class Collected(NamedTuple):
    workspaces: int
    events: int
    logs: int


def collect(board: Board, *, event_days: int = 30, log_days: int = 30) -> Collected:
    if min(event_days, log_days) < 0:
        raise Refused("Days to keep cannot be negative.")
    now = board.now()
    # First, because only this step asks whether the board may be written.
    events = _old_events(board, max(0, now - event_days * _DAY))
    return Collected(_archived_scratch(board), events, _old_logs(board, now - log_days * _DAY))


def _old_events(board: Board, before: int) -> int:
    """In many commits, so that no worker waits long for the lock."""
    removed = cursor = 0
    while True:
        with board.writing():
            last = board.value(
                "SELECT max(id) FROM (SELECT id FROM task_events WHERE id > ? ORDER BY id LIMIT ?)",
                (cursor, _EVENTS_A_COMMIT),
            )
            if last is None:
                return removed
            removed += board.execute(
                "DELETE FROM task_events WHERE id > ? AND id <= ? AND created_at < ? AND "
                "(SELECT status FROM tasks WHERE tasks.id = task_id) IN ('done', 'archived')",
                (cursor, last, before),
            ).rowcount
        cursor = last


def _archived_scratch(board: Board) -> int:
    root = board.paths.workspaces
    owners = (
        task._replace(workspace_path=task.workspace_path or str(root / task.id))
        for task in reads.tasks(board, _names(root)).values()
        if task.status == "archived"
    )
    folders = scratch.removable_among(board, owners)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    return sum(not folder.exists() for folder in folders)


def _old_logs(board: Board, before: int) -> int:
    """An open task keeps its log, which may be all that says why it failed."""
    owners = {name: log[1] for name in _names(board.paths.logs) if (log := _LOG.fullmatch(name))}
    tasks = reads.tasks(board, owners.values())
    removed = 0
    for name, task_id in owners.items():
        path = board.paths.logs / name
        with suppress(OSError):
            is_open = task_id in tasks and tasks[task_id].status not in FINISHED
            if not is_open and path.stat().st_mtime < before:
                path.unlink()
                removed += 1
    return removed


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []
