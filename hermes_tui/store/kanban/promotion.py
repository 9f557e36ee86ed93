"""Lets waiting tasks go on once their parents have finished."""

from collections.abc import Iterator
from typing import NamedTuple

from hermes_tui.model.task import Task
from hermes_tui.model.transitions import listed
from hermes_tui.store import processes
from hermes_tui.store.kanban import reads, stopping, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.situation import OPEN_PARENTS, resumes

# The breaker's block ends when its count is reset. Any other block waits for a person.
_FREE = f"""
    (t.status = 'todo' OR t.status = 'blocked' AND t.consecutive_failures = 0 AND 'gave_up' = (
        SELECT kind FROM task_events WHERE task_id = t.id
        AND kind IN ('blocked', 'unblocked', 'gave_up') ORDER BY +id DESC LIMIT 1))
    AND NOT EXISTS ({OPEN_PARENTS.format("t.id")})"""


class Part(NamedTuple):
    """The tasks of one status within a range of rowids."""

    status: str
    first: int
    last: int


IN_PART = "t.status = ? AND t.rowid BETWEEN ? AND ?"
QUEUED = ("ready", "review")
_WAITING = ("todo", "blocked")
_IS_QUEUED = f"t.status IN {QUEUED}"
_LEAST_ROW, _GREATEST_ROW = -(2**63), 2**63 - 1


def parts(board: Board, size: int) -> Iterator[Part]:
    """Together they cover all that a sweep looks at. Each is read only when it is asked for."""
    sql = f"SELECT t.rowid FROM tasks t WHERE {IN_PART} ORDER BY t.rowid LIMIT 1 OFFSET {size}"
    for status in (*_WAITING, *QUEUED):
        rest = Part(status, _LEAST_ROW, _GREATEST_ROW)
        while (beyond := board.value(sql, rest)) is not None:
            yield rest._replace(last=beyond - 1)
            rest = rest._replace(first=beyond)
        yield rest


def sweep(board: Board, part: Part | None = None) -> list[str]:
    """Promote every task that can go on, and return their ids. With none, it takes no lock."""
    waiting, queued = (not part or part.status in each for each in (_WAITING, QUEUED))
    with board.reading():
        scope, values = (IN_PART, part) if part else (f"t.status IN {_WAITING}", ())
        free = _free(board, f"tasks t WHERE {scope} AND", *values) if waiting else []
        clause = f"WHERE {IN_PART if part else _IS_QUEUED} AND t.worker_pid NOT NULL"
        held = board.select(Task, clause, values, brief=True) if queued else []
        # A command that was killed while it stopped a worker has left the worker's claim behind.
        left = [
            task
            for task in held
            if processes.is_local(task.claim_lock) and not stopping.find_worker(board, task)
        ]
    if not free and not left:
        return []
    with board.writing():
        for task in left:
            writes.release(board, task, current_run_id=task.current_run_id)
        return promote_free(board, free)


def promotable(board: Board) -> list[str]:
    """The tasks that a sweep would promote."""
    return _free(board, f"tasks t WHERE t.status IN {_WAITING} AND")


def promote_children(board: Board, parent_id: str) -> list[str]:
    """As `sweep`, for the only tasks that the end of `parent_id` can have freed."""
    children = "task_links c CROSS JOIN tasks t ON t.id = c.child_id WHERE c.parent_id = ? AND"
    return _promote(board, _free(board, children, parent_id))


def promote_free(board: Board, task_ids: list[str]) -> list[str]:
    """Promote those of `task_ids` that nothing holds. Call it inside `board.writing()`."""
    wanted = "json_each(?) wanted CROSS JOIN tasks t ON t.id = wanted.value WHERE"
    return _promote(board, _free(board, wanted, reads.among(task_ids)))


def _free(board: Board, source: str, *parameters: str | int) -> list[str]:
    """Those tasks of `source` that nothing holds, oldest first."""
    rows = sorted(board.rows(f"SELECT t.rowid, t.id, t.status FROM {source} {_FREE}", parameters))
    parked = set()
    if given_up := [task_id for _, task_id, status in rows if status == "blocked"]:
        from hermes_tui.store.kanban import past

        parked = past.parked(board, given_up, "newer")
    return [task_id for _, task_id, _ in rows if isinstance(task_id, str) and task_id not in parked]


def _promote(board: Board, task_ids: list[str]) -> list[str]:
    for task_id in task_ids:
        target = resumes(board, task_id)
        writes.update(board, "tasks", task_id, {"status": target})
        payload = None if target == "ready" else {"status": target}
        writes.append_event(board, task_id, "promoted", payload)
    return task_ids


def child_ids(board: Board, parent_id: str) -> list[str]:
    sql = "SELECT child_id FROM task_links WHERE parent_id = ? ORDER BY child_id"
    return [str(row[0]) for row in board.rows(sql, (parent_id,))]


def freed(task_ids: list[str]) -> list[str]:
    """The note, if any, that tells a person which tasks went on."""
    return [f"Freed {listed(task_ids)}."] if task_ids else []
