"""A plan for a triage task: a spec, or a graph of subtasks. Its checks, and the edits to it."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import bounded, profile_name, required

MOST_SUBTASKS = 200


class Subtask(NamedTuple):
    title: str
    body: str = ""
    assignee: str | None = None
    parents: tuple[int, ...] = ()
    """The places in the plan of those that it waits on. People count them from 1."""


class Plan(NamedTuple):
    """The first three are for the task itself, and None keeps what it has."""

    title: str | None = None
    body: str | None = None
    assignee: str | None = None
    """Empty for nobody."""
    subtasks: tuple[Subtask, ...] = ()
    rationale: str = ""


def checked(plan: Plan) -> Plan:
    """`plan` as it is stored, or `Refused`."""
    if len(plan.subtasks) > MOST_SUBTASKS:
        raise Refused(f"A plan holds at most {MOST_SUBTASKS} subtasks, not {len(plan.subtasks):,}.")
    subtasks = tuple(
        Subtask(
            required(each.title, f"The title of subtask {number}"),
            (bounded(each.body) or "").strip(),
            profile_name(each.assignee),
            tuple(dict.fromkeys(each.parents)),
        )
        for number, each in enumerate(plan.subtasks, 1)
    )
    layers(subtasks)
    return plan._replace(
        title=None if plan.title is None else required(plan.title, "A title"),
        body=bounded(plan.body),
        assignee=plan.assignee and (profile_name(plan.assignee) or ""),
        subtasks=subtasks,
    )


def layers(subtasks: Sequence[Subtask]) -> list[int]:
    """For each subtask, how many must run one after another before it. Refuses a bad graph."""
    for number, each in enumerate(subtasks, 1):
        if not all(0 <= parent < len(subtasks) for parent in each.parents):
            raise Refused(f"Subtask {number} waits on a subtask that is not in the plan.")
        if number - 1 in each.parents:
            raise Refused(f"Subtask {number} waits on itself.")
    found = [0] * len(subtasks)
    graph = TopologicalSorter({at: each.parents for at, each in enumerate(subtasks)})
    try:
        for at in graph.static_order():
            found[at] = max((found[parent] + 1 for parent in subtasks[at].parents), default=0)
    except CycleError as error:
        ring = " → ".join(str(at + 1) for at in error.args[1])
        raise Refused(f"Subtasks wait on each other in a cycle ({ring}).") from None
    return found


def with_subtask(plan: Plan, at: int, subtask: Subtask) -> Plan:
    """Replaces the one at `at`, or adds one past the end."""
    return checked(plan._replace(subtasks=(*plan.subtasks[:at], subtask, *plan.subtasks[at + 1 :])))


def without_subtask(plan: Plan, at: int) -> Plan:
    """Those that waited on it wait on its parents instead, so the order of the rest holds."""

    def rewired(subtask: Subtask) -> Subtask:
        inherited = plan.subtasks[at].parents if at in subtask.parents else ()
        parents = (parent for parent in (*subtask.parents, *inherited) if parent != at)
        return subtask._replace(parents=tuple(parent - (parent > at) for parent in parents))

    rest = (*plan.subtasks[:at], *plan.subtasks[at + 1 :])
    return checked(plan._replace(subtasks=tuple(map(rewired, rest))))


def numbers(parents: Sequence[int]) -> str:
    """`1, 3`, as `parse_numbers` reads it."""
    return ", ".join(str(parent + 1) for parent in sorted(parents))


def parse_numbers(typed: str) -> tuple[int, ...]:
    try:
        return tuple(int(word.lstrip("#")) - 1 for word in typed.replace(",", " ").split())
    except ValueError:
        raise Refused("Name the subtasks to wait on by their numbers, such as 1, 3.") from None
