"""What waits on a person: a light entry for every such task, and a full item for those shown."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from hermes_tui.model.errors import Empty, Failure, Missing
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Seen, Task
from hermes_tui.model.transitions import LOOP_LIMIT
from hermes_tui.model.why import Why
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import blockers, past, queue, reads, why
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import AMONG, among

_AT_ONCE = 250
"""Tasks whose facts are held at one time. Memory that was once needed is seldom given back."""
_BLOCKED = (
    "SELECT t.rowid, CAST(coalesce(nullif(e.created_at, 0), t.created_at, 0) AS INTEGER), "
    "coalesce(e.id, 0), "
    "CASE WHEN EXISTS (SELECT 1 FROM task_links WHERE parent_id = t.id) "
    "THEN CAST(t.id AS TEXT) END FROM tasks t LEFT JOIN task_events e "
    f"ON e.id = ({past.newest_event_ids('t.id', why.ENTRIES, '1')}) WHERE t.rowid {AMONG}"
)


class Entry(NamedTuple):
    """Entries sort as the inbox does: by the work held up, then by the time waited."""

    rank: int
    """How many open tasks wait on it, negated."""
    since: int
    board: str
    row: int
    status: str
    episode: int

    @property
    def place(self) -> tuple[str, int]:
        """Where its task is stored."""
        return self.board, self.row


class Item(NamedTuple):
    entry: Entry
    task: Task
    """Without its body and result."""
    why: Why
    seen: Seen

    @property
    def board(self) -> str:
        return self.entry.board

    @property
    def key(self) -> str:
        """The same for as long as the task waits for the same thing, and new when it asks again."""
        return f"{self.board}/{self.task.id}/{self.task.status}/{self.why.episode}"


class Inbox(NamedTuple):
    items: list[Item]
    total: int
    """Counts those past the limit too."""
    unreadable: dict[str, str]
    """For each board that could not be read, why. Its items are unknown, not absent."""


def read_inbox(home: Home, scene: Scene | None, limit: int | None = None) -> Inbox:
    """All unarchived boards."""
    found, total, unreadable = [], 0, {}
    for slug in queue.active_boards(home).values():
        try:
            with Board(home, slug, wait=5) as board:
                inbox = waiting(board, scene, limit)
            found += inbox.items
            total += inbox.total
        except Failure as failure:
            if isinstance(failure, Empty) or not isinstance(failure, Missing):
                unreadable[slug] = str(failure)  # a board without a file has never had a task
    return Inbox(sorted(found, key=lambda item: item.entry)[:limit], total, unreadable)


def waiting(board: Board, scene: Scene | None, limit: int | None = None) -> Inbox:
    """One board's inbox."""
    with board.reading():
        listed = entries(board, scene)
        return Inbox(items(board, scene, listed[:limit]), len(listed), {})


def entries(board: Board, scene: Scene | None, rows: Collection[int] | None = None) -> list[Entry]:
    """In order: for the whole board, or for those of some rows that wait on a person."""
    slug = board.paths.slug
    found: list[Entry] = []
    parents: dict[int, str] = {}  # by their index in `found`
    with board.reading():
        # A blocked task always needs a person, so the commonest entry is made without its facts.
        for batch in _batches(_rows_where(board, "{status} = 'blocked'", rows)):
            for row, since, episode, parent in board.rows(_BLOCKED, (among(batch),)):
                if parent is not None:
                    parents[len(found)] = parent
                found.append(Entry(0, since, slug, row, "blocked", episode))
        for row, task, cause in _explained(
            board, scene, _rows_where(board, _doubtful(board), rows)
        ):
            if cause.needs_person:
                parents[len(found)] = task.id
                since = cause.since or task.created_at
                found.append(Entry(0, since, slug, row, task.status, cause.episode))
        held = blockers.held_up(board, parents.values())
    for index, task_id in parents.items():
        found[index] = found[index]._replace(rank=-held[task_id])
    found.sort()
    return found


def items(board: Board, scene: Scene | None, listed: Sequence[Entry]) -> list[Item]:
    """The entries' tasks as they are now, in the same order. A deleted one is left out."""
    with board.reading():
        explained = {
            row: (task, cause)
            for row, task, cause in _explained(board, scene, [entry.row for entry in listed])
        }
        last_events = dict(
            board.rows(
                "SELECT j.value, (SELECT max(id) FROM task_events WHERE task_id = j.value) "
                "FROM json_each(?) j",
                (among(task.id for task, _ in explained.values()),),
            )
        )
    found = []
    for entry in listed:
        if entry.row in explained:
            task, cause = explained[entry.row]
            seen = reads.seen_at(task, last_events.get(task.id))
            found.append(Item(entry, task, cause._replace(holds_up=-entry.rank), seen))
    return found


def _explained(
    board: Board, scene: Scene | None, rows: Sequence[int]
) -> Iterator[tuple[int, Task, Why]]:
    for batch in _batches(rows):
        where, wanted = f"WHERE t.rowid {AMONG} ORDER BY t.rowid", (among(batch),)
        present = board.rows(f"SELECT t.rowid FROM tasks t {where}", wanted)
        tasks = board.select(Task, where, wanted, brief=True)
        whys = why.causes(board, tasks, why.moment_of(board, scene, tasks), turns=False)
        for (row,), task in zip(present, tasks, strict=True):
            yield row, task, whys[task.id]


def _batches(rows: Sequence[int]) -> Iterator[Sequence[int]]:
    return (rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE))


def _rows_where(board: Board, condition: str, rows: Collection[int] | None) -> list[int]:
    select = "SELECT group_concat(t.rowid) FROM tasks t WHERE"
    if rows is None:
        return numbers(board.value(f"{select} {condition.format(status='t.status')}"))
    condition = condition.format(status="+t.status")  # the plus keeps SQLite off that index
    return numbers(board.value(f"{select} t.rowid {AMONG} AND ({condition})", (among(rows),)))


def numbers(listed: str | None) -> list[int]:
    """From `group_concat`, which hands over many rows at the price of one."""
    found: list[int] = json.loads(f"[{listed or ''}]")
    return found


def _doubtful(board: Board) -> str:
    """Narrows the board in SQL to the tasks that need a person only in some cases."""
    terms = [
        "{status} IN ('review', 'running')",
        "{status} = 'ready' AND (t.claim_lock NOT NULL OR t.last_failure_error != '')",
    ]
    if "block_recurrences" in board.columns["tasks"]:
        terms.append(f"{{status}} = 'triage' AND t.block_recurrences >= {LOOP_LIMIT}")
    return " OR ".join(terms)
