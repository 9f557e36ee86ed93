"""Swarms and decomposed tasks as graphs: their members, progress, gate and blackboard."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import FINISHED, Comment, Run, Task, json_object
from hermes_tui.model.transitions import gate_failed

PREFIX = "[swarm:blackboard] "
TOPOLOGY = "topology"
AUTHORS = "_authors"
MISSING = "missing"
"""The status of a member whose task was deleted."""

Kind = Literal["swarm", "decomposed"]
Role = Literal["worker", "verifier", "synthesizer", "subtask", "root"]

# Among those who hold a graph up, the ones that need a person come first.
_URGENCY = ("blocked", "triage", "review", "scheduled", "todo", "ready", "running")
_LOWEST_LAYER = {"verifier": 1, "synthesizer": 2, "root": 1}


class Worker(NamedTuple):
    """A worker to create."""

    profile: str
    title: str
    skills: tuple[str, ...] = ()


def parse_worker(spec: str) -> Worker:
    """`profile:title` or `profile:title:skill,skill`."""
    profile, title, skills = (part.strip() for part in [*spec.split(":", 2), "", ""][:3])
    if not (profile and title):
        raise Refused(
            f"{spec!r} is not a worker; write profile:title or profile:title:skill,skill."
        )
    return Worker(profile, title, tuple(filter(None, map(str.strip, skills.split(",")))))


class Topology(NamedTuple):
    """Who belongs to a graph. A decomposed task has subtasks as workers, and no gate."""

    root_id: str
    worker_ids: tuple[str, ...]
    verifier_id: str | None = None
    synthesizer_id: str | None = None
    goal: str = ""

    @property
    def kind(self) -> Kind:
        return "swarm" if self.verifier_id else "decomposed"

    @property
    def roles(self) -> dict[str, Role]:
        """The members by id. A swarm's root is done from birth, so it is not one."""
        if self.verifier_id and self.synthesizer_id:
            workers: dict[str, Role] = dict.fromkeys(self.worker_ids, "worker")
            return {**workers, self.verifier_id: "verifier", self.synthesizer_id: "synthesizer"}
        return {**dict.fromkeys(self.worker_ids, "subtask"), self.root_id: "root"}

    @property
    def ids(self) -> dict[str, Any]:
        """As Hermes prints and stores them."""
        return {
            "root_id": self.root_id,
            "worker_ids": list(self.worker_ids),
            "verifier_id": self.verifier_id,
            "synthesizer_id": self.synthesizer_id,
        }


def swarm_topology(root_id: str, value: object) -> Topology | None:
    """A `topology` entry's value, if it describes a swarm under this root."""
    if not isinstance(value, dict) or value.get("root_id", root_id) != root_id:
        return None
    workers = _ids(value.get("worker_ids"))
    ends = _ids([value.get("verifier_id"), value.get("synthesizer_id")])
    if not workers or len(ends) != 2:
        return None
    return Topology(root_id, workers, ends[0], ends[1], str(value.get("goal") or ""))


def decomposed_topology(root_id: str, payload: Mapping[str, Any]) -> Topology | None:
    """From the payload of a `decomposed` event."""
    subtasks = _ids(payload.get("child_ids"))
    return Topology(root_id, subtasks) if subtasks else None


def _ids(value: object) -> tuple[str, ...]:
    names = value if isinstance(value, list) else []
    return tuple(dict.fromkeys(name for name in names if name and isinstance(name, str)))


class Entry(NamedTuple):
    key: str
    value: Any
    author: str
    at: int
    comment_id: int
    earlier: "tuple[Entry, ...]" = ()
    """The values that this one replaced, newest first."""


class Blackboard(NamedTuple):
    entries: dict[str, Entry]
    """The winning entry of each key, in the order that the keys first appeared."""
    notes: tuple[Comment, ...]
    """Every other comment on the root, broken entries included."""

    @property
    def merged(self) -> dict[str, Any]:
        """The view that Hermes gives."""
        values = {key: entry.value for key, entry in self.entries.items()}
        authors = {key: entry.author for key, entry in self.entries.items()}
        return {**values, AUTHORS: authors} if authors else {}


def entry_text(key: str, value: object) -> str:
    """The comment that posts `value` under `key`."""
    try:
        pair = {"key": key, "value": value}
        return PREFIX + json.dumps(pair, ensure_ascii=False, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise Refused(f"The value for {key!r} cannot be stored as JSON.") from None


def parse_entry(comment: Comment) -> Entry | None:
    pair = json_object(comment.body[len(PREFIX) :]) if comment.body.startswith(PREFIX) else {}
    key = pair.get("key")
    if not key or not isinstance(key, str):
        return None
    return Entry(key, pair.get("value"), comment.author, comment.created_at, comment.id)


def parse_value(typed: str) -> Any:
    """What a person typed as a value: JSON if it is that, and otherwise the text itself."""
    try:
        value = json.loads(typed)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return typed
    return value


def value_text(value: object, indent: int | None = None) -> str:
    try:
        if isinstance(value, str):
            return value
        return json.dumps(value, ensure_ascii=False, indent=indent)
    except RecursionError:
        return "(nested too deeply to show)"


def blackboard(comments: Iterable[Comment], before: Blackboard | None = None) -> Blackboard:
    """Merge a root's comments, given oldest first, onto what the ones `before` them gave."""
    entries, notes = (dict(before.entries), list(before.notes)) if before else ({}, [])
    histories: dict[str, list[Entry]] = {}
    for comment in comments:
        if entry := parse_entry(comment):
            histories.setdefault(entry.key, []).append(entry)
        else:
            notes.append(comment)
    for key, history in histories.items():
        earlier = tuple(history[-2::-1])
        if old := entries.get(key):
            earlier += (old._replace(earlier=()), *old.earlier)
        entries[key] = history[-1]._replace(earlier=earlier) if earlier else history[-1]
    return Blackboard(entries, tuple(notes))


class Progress(NamedTuple):
    by_status: dict[str, int]
    done: int
    """Members that are done or archived."""
    total: int

    @property
    def finished(self) -> bool:
        return self.done == self.total


def progress(statuses: Iterable[str]) -> Progress:
    """From the members' statuses. Deleted members do not count."""
    counts = Counter(status for status in statuses if status != MISSING)
    return Progress(dict(counts), sum(counts[status] for status in FINISHED), counts.total())


class Member(NamedTuple):
    task: Task
    role: Role
    layer: int
    """0 for those that wait on no other member; otherwise one past their deepest parent."""
    waits_on: tuple[str, ...]
    """The members that must still finish before this one."""
    runs: tuple[Run, ...] = ()
    log_end: str | None = None
    """The end of its log, if its last run failed and left no summary."""
    parents: tuple[str, ...] = ()
    """The members that it depends on, finished or not."""


class Gate(NamedTuple):
    verdict: Literal["pending", "pass", "fail", "none"]
    """`none`: the verifier finished without saying either."""
    reason: str | None = None


class Overview(NamedTuple):
    """A graph as a list shows it."""

    topology: Topology
    title: str
    created_at: int
    progress: Progress


class Swarm(NamedTuple):
    topology: Topology
    root: Task
    members: tuple[Member, ...]
    blackboard: Blackboard

    @property
    def layers(self) -> list[list[Member]]:
        found: dict[int, list[Member]] = {}
        for member in self.members:
            found.setdefault(member.layer, []).append(member)
        return [found[layer] for layer in sorted(found)]

    @property
    def progress(self) -> Progress:
        return progress(member.task.status for member in self.members)

    @property
    def held_up_by(self) -> list[Member]:
        """The open members that wait on no other, those that need a person first."""
        front = [m for m in self.members if _is_open(m.task) and not m.waits_on]
        order = {status: rank for rank, status in enumerate(_URGENCY)}
        return sorted(front, key=lambda member: order.get(member.task.status, -1))

    @property
    def gate(self) -> Gate | None:
        """The verifier's verdict, which its status does not tell. None without a verifier."""
        verifier = next((m for m in self.members if m.role == "verifier"), None)
        if verifier is None:
            return None
        if _is_open(verifier.task):
            return Gate("pending")
        run = next((r for r in reversed(verifier.runs) if r.outcome == "completed"), Run())
        if gate_failed(run.data):
            return Gate("fail", run.summary)
        return Gate("none" if run.data.get("gate") is None else "pass", run.summary)


def members(
    topology: Topology,
    tasks: Mapping[str, Task],
    links: Iterable[tuple[str, str]],
    runs: Mapping[str, Sequence[Run]],
) -> list[Member]:
    """The members in layers. `links` are (parent, child); those to outsiders are passed over."""
    roles = topology.roles
    found = {name: tasks.get(name) or Task(name, "(deleted)", status=MISSING) for name in roles}
    parents: dict[str, list[str]] = {name: [] for name in roles}
    for parent, child in links:
        if parent in roles and child in roles:
            parents[child].append(parent)
    layers = _layers(parents)
    placed = [
        Member(
            found[name],
            role,
            max(layers[name], _LOWEST_LAYER.get(role, 0)),
            tuple(parent for parent in parents[name] if _is_open(found[parent])),
            tuple(runs.get(name, ())),
            parents=tuple(parents[name]),
        )
        for name, role in roles.items()
    ]
    return sorted(placed, key=lambda member: member.layer)


def _layers(parents: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Longest path from a source. Members of a cycle, which only a hand edit makes, stay put."""
    children: dict[str, list[str]] = {name: [] for name in parents}
    for child, names in parents.items():
        for parent in names:
            children[parent].append(child)
    unplaced = {name: len(names) for name, names in parents.items()}
    layers = dict.fromkeys(parents, 0)
    queue = [name for name, number in unplaced.items() if not number]
    for name in queue:
        for child in children[name]:
            layers[child] = max(layers[child], layers[name] + 1)
            unplaced[child] -= 1
            if not unplaced[child]:
                queue.append(child)
    return layers


def failed_silently(member: Member) -> bool:
    """Its last run ended badly and said nothing, so only the log tells why."""
    if not member.runs or not _is_open(member.task):
        return False
    run = member.runs[-1]
    return not run.summary and run.outcome in ("crashed", "timed_out", "gave_up", "rate_limited")


def _is_open(task: Task) -> bool:
    return task.status not in (*FINISHED, MISSING)
