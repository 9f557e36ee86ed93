"""A task's dependency tree, in both directions, cut to what a person can read."""

from collections.abc import Callable
from typing import NamedTuple

from hermes_tui.model.task import FINISHED, Task
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board

DEEPEST_INDENT = 12


class Branch(NamedTuple):
    task: Task
    depth: int
    path: tuple[bool, ...]
    """For the first levels and for this one, whether a sibling follows."""
    repeated: bool = False
    """The task stands further up in the list, with its own branches."""


class Tree(NamedTuple):
    branches: tuple[Branch, ...] = ()
    cut: bool = False


def ancestors(board: Board, task_id: str, most: int) -> Tree:
    return _walk(task_id, lambda id: reads.parents(board, id), most)


def descendants(board: Board, task_id: str, most: int) -> Tree:
    return _walk(task_id, lambda id: reads.children(board, id), most)


def _walk(root: str, neighbours: Callable[[str], list[Task]], most: int) -> Tree:
    """Nearer tasks get the room first; open ones come before finished ones."""
    below: dict[str, list[Task]] = {}
    queue, room, cut = [root], most, False
    for task_id in queue:
        if task_id not in below and not cut:
            found = sorted(neighbours(task_id), key=lambda task: task.status in FINISHED)
            cut = len(found) > room
            below[task_id] = found[:room]
            room -= len(below[task_id])
            queue += (task.id for task in below[task_id])

    branches: list[Branch] = []
    listed = {root}

    def after(task_id: str, depth: int, path: tuple[bool, ...]) -> list[Branch]:
        last_first = enumerate(below.get(task_id, [])[::-1])
        return [Branch(task, depth + 1, (*path[:DEEPEST_INDENT], i > 0)) for i, task in last_first]

    stack = after(root, 0, ())
    while stack:
        branch = stack.pop()
        task_id = branch.task.id
        branches.append(branch._replace(repeated=task_id in listed))
        if task_id not in listed:
            listed.add(task_id)
            stack += after(task_id, branch.depth, branch.path)
    return Tree(tuple(branches), cut)
