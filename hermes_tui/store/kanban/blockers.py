"""Follows dependencies: up to a task's first blocker, and down to the work that it holds up."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from hermes_tui.model.facts import Blocker
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import among

_OPEN = "NOT IN ('done', 'archived')"
# Which of several blockers to name: the one least likely to move by itself. An unknown status
# never does.
_RANKS = {
    "blocked": 1,
    "triage": 2,
    "scheduled": 3,
    "review": 4,
    "ready": 5,
    "running": 6,
    "todo": 7,
}
_PARENTS = "CROSS JOIN task_links l ON l.child_id = up.id CROSS JOIN tasks p ON p.id = l.parent_id"
_CHILDREN = (
    "CROSS JOIN task_links l ON l.parent_id = down.id "
    f"CROSS JOIN tasks c ON c.id = l.child_id WHERE c.status {_OPEN}"
)


def first_blockers(
    board: Board, task_ids: Collection[str], reach: int | None = None
) -> dict[str, tuple[int, Blocker]]:
    """For each task that has open parents: how many, and what has to move first.

    With `reach`, it looks at only that many todo tasks above them.
    """
    if not task_ids:
        return {}
    parents: dict[str, list[str]] = defaultdict(list)
    rows: dict[str, tuple[str, str]] = {}
    for child, parent, status, title in board.rows(
        "WITH RECURSIVE up(id) AS (SELECT value FROM json_each(?) UNION "
        f"SELECT p.id FROM up {_PARENTS} WHERE p.status = 'todo' LIMIT ?) "
        "SELECT up.id, p.id, CAST(p.status AS TEXT), CAST(substr(p.title, 1, 200) AS TEXT) "
        f"FROM up {_PARENTS} WHERE p.status {_OPEN}",
        (among(task_ids), -1 if reach is None else len(task_ids) + reach),
    ):
        parents[child].append(parent)
        rows[parent] = status, title or ""
    first: dict[str, Blocker] = {}

    def through(parent: str) -> Blocker:
        if rows[parent][0] != "todo" or parent not in parents:
            return Blocker(parent, *rows[parent])
        above = first.get(parent)
        if above is None:  # it has not been passed yet, so the walk has come round to it
            return Blocker(parent, *rows[parent], circular=True)
        return Blocker(above.id, above.status, above.title, above.distance + 1, above.circular)

    for task_id in _ends_first(task_ids, parents):
        if task_id in parents:
            first[task_id] = min(map(through, parents[task_id]), key=_urgency)
    return {id_: (len(parents[id_]), first[id_]) for id_ in task_ids if id_ in first}


def _urgency(blocker: Blocker) -> tuple[bool, int, int, str]:
    return not blocker.circular, _RANKS.get(blocker.status, 0), blocker.distance, blocker.id


def held_up(board: Board, task_ids: Collection[str]) -> dict[str, int]:
    """How many open tasks wait on each task, directly or not. Shared work is walked once."""
    if not task_ids:
        return {}
    children: dict[str, list[str]] = defaultdict(list)
    for parent, child in board.rows(
        "WITH RECURSIVE down(parent, id) AS (SELECT NULL, value FROM json_each(?) UNION "
        f"SELECT down.id, c.id FROM down {_CHILDREN}) SELECT * FROM down WHERE parent NOT NULL",
        (among(task_ids),),
    ):
        children[parent].append(child)
    numbers: dict[str, int] = {}
    # Each task's descendants, as the bits of their numbers counted from the lowest, so that many
    # small trees stay small.
    below: dict[str, tuple[int, int]] = {}
    for task_id in _ends_first(task_ids, children):
        direct = children.get(task_id, ())
        parts = [(numbers.setdefault(child, len(numbers)), 1) for child in direct]
        parts += (below[child] for child in direct if child in below)
        if parts:
            lowest, bits = min(parts)[0], 0
            for start, more in parts:
                bits |= more << start - lowest
            below[task_id] = lowest, bits
    return {task_id: below.get(task_id, (0, 0))[1].bit_count() for task_id in task_ids}


def held_up_each(
    board: Board, task_ids: Collection[str], most: int | None = None
) -> dict[str, int]:
    """As `held_up`, with a walk for each task: faster for a few, or if counts stop at `most`."""
    return dict(
        board.rows(
            "SELECT j.value, (WITH RECURSIVE down(id) AS (SELECT j.value UNION "
            f"SELECT c.id FROM down {_CHILDREN} LIMIT ?) SELECT count(*) - 1 FROM down) "
            "FROM json_each(?) j WHERE EXISTS (SELECT 1 FROM task_links WHERE parent_id = j.value)",
            (-1 if most is None else most + 1, among(task_ids)),
        )
    )


def above(board: Board, task_ids: Collection[str]) -> set[str]:
    """The tasks, and the open ones that they wait on, directly or not."""
    rows = board.rows(
        "WITH RECURSIVE up(id) AS (SELECT value FROM json_each(?) UNION "
        f"SELECT p.id FROM up {_PARENTS} WHERE p.status {_OPEN}) SELECT id FROM up",
        (among(task_ids),),
    )
    return {row[0] for row in rows}


def _ends_first(starts: Iterable[str], edges: Mapping[str, list[str]]) -> Iterator[str]:
    """Every task that can be reached, each after those that it leads to, circles aside."""
    entered: set[str] = set()
    stack = [(start, False) for start in starts]
    while stack:
        task_id, leaving = stack.pop()
        if leaving:
            yield task_id
        elif task_id not in entered:
            entered.add(task_id)
            stack.append((task_id, True))
            stack.extend((other, False) for other in edges.get(task_id, ()))
