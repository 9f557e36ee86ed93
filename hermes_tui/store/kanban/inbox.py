"""What waits on a person, on one board and on all of them."""

from collections.abc import Iterable
from typing import NamedTuple

from hermes_tui.model.errors import Empty, Failure, Missing
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Seen, Task
from hermes_tui.model.transitions import LOOP_LIMIT
from hermes_tui.model.why import Why
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import blockers, queue, why
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import among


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
    with board.reading():
        tasks = board.select(Task, f"WHERE {_candidates(board)}", brief=True)
        whys = why.causes(board, tasks, why.moment_of(board, scene, tasks), turns=False)
        tasks = [task for task in tasks if whys[task.id].needs_person]
        task_ids = [task.id for task in tasks]
        held = blockers.held_up(board, task_ids)
        last_events = dict(
            board.rows(
                "SELECT j.value, (SELECT max(id) FROM task_events WHERE task_id = j.value) "
                "FROM json_each(?) j",
                (among(task_ids),),
            )
        )
    slug, items = board.paths.slug, []
    for task in tasks:
        cause = whys[task.id]
        if held[task.id]:
            cause = cause._replace(holds_up=held[task.id])
        last_event = last_events[task.id] or 0
        seen = Seen(
            task.status, task.current_run_id, task.assignee, task.title, task.priority, last_event
        )
        items.append(
            Item(slug, task, cause, seen, f"{slug}/{task.id}/{task.status}/{cause.episode}")
        )
    return in_order(items)


def in_order(items: Iterable[Item]) -> list[Item]:
    """What holds up the most work first, then what has waited longest."""
    return sorted(
        items,
        key=lambda item: (
            -item.why.holds_up, item.why.since or item.task.created_at, item.board, item.task.id
        ),
    )  # fmt: skip


def _candidates(board: Board) -> str:
    """Narrows the board in SQL to the tasks that could need a person."""
    terms = [
        "t.status IN ('blocked', 'review', 'running')",
        "t.status = 'ready' AND (t.claim_lock NOT NULL OR t.last_failure_error != '')",
    ]
    if "block_recurrences" in board.columns["tasks"]:
        terms.append(f"t.status = 'triage' AND t.block_recurrences >= {LOOP_LIMIT}")
    return " OR ".join(terms)
