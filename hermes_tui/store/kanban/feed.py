"""The order of the cards in each lane, kept current at a cost that follows the change.

Hermes has no index in board order and we may not add one. So each lane is sorted once, held as
an array of row numbers, and then amended for the tasks that new events name.
"""

import json
import time
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from hermes_tui.model.query import Query
from hermes_tui.model.task import FINISHED, STATUSES
from hermes_tui.store.kanban import reads, search
from hermes_tui.store.kanban.board import Board

OTHER = "other"
Lanes = Mapping[str, Sequence[int]]
"""Row numbers by lane. A sequence that was handed out never changes."""

_MOST_TO_AMEND = 150
_RECOUNT = 1.0
_NEVER_REORDER = ("heartbeat", "commented", "claim_extended", "respawn_guarded")
_DISPATCH_ORDER = ("-ifnull(CAST(priority AS INT), 0)", "CAST(created_at AS INT)", "rowid")
_NEWEST_FIRST = ("-CAST(ifnull(completed_at, created_at) AS INT)", "-rowid")
_URGENCY = "instr('blocked running review ready todo scheduled triage', CAST(status AS TEXT))"


class View(NamedTuple):
    query: Query = Query()
    archived: bool = False
    by_assignee: bool = False
    """One lane for each assignee, with the open tasks only."""


class Feed:
    """Build and advance it inside `board.reading()`, on any connection to the same board."""

    def __init__(self, board: Board, view: View) -> None:
        self.view = view
        self._match, self._parameters = search.condition(view.query)
        self._lane_of = f"CASE WHEN status IN {STATUSES} THEN status ELSE '{OTHER}' END"
        if view.by_assignee:
            self._lane_of = "CAST(ifnull(assignee, '') AS TEXT)"
            self._match += f" AND status NOT IN {FINISHED}"
        elif not view.archived:
            self._match += " AND status != 'archived'"
        self._lanes: dict[str, array[int]] = {}
        self._last_event = self._last_row = 0
        self._counted_at = 0.0
        self._sort_all(board)

    @property
    def lanes(self) -> Lanes:
        return dict(self._lanes)

    def advance(self, board: Board, in_view: Lanes) -> None:
        """Catch up with the events, and with changes that left none but show in a count or in
        the rows `in_view`. Only a new `Feed` sees the rest."""
        newest = reads.last_event_id(board)
        if not 0 <= newest - self._last_event <= 50 * _MOST_TO_AMEND:
            return self._sort_all(board)
        named = board.rows(
            "SELECT rowid FROM tasks WHERE id IN "
            f"(SELECT task_id FROM task_events WHERE id > ? AND kind NOT IN {_NEVER_REORDER})",
            (self._last_event,),
        )
        # Counting is most of the cost, so a stream of events pays for it only now and then.
        recount = newest == self._last_event or time.monotonic() > self._counted_at + _RECOUNT
        self._last_event = newest
        moved = {row for (row,) in named}
        moved |= self._out_of_place(board, in_view, moved)
        if len(moved) > _MOST_TO_AMEND:
            return self._sort_all(board)
        self._amend(board, moved)
        if recount and self.view.query == Query() and not self.view.by_assignee:
            self._counted_at = time.monotonic()
            for lane, count in self._counts(board).items():
                if count != len(self._lanes[lane]):
                    self._lanes[lane] = self._sort(board, lane)
                    self._last_row = max(self._last_row, *self._lanes[lane], 0)
        return None

    def _counts(self, board: Board) -> dict[str, int]:
        counts = dict.fromkeys((*STATUSES, OTHER), 0)
        for status, count in reads.counts(board).items():
            counts[status if status in STATUSES else OTHER] += count
        if not self.view.archived:
            del counts["archived"]
        return counts

    def _sort_all(self, board: Board) -> None:
        self._last_event = reads.last_event_id(board)
        self._last_row = board.value("SELECT max(rowid) FROM tasks") or 0
        self._lanes = {}
        if self.view.by_assignee:
            for lane, row in board.rows(
                f"SELECT {self._lane_of}, rowid FROM tasks WHERE {self._match} "
                f"ORDER BY {self._order('')}",
                self._parameters,
            ):
                self._lanes.setdefault(lane, array("q")).append(row)
        else:
            for lane, count in self._counts(board).items():
                self._lanes[lane] = self._sort(board, lane) if count else array("q")

    def _sort(self, board: Board, lane: str) -> "array[int]":
        scope = f"status = '{lane}'"
        if lane == OTHER:
            scope = f"rowid IN (SELECT rowid FROM tasks WHERE status NOT IN {STATUSES})"
        # One row for the whole lane: Python's lock is then free for all of the scan.
        rows = board.value(
            f"SELECT json_group_array(n) FROM (SELECT rowid AS n FROM tasks "
            f"WHERE {scope} AND {self._match} ORDER BY {self._order(lane)})",
            self._parameters,
        )
        return array("q", json.loads(rows))

    def _order(self, lane: str) -> str:
        if self.view.by_assignee:
            return ", ".join((_URGENCY, *_DISPATCH_ORDER))
        return ", ".join(_NEWEST_FIRST if lane in FINISHED else _DISPATCH_ORDER)

    def _lanes_of(self, board: Board, rows: Iterable[int]) -> dict[int, str]:
        return dict(
            board.rows(
                f"SELECT t.rowid, {self._lane_of} FROM json_each(?) AS wanted "
                f"CROSS JOIN (SELECT rowid, status, assignee FROM tasks WHERE {self._match}) AS t "
                "ON t.rowid = wanted.value",
                (reads.among(rows), *self._parameters),
            )
        )

    def _key(self, board: Board, lane: str, row: int) -> tuple[Any, ...]:
        found = board.rows(f"SELECT {self._order(lane)} FROM tasks WHERE rowid = ?", (row,))
        return found[0] if found else ()

    def _out_of_place(self, board: Board, in_view: Lanes, known: set[int]) -> set[int]:
        actual = self._lanes_of(board, (row for rows in in_view.values() for row in rows))
        found: set[int] = set()
        for lane, rows in in_view.items():
            found.update(row for row in rows if actual.get(row) != lane)
            staying = [row for row in rows if row not in found and row not in known]
            if any(a > b for a, b in pairwise(self._key(board, lane, row) for row in staying)):
                found.update(staying)
        return found

    def _amend(self, board: Board, moved: set[int]) -> None:
        if not moved:
            return
        lanes = {lane: rows[:] for lane, rows in self._lanes.items()}
        smallest_first = sorted(lanes.values(), key=len)
        for row in (row for row in moved if row <= self._last_row):
            for rows in smallest_first:
                with suppress(ValueError):
                    rows.remove(row)
                    break
        for row, lane in self._lanes_of(board, moved).items():
            rows = lanes.setdefault(lane, array("q"))
            place = bisect_left(
                rows, self._key(board, lane, row), key=lambda n: self._key(board, lane, n)
            )
            rows.insert(place, row)
        self._lanes, self._last_row = lanes, max(self._last_row, *moved)
