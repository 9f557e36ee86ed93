"""Reads the sample's tasks and swarms from `story.toml`, and puts them on a board."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hermes_tui.model.new_task import NewTask
from hermes_tui.model.swarm import Topology, Worker
from hermes_tui.store.kanban import creation, swarms, writes
from hermes_tui.store.kanban.board import Board

BOARD = "scripted"
PLANNER = "planner"
_MODEL = "none: a scripted worker"


class Part(NamedTuple):
    """A task, and the script that its worker follows. `story.toml` explains the keys."""

    title: str = ""
    assignee: str = ""
    body: str | None = None
    script: str = ""
    summary: str = ""
    metadata: Mapping[str, Any] = {}
    pace: float = 1.5
    priority: int = 0
    board: str = BOARD
    hours_ago: float = 0
    after: Sequence[str] = ()
    subtask_of: str = ""
    live: bool = False
    triage: bool = False
    scheduled: str = ""
    answer: str = ""
    comments: Sequence[Sequence[str]] = ()


class Swarm(NamedTuple):
    goal: str
    workers: Sequence[Part]
    verifier: Part
    synthesizer: Part
    hours_ago: float = 0
    repeats: bool = False

    def parts(self, topology: Topology) -> dict[str, Part]:
        """By task id."""
        parts = (*self.workers, self.verifier, self.synthesizer)
        return dict(zip(topology.roles, parts, strict=False))


class Story(NamedTuple):
    roles: Sequence[str]
    boards: Mapping[str, Mapping[str, str]]
    tasks: Sequence[Part]
    swarms: Sequence[Swarm]
    chores: Sequence[Part]
    stand_ins: Mapping[str, Part]
    """For tasks that the person creates, by their role in a swarm; `task` for any other."""


def load() -> Story:
    tree = tomllib.loads(Path(__file__).with_name("story.toml").read_text("utf-8"))
    return Story(
        tree["roles"],
        tree["boards"],
        [Part(**each) for each in tree["tasks"]],
        [_swarm(**each) for each in tree["swarms"]],
        list(_chores(tree["chores"])),
        {role: Part(**each) for role, each in tree["stand_ins"].items()},
    )


def _swarm(workers: list[Any], verifier: Any, synthesizer: Any, **rest: Any) -> Swarm:
    parts = [Part(**each) for each in workers]
    return Swarm(workers=parts, verifier=Part(**verifier), synthesizer=Part(**synthesizer), **rest)


def _chores(kinds: list[dict[str, Any]]) -> Iterator[Part]:
    """One of each kind in turn, so that neighbours on the board differ."""
    for turn in range(max(len(kind["subjects"]) for kind in kinds)):
        for kind in kinds:
            for subject in kind["subjects"][turn : turn + 1]:
                told: dict[str, Any] = {
                    key: value.replace("{it}", subject) if isinstance(value, str) else value
                    for key, value in kind.items()
                    if key != "subjects"
                }
                yield Part(**told)


def create_task(board: Board, part: Part, parents: Sequence[str] = ()) -> str:
    new = NewTask(
        part.title, part.body, part.assignee, parents, triage=part.triage, created_by=PLANNER
    )
    with board.writing():
        task_id = creation.create(board, new).task.id
        cast(board, task_id, part)
    return task_id


def cast(board: Board, task_id: str, part: Part) -> None:
    """Label a task as scripted. The key finds its script, even once its title is edited."""
    values = {"idempotency_key": part.title or None, "priority": part.priority}
    writes.update(board, "tasks", task_id, values | {"model_override": _MODEL})


def create_swarm(board: Board, swarm: Swarm) -> Topology:
    with board.writing():
        topology = swarms.create(
            board,
            swarm.goal,
            [Worker(part.assignee, part.title) for part in swarm.workers],
            verifier=swarm.verifier.assignee,
            synthesizer=swarm.synthesizer.assignee,
            created_by=PLANNER,
            idempotency_key=swarm.goal,
        )
        for task_id, part in swarm.parts(topology).items():
            cast(board, task_id, part)
    return topology
