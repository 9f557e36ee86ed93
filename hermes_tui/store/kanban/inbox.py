"""What waits on a person, on one board and on all of them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hermes_tui.model.errors import Empty, Failure, Missing
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Seen, Task
from hermes_tui.model.transitions import LOOP_LIMIT
from hermes_tui.model.why import Why
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import blockers, queue, reads, why
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import AMONG, among, last_event_id

_REREAD_SECONDS = 600
_AGED_IN_MINUTES = 3600 + _REREAD_SECONDS
_MOST_EVENTS = 5000
_AT_ONCE = 250
"""Tasks whose facts are held at one time. Memory that was once needed is seldom given back."""
_PARKED = "SELECT group_concat(rowid) FROM tasks WHERE status IN ('blocked', 'review')"
_RESHAPING = ("created", "linked", "completed", "archived", "status", "descendant_invalidated")
"""Events that change how much the tasks above theirs hold up."""


class Item(NamedTuple):
    board: str
    task: Task
    """Without its body and result."""
    why: Why
    seen: Seen
    key: str
    """The same for as long as the task waits for the same thing, and new when it asks again."""


class Inbox(NamedTuple):
    items: list[Item]
    unreadable: dict[str, str]
    """For each board that could not be read, why. Its items are unknown, not absent."""


def read_inbox(home: Home, scene: Scene | None) -> Inbox:
    """All unarchived boards."""
    items, unreadable = [], {}
    for slug in queue.active_boards(home).values():
        try:
            with Board(home, slug, wait=5) as board:
                items += waiting(board, scene)
        except Failure as failure:
            if isinstance(failure, Empty) or not isinstance(failure, Missing):
                unreadable[slug] = str(failure)  # a board without a file has never had a task
    return Inbox(in_order(items), unreadable)


def waiting(board: Board, scene: Scene | None) -> list[Item]:
    """One board's items, in order."""
    return in_order(_items(board, scene))


class Follower:
    """`waiting` for a board that is asked again after every commit: it reads only what changed.

    Keep one for each board. It returns the same list for as long as nothing differs.
    """

    def __init__(self) -> None:
        self._basis: object = None
        self._last_event = 0
        self._minute = 0
        self._parked = ""
        self._changeable: set[str] = set()
        """The items that can change with no commit, as when a worker dies."""
        self._items: dict[str, Item] = {}
        self._ordered: list[Item] = []

    def waiting(self, board: Board, scene: Scene | None) -> list[Item]:
        with board.reading():
            last_event = last_event_id(board)
            parked = board.value(_PARKED) or ""
            # Ages in sentences go out of date, and a few edits leave no event.
            basis = board, scene, board.now() // _REREAD_SECONDS
            dirty = None
            if basis == self._basis and 0 <= last_event - self._last_event <= _MOST_EVENTS:
                dirty = self._dirty(board, parked)
            if dirty is not None and board.now() // 60 != self._minute:
                young = board.now() - _AGED_IN_MINUTES
                dirty.update(i.task.id for i in self._ordered if (i.why.since or 0) > young)
            self._minute = board.now() // 60
            fresh = {item.task.id: item for item in _items(board, scene, dirty)}
        self._basis, self._last_event, self._parked = basis, last_event, parked
        if dirty is None or any(fresh.get(id_) != self._items.get(id_) for id_ in dirty):
            for task_id in list(self._items) if dirty is None else dirty:
                self._items.pop(task_id, None)
            self._items.update(fresh)
            self._ordered = in_order(self._items.values())
            self._changeable = {
                item.task.id for item in self._ordered if item.task.status in ("running", "ready")
            }
        return self._ordered

    def _dirty(self, board: Board, parked: str) -> set[str] | None:
        """The tasks whose item may differ now; None if any may."""
        events = board.rows(
            "SELECT task_id, kind FROM task_events WHERE id > ?", (self._last_event,)
        )
        moved = set() if parked == self._parked else _numbers(parked) ^ _numbers(self._parked)
        found = board.rows(f"SELECT id FROM tasks WHERE rowid {AMONG}", (among(moved),))
        if len(found) < len(moved) or any(kind == "unlinked" for _, kind in events):
            return None  # a deleted task or link leaves no trail to those that it held up
        reshaped = {task_id for task_id, kind in events if kind in _RESHAPING}
        running = board.rows("SELECT id FROM tasks WHERE status = 'running'")
        return {
            *(str(row[0]) for row in (*events, *found, *running)),
            *self._changeable,
            *(blockers.above(board, reshaped) & self._items.keys()),
        }


def _numbers(listed: str) -> set[int]:
    return set(json.loads(f"[{listed}]"))


def _items(board: Board, scene: Scene | None, only: set[str] | None = None) -> list[Item]:
    items: list[Item] = []
    with board.reading():
        if only is None:
            found = board.rows(
                f"SELECT t.rowid FROM tasks t WHERE {_candidates(board, 't.status')}"
            )
        else:  # the plus keeps SQLite off the index of statuses
            where = f"t.id {AMONG} AND ({_candidates(board, '+t.status')})"
            found = board.rows(f"SELECT t.rowid FROM tasks t WHERE {where}", (among(only),))
        for start in range(0, len(found), _AT_ONCE):
            rows = among(row for (row,) in found[start : start + _AT_ONCE])
            items += _needing_a_person(board, scene, rows)
        held = blockers.held_up(board, [item.task.id for item in items])
    return [
        item._replace(why=item.why._replace(holds_up=count))
        if (count := held[item.task.id])
        else item
        for item in items
    ]


def _needing_a_person(board: Board, scene: Scene | None, rows: str) -> Iterator[Item]:
    shared: dict[object, Any] = {}  # a status or a profile's name is then held once
    tasks = [
        Task._make(map(shared.setdefault, task, task))
        for task in board.select(Task, f"WHERE t.rowid {AMONG}", (rows,), brief=True)
    ]
    whys = why.causes(board, tasks, why.moment_of(board, scene, tasks), turns=False)
    tasks = [task for task in tasks if whys[task.id].needs_person]
    last_events = dict(
        board.rows(
            "SELECT j.value, (SELECT max(id) FROM task_events WHERE task_id = j.value) "
            "FROM json_each(?) j",
            (among(task.id for task in tasks),),
        )
    )
    slug = board.paths.slug
    for task in tasks:
        cause, seen = whys[task.id], reads.seen_at(task, last_events.get(task.id))
        yield Item(slug, task, cause, seen, f"{slug}/{task.id}/{task.status}/{cause.episode}")


def in_order(items: Iterable[Item]) -> list[Item]:
    """What holds up the most work first, then what has waited longest."""
    return sorted(
        items,
        key=lambda item: (
            -item.why.holds_up, item.why.since or item.task.created_at, item.board, item.task.id
        ),
    )  # fmt: skip


def _candidates(board: Board, status: str) -> str:
    """Narrows the board in SQL to the tasks that could need a person."""
    terms = [
        f"{status} IN ('blocked', 'review', 'running')",
        f"{status} = 'ready' AND (t.claim_lock NOT NULL OR t.last_failure_error != '')",
    ]
    if "block_recurrences" in board.columns["tasks"]:
        terms.append(f"{status} = 'triage' AND t.block_recurrences >= {LOOP_LIMIT}")
    return " OR ".join(terms)
