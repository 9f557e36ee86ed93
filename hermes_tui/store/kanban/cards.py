"""Cards: tasks as the screen shows them, each with its why and what a write must still find."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Seen, Task
from hermes_tui.model.transitions import Situation
from hermes_tui.model.why import Why
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.situation import situation
from hermes_tui.store.kanban.why import explain


class Card(NamedTuple):
    slug: str
    task: Task
    why: Why
    seen: Seen
    situation: Situation | None = None
    """What the rules need in order to say which actions apply; on a whole card only."""


def cards_of(
    board: Board, tasks: Sequence[Task], scene: Scene | None, *, full: bool = False
) -> list[Card]:
    whys = explain(board, tasks, scene, full=full)
    return [Card(board.paths.slug, t, whys[t.id], reads.seen(board, t)) for t in tasks]


def whole_card(board: Board, task_id: str, scene: Scene | None) -> Card:
    """With the body, the result and the full why."""
    task = reads.task(board, task_id)
    return cards_of(board, [task], scene, full=True)[0]._replace(situation=situation(board, task))


def cards_named(
    board: Board, ids: Iterable[str], scene: Scene | None, *, whole: bool = False
) -> dict[str, Card]:
    """By id; a task that is gone is left out. `whole` adds the body and the result."""
    tasks = board.select(Task, f"WHERE t.id {reads.AMONG}", (reads.among(ids),), brief=not whole)
    return {card.task.id: card for card in cards_of(board, tasks, scene)}


def cards_at(board: Board, rows: Iterable[int], scene: Scene | None) -> dict[int, Card]:
    """By the row numbers of a `Feed`; a row that is gone is left out."""
    clause, wanted = f"WHERE t.rowid {reads.AMONG} ORDER BY t.rowid", (reads.among(rows),)
    found = [row for (row,) in board.rows(f"SELECT t.rowid FROM tasks AS t {clause}", wanted)]
    tasks = board.select(Task, clause, wanted, brief=True)
    return dict(zip(found, cards_of(board, tasks, scene), strict=True))


def row_of(board: Board, task_id: str) -> int | None:
    row: int | None = board.value("SELECT rowid FROM tasks WHERE id = ?", (task_id,))
    return row
