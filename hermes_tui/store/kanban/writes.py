"""The small writes that every operation is made of. Call them inside `board.writing()`."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import Task, json_object
from hermes_tui.store.kanban import versions
from hermes_tui.store.kanban.board import Board

RELEASED: Mapping[str, Any] = dict.fromkeys(
    ("claim_lock", "claim_expires", "worker_pid", "worker_started_at")
)
"""The values of a task that nobody has claimed."""
NO_FAILURES: Mapping[str, Any] = {"consecutive_failures": 0, "last_failure_error": None}

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def as_json(value: Mapping[str, Any] | None) -> str | None:
    """As Hermes stores a payload or metadata: NULL when empty."""
    try:
        return _encode(value) if value else None
    except (TypeError, ValueError, RecursionError) as error:
        raise Refused(f"That cannot be stored as JSON: {error}.") from None


def insert(board: Board, table: str, values: Mapping[str, Any]) -> int:
    """Add a row, leaving out columns that this board lacks, and return its rowid."""
    row = versions.storable(board, table, values)
    return board.execute(_insert_sql(table, *row), tuple(row.values())).lastrowid or 0


@cache
def _insert_sql(table: str, *names: str) -> str:
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"


def update(
    board: Board,
    table: str,
    row_id: str | int,
    values: Mapping[str, Any],
    expect: Mapping[str, Any] | None = None,
) -> bool:
    """Set the columns that this board has, if the row still holds `expect`. Says if it did."""
    row = versions.storable(board, table, values)
    expected = versions.storable(board, table, expect) if expect else {}
    sql = _update_sql(table, tuple(row), tuple(expected))
    return board.execute(sql, (*row.values(), row_id, *expected.values())).rowcount == 1


@cache
def _update_sql(table: str, names: tuple[str, ...], expected: tuple[str, ...]) -> str:
    still = "".join(f" AND {name} IS ?" for name in expected)
    return f"UPDATE {table} SET {' = ?, '.join(names)} = ? WHERE id = ?{still}"


def append_event(
    board: Board,
    task_id: str,
    kind: str,
    payload: Mapping[str, Any] | None = None,
    run_id: int | None = None,
) -> int:
    """Give `payload` in its newest form: keys that this board's Hermes lacks are left out."""
    stored = as_json(payload and versions.payload(board, kind, payload))
    cursor = board.execute(
        "INSERT INTO task_events (task_id, run_id, kind, payload, created_at) "
        "VALUES (?, ?, ?, ?, ?)",
        (task_id, run_id, kind, stored, board.now()),
    )
    return cursor.lastrowid or 0


def amend_event(board: Board, event_id: int, values: Mapping[str, Any]) -> None:
    """Fill in what was not yet known when the event was committed."""
    stored = board.value("SELECT payload FROM task_events WHERE id = ?", (event_id,))
    update(board, "task_events", event_id, {"payload": as_json({**json_object(stored), **values})})


def insert_comment(board: Board, task_id: str, author: str, body: str) -> int:
    """A comment with no event of its own."""
    row = {"task_id": task_id, "author": author, "body": body, "created_at": board.now()}
    return insert(board, "task_comments", row)


def add_comment(board: Board, task_id: str, author: str, body: str) -> int:
    comment_id = insert_comment(board, task_id, author, body)
    append_event(board, task_id, "commented", {"author": author, "len": len(body)})
    return comment_id


def release(board: Board, task: Task, **values: Any) -> bool:
    """Drop the claim and set `values`, if the task's status, run and claim are still `task`'s."""
    expect = {
        "status": task.status,
        "current_run_id": task.current_run_id,
        "claim_lock": task.claim_lock,
    }
    return update(board, "tasks", task.id, {**RELEASED, "current_run_id": None, **values}, expect)


def close_run(
    board: Board,
    task: Task,
    outcome: str,
    *,
    summary: str | None = None,
    error: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    status: str | None = None,
) -> int | None:
    """End the run that was open when `task` was read, and return its id. Pair with `release`."""
    if not task.current_run_id:
        return None
    values = {
        "status": status or outcome,
        "outcome": outcome,
        "summary": summary,
        "error": error,
        "metadata": as_json(metadata),
        "ended_at": board.now(),
        **versions.run_release(board),
    }
    update(board, "task_runs", task.current_run_id, values, {"ended_at": None})
    return task.current_run_id


def synthesise_run(
    board: Board,
    task: Task,
    outcome: str,
    *,
    summary: str | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> int:
    """A closed run of no length, which carries the text of a task that nobody had claimed."""
    now = board.now()
    row = {
        "task_id": task.id,
        "profile": task.assignee,
        "step_key": task.current_step_key,
        "status": outcome,
        "outcome": outcome,
        "summary": summary,
        "metadata": as_json(metadata),
        "started_at": now,
        "ended_at": now,
    }
    return insert(board, "task_runs", row)


def record_run(
    board: Board,
    task: Task,
    outcome: str,
    *,
    summary: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    status: str | None = None,
    always: bool = False,
) -> int | None:
    """Close the open run; with none, synthesise one if there is something to keep."""
    if task.current_run_id:
        return close_run(board, task, outcome, summary=summary, metadata=metadata, status=status)
    if summary or metadata or always:
        return synthesise_run(board, task, outcome, summary=summary, metadata=metadata)
    return None
