"""Reads across a board: filtered lists, totals, and the stream of events."""

from collections.abc import Mapping
from typing import NamedTuple

from hermes_tui.model.task import Event, Task
from hermes_tui.store import records
from hermes_tui.store.kanban.board import Board

ORDERS = {
    "priority": "t.priority DESC, t.created_at",
    "priority-desc": "t.priority, t.created_at",
    "created": "t.created_at, t.id",
    "created-desc": "t.created_at DESC, t.id DESC",
    "updated": "t.started_at DESC NULLS LAST, t.created_at DESC",
    "status": "t.status, t.created_at",
    "assignee": "t.assignee, t.created_at",
    "title": "t.title, t.id",
}
"""Hermes's names, with its meanings: `priority-desc` puts the least urgent first."""


class Line(NamedTuple):
    """As much of a task as a line of a list shows."""

    id: str = ""
    status: str = ""
    assignee: str | None = None
    tenant: str | None = None
    title: str = ""
    priority: int = 0
    created_at: int = 0
    flaws: tuple[str, ...] = ()


class Totals(NamedTuple):
    """Counts of the tasks that are not archived."""

    by_status: dict[str, int]
    by_assignee: dict[str, dict[str, int]]


def tasks(
    board: Board, where: Mapping[str, str], *, archived: bool = False, order: str = "priority"
) -> list[Task]:
    """The tasks whose columns equal `where`. Archived ones only when asked for."""
    return board.select(Task, *_selection(board, where, archived, order))


def lines(
    board: Board, where: Mapping[str, str], *, archived: bool = False, order: str = "priority"
) -> list[Line]:
    """The same tasks as `tasks`, at a fraction of the cost."""
    clause, values = _selection(board, where, archived, order)
    columns = records.select_list(Line, board.columns["tasks"], "t")
    return records.build(Line, board.rows(f"SELECT {columns} FROM tasks AS t {clause}", values))


def _selection(
    board: Board, where: Mapping[str, str], archived: bool, order: str
) -> tuple[str, list[str]]:
    tests = [f"t.{name} = ?" if name in board.columns["tasks"] else "NULL = ?" for name in where]
    if not archived and "status" not in where:
        tests.append("t.status != 'archived'")
    return f"WHERE {' AND '.join(tests) or 1} ORDER BY {ORDERS[order]}", list(where.values())


def totals(board: Board) -> Totals:
    found = Totals({}, {})
    for assignee, status, number in board.rows(
        "SELECT CAST(assignee AS TEXT), CAST(status AS TEXT), count(*) FROM tasks "
        "GROUP BY assignee, status"
    ):
        if status != "archived":
            found.by_status[status] = found.by_status.get(status, 0) + number
            if assignee is not None:
                counts = found.by_assignee.setdefault(assignee, {})
                counts[status] = counts.get(status, 0) + number
    return found._replace(by_status=dict(sorted(found.by_status.items())))


def oldest_ready(board: Board) -> int | None:
    """When the ready task that has waited longest was created."""
    created: int | None = board.value(
        "SELECT min(created_at) FROM tasks "
        "WHERE status = 'ready' AND typeof(created_at) = 'integer'"
    )
    return created


def events_after(board: Board, event_id: int, limit: int) -> list[Event]:
    return board.select(Event, "WHERE t.id > ? ORDER BY t.id LIMIT ?", (event_id, limit))


def event_count(board: Board, task_id: str) -> int:
    return int(board.value("SELECT count(*) FROM task_events WHERE task_id = ?", (task_id,)))
