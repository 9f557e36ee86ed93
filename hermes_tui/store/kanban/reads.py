"""The basic reads of a board: a task and what hangs on it."""

import json
from collections.abc import Iterable
from typing import Any

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import Attachment, Comment, Event, Run, Seen, Task
from hermes_tui.store.kanban.board import Board

AMONG = "IN (SELECT value FROM json_each(?))"
"""Follows a column to match any of `among(values)`, however many there are."""

UNFINISHED_ROWS = "SELECT rowid FROM tasks WHERE status NOT IN ('done', 'archived')"
"""Reads only the index of statuses, where the same test on whole rows reads every body."""

NEWEST_FIRST = "ORDER BY t.created_at DESC, t.id DESC"
"""The order of Hermes's index on a task's events and comments, so a LIMIT reads only that many."""


def among(values: Iterable[str | int]) -> str:
    return json.dumps(list(values))


def column_list(names: Iterable[str]) -> str:
    """Names that were read from the board, and so may hold anything, for use in SQL."""
    return ", ".join('"{}"'.format(name.replace('"', '""')) for name in names)


def find(board: Board, task_id: str, *, brief: bool = False) -> Task | None:
    found = board.select(Task, "WHERE t.id = ?", (task_id,), brief=brief)
    return found[0] if found else None


def task(board: Board, task_id: str, *, brief: bool = False) -> Task:
    found = find(board, task_id, brief=brief)
    if found is None:
        raise Refused(f"There is no task {task_id} on the board {board.paths.slug}.")
    return found


def tasks(board: Board, ids: Iterable[str]) -> dict[str, Task]:
    """Those of `ids` that exist, without body and result."""
    return {t.id: t for t in board.select(Task, f"WHERE t.id {AMONG}", (among(ids),), brief=True)}


def parents(board: Board, task_id: str) -> list[Task]:
    clause = "JOIN task_links l ON l.parent_id = t.id WHERE l.child_id = ? ORDER BY t.id"
    return board.select(Task, clause, (task_id,), brief=True)


def children(board: Board, task_id: str) -> list[Task]:
    clause = "JOIN task_links l ON l.child_id = t.id WHERE l.parent_id = ? ORDER BY t.id"
    return board.select(Task, clause, (task_id,), brief=True)


def comments(board: Board, task_id: str, last: int = -1) -> list[Comment]:
    """Oldest first; only the `last` ones if given."""
    clause = f"WHERE t.task_id = ? {NEWEST_FIRST} LIMIT ?"
    return board.select(Comment, clause, (task_id, last))[::-1]


def events(board: Board, task_id: str, last: int = -1) -> list[Event]:
    clause = f"WHERE t.task_id = ? {NEWEST_FIRST} LIMIT ?"
    return board.select(Event, clause, (task_id, last))[::-1]


def last_event_id(board: Board) -> int:
    """Event ids are never reused, so this falls only when the board was replaced or pruned."""
    return int(board.value("SELECT max(id) FROM task_events") or 0)


def newest_events(board: Board, most: int) -> list[Event]:
    """Of the whole board, newest first."""
    return board.select(Event, "ORDER BY t.id DESC LIMIT ?", (most,))


def runs(board: Board, task_id: str, last: int = -1) -> list[Run]:
    clause = "WHERE t.task_id = ? ORDER BY t.started_at DESC, t.id DESC LIMIT ?"
    return board.select(Run, clause, (task_id, last))[::-1]


def attachments(board: Board, task_id: str) -> list[Attachment]:
    return board.select(Attachment, "WHERE t.task_id = ? ORDER BY t.created_at, t.id", (task_id,))


def unknown_columns(board: Board, task_id: str) -> dict[str, Any]:
    """The task's values in columns that a later Hermes, or someone else, has added."""
    names = sorted(board.columns["tasks"].difference(Task._fields[:-1]))
    if not names:
        return {}
    rows = board.rows(f"SELECT {column_list(names)} FROM tasks WHERE id = ?", (task_id,))
    return dict(zip(names, rows[0], strict=True)) if rows else {}


def counts(board: Board) -> dict[str, int]:
    """Tasks by stored status."""
    found: dict[str, int] = {}
    # Hopping from status to status and counting each is twice as fast as GROUP BY.
    for status, number in board.rows(
        "WITH RECURSIVE s(status) AS (SELECT min(status) FROM tasks UNION ALL "
        "SELECT (SELECT min(status) FROM tasks WHERE status > s.status) FROM s "
        "WHERE status IS NOT NULL) "
        "SELECT status, (SELECT count(*) FROM tasks WHERE status = s.status) FROM s "
        "WHERE status IS NOT NULL"
    ):
        found[str(status)] = found.get(str(status), 0) + number
    return found


def seen(board: Board, task: Task) -> Seen:
    """What to hand to a later write. Call it in the transaction that read `task`."""
    last = board.value("SELECT max(id) FROM task_events WHERE task_id = ?", (task.id,))
    return seen_at(task, last)


def seen_at(task: Task, last_event_id: int | None) -> Seen:
    compared = task.status, task.current_run_id, task.assignee, task.title, task.priority
    return Seen(*compared, last_event_id or 0)
