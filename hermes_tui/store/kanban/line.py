"""A board's queue held in memory, so that a dispatcher's cost follows the change, not the board.

Hermes has no index in queue order. The queue is sorted once, in one lane for each status and
assignee, and then amended for the tasks that new events name.
"""

import json
import math
from bisect import bisect_left, insort
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from hermes_tui.store.kanban import promotion
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.past import INERT
from hermes_tui.store.kanban.reads import AMONG, among

Place = tuple[bool, float, float, int, str]
"""Sorts as `QUEUE_ORDER` does, with the reviews last. It ends with the task's rowid and id."""

_COLUMNS = "t.id, t.status, CAST(t.assignee AS TEXT), t.priority, t.created_at, t.rowid"
_PART = 500


class Lane(NamedTuple):
    status: str
    assignee: str | None


class Line:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.lanes: dict[Lane, list[Place]] = {}
        self._where: dict[str, tuple[Lane, Place]] = {}

    def read_all(self) -> None:
        rows = self._board.rows(
            f"SELECT {_COLUMNS} FROM tasks t WHERE t.status IN ('ready', 'review')"
        )
        self._where = {row[0]: _entry(*row) for row in rows if isinstance(row[0], str)}
        self.lanes = {}
        for lane, place in self._where.values():
            self.lanes.setdefault(lane, []).append(place)
        for places in self.lanes.values():
            places.sort()

    def amend(self, task_ids: Collection[str]) -> None:
        rows = self._board.rows(
            f"SELECT {_COLUMNS} FROM json_each(?) j CROSS JOIN tasks t ON t.id = j.value "
            "WHERE +t.status IN ('ready', 'review')",
            (among(task_ids),),
        )
        for task_id in set(task_ids) - self._take(rows):
            self.remove(task_id)

    def sweep_in_parts(self) -> Iterator[list[str]]:
        """As a sweep and `read_all`, a few milliseconds at a time. Yields what each promoted."""
        board, unseen = self._board, set(self._where)
        for part in promotion.parts(board, _PART):
            promoted = promotion.sweep(board, part)
            if promoted:
                self.amend(promoted)
            if part.status in promotion.QUEUED:
                sql = f"SELECT {_COLUMNS} FROM tasks t WHERE {promotion.IN_PART}"
                unseen -= self._take(board.rows(sql, part))
            yield promoted
        self.amend(unseen)

    def _take(self, rows: list[Any]) -> set[str]:
        entries = {row[0]: _entry(*row) for row in rows if isinstance(row[0], str)}
        for task_id, entry in entries.items():
            if self._where.get(task_id) != entry:
                self.remove(task_id)
                lane, place = self._where[task_id] = entry
                insort(self.lanes.setdefault(lane, []), place)
        return set(entries)

    def absent(self) -> set[str]:
        """Queued tasks that are not in the line, found from the status index alone."""
        queued = "FROM tasks WHERE status IN ('ready', 'review')"
        if self._board.value(f"SELECT count(*) {queued}") == len(self._where):
            return set()
        numbers = set(json.loads(self._board.value(f"SELECT json_group_array(rowid) {queued}")))
        numbers.difference_update(place[-2] for _, place in self._where.values())
        rows = self._board.rows(f"SELECT id FROM tasks WHERE rowid {AMONG}", (among(numbers),))
        return {row[0] for row in rows if isinstance(row[0], str)}

    def remove(self, task_id: str) -> None:
        if entry := self._where.pop(task_id, None):
            lane, place = entry
            places = self.lanes[lane]
            del places[bisect_left(places, place)]
            if not places:
                del self.lanes[lane]


def _entry(
    task_id: str, status: str, assignee: str | None, priority: Any, created: Any, row: int
) -> tuple[Lane, Place]:
    place = (status == "review", -_rank(priority), _rank(created), row, task_id)
    return Lane(status, assignee), place


def _rank(value: Any) -> float:
    """SQLite sorts NULL before the numbers, and text after them."""
    if isinstance(value, int | float):
        return value
    return -math.inf if value is None else math.inf


def touched(board: Board, after: int, up_to: int) -> set[str]:
    """The tasks whose events in that range may matter to a dispatcher."""
    sql = f"SELECT task_id FROM task_events WHERE id > ? AND id <= ? AND kind NOT IN {INERT}"
    return {row[0] for row in board.rows(sql, (after, up_to)) if isinstance(row[0], str)}


def running_count(board: Board) -> int:
    return int(board.value("SELECT count(*) FROM tasks WHERE status = 'running'"))


def promote_around(board: Board, task_ids: Collection[str]) -> list[str]:
    """As a sweep, for only the tasks that a change to `task_ids` can have freed."""
    rows = board.rows(
        "SELECT t.id FROM (SELECT value AS id FROM json_each(?) UNION "
        f"SELECT child_id FROM task_links WHERE parent_id {AMONG}) near "
        "CROSS JOIN tasks t ON t.id = near.id WHERE +t.status IN ('todo', 'blocked')",
        (among(task_ids),) * 2,
    )
    waiting = [row[0] for row in rows if isinstance(row[0], str)]
    if not waiting:
        return []
    with board.writing():
        return promotion.promote_free(board, waiting)
