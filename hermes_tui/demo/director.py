"""Keeps the demo moving: a few chores and one swarm are always under way.

A chore or swarm that comes round again replaces its finished copy, so the board stops growing.
"""

from collections.abc import Iterable

from hermes_tui.demo import story
from hermes_tui.demo.story import Story
from hermes_tui.model.task import FINISHED, Task
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import creation, logs, moves, reads, swarms
from hermes_tui.store.kanban.board import Board

_CHORES_AT_ONCE = 2
_SWARM_REST = 15
"""Seconds in which to read a swarm's outcome before the next one begins."""


def direct(home: Home, sample: Story) -> None:
    with Board(home, story.BOARD, write=True, wait=1) as board:
        _next_chore(board, sample)
        _next_swarm(board, sample)


def _next_chore(board: Board, sample: Story) -> None:
    copies = [(part, creation.find_by_key(board, part.title)) for part in sample.chores]
    busy = sum(1 for _, task in copies if task and task.status in ("ready", "running"))
    free = [(part, task) for part, task in copies if not task or task.status in FINISHED]
    if busy < _CHORES_AT_ONCE and free:
        part, last = min(free, key=lambda pair: pair[1].created_at if pair[1] else 0)
        with board.writing():
            _forget(board, [last] if last else [])
            story.create_task(board, part)


def _next_swarm(board: Board, sample: Story) -> None:
    copies = [(swarm, _last_copy(board, swarm.goal)) for swarm in sample.swarms if swarm.repeats]
    resting_since = board.now() - _SWARM_REST
    for _, tasks in copies:
        for task in tasks:
            if task.status in ("ready", "running") or (task.completed_at or 0) > resting_since:
                return
    free = [pair for pair in copies if all(task.status in FINISHED for task in pair[1])]
    if free:
        swarm, last = min(free, key=lambda pair: pair[1][0].created_at if pair[1] else 0)
        with board.writing():
            _forget(board, last)
            story.create_swarm(board, swarm)


def _last_copy(board: Board, goal: str) -> list[Task]:
    """The root and the members of a swarm, if it has run before."""
    root = creation.find_by_key(board, goal)
    if root is None:
        return []
    members = [name for graph in swarms.graphs(board, root.id) for name in graph.roles]
    return [root, *reads.tasks(board, members).values()]


def _forget(board: Board, tasks: Iterable[Task]) -> None:
    for task in tasks:
        moves.delete(board, task.id, any_status=True)
        logs.log_path(board.paths, task.id).unlink(missing_ok=True)
