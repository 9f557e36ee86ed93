"""Creates swarms, posts to their blackboards, and reads them and decomposed tasks as graphs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from hermes_tui.model import swarm
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.new_task import NewTask, required
from hermes_tui.model.swarm import Member, Overview, Swarm, Topology, Worker
from hermes_tui.model.task import Comment, Event, Run, Task
from hermes_tui.store.kanban import completion, creation, edits, logs, reads
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import AMONG, among

_LOG_END_BYTES = 2000
_STAMPS = f"""
SELECT t.id, t.status, t.title, t.assignee, (
    SELECT group_concat(printf('%s %s %s', id, ended_at, length(summary)) || ifnull(metadata, ''))
    FROM task_runs WHERE task_id = t.id
) FROM tasks t WHERE t.id {AMONG}"""
_ROOT_BODY = """\
The anchor of a swarm. It is done from the start, so that the workers can begin; its comments \
are their blackboard.

Goal:
{goal}"""
_VERIFIER_BODY = """\
Check what each worker handed over, and the blackboard, against the goal. If it holds up, complete \
with the metadata {"gate": "pass"}. If not, block and say exactly what is lacking."""
_SYNTHESIZER_BODY = """\
Once the verifier's gate has passed, turn the workers' checked results into the one deliverable \
that the goal asks for."""
_PROTOCOL = """

## Swarm protocol
- The swarm's root, whose comments are the shared blackboard: `{root_id}`.
- Before you start, read that root and the handoffs in your own context.
- To share a finding, comment on the root: `{prefix}{{"key": "name", "value": "any JSON"}}`.
- When you complete, give facts that a program could use as metadata.
- Goal: {goal}
"""


def create(
    board: Board,
    goal: str,
    workers: Sequence[Worker],
    *,
    verifier: str,
    synthesizer: str,
    created_by: str | None = None,
    tenant: str | None = None,
    priority: int = 0,
    idempotency_key: str | None = None,
) -> Topology:
    """The whole graph or nothing. A key that was used before gives that swarm again."""
    goal, author = required(goal, "The goal"), created_by or board.home.author
    if not workers:
        raise Refused("A swarm needs at least one worker.")
    common = NewTask("", created_by=author, tenant=tenant, priority=priority)
    with board.writing():
        if twin := creation.find_by_key(board, idempotency_key):
            if existing := _swarms_at(board, [twin.id]).get(twin.id):
                return existing
            raise Refused(f"{twin.id} has that idempotency key but is no whole swarm; archive it.")
        root = common._replace(
            title=f"Swarm: {goal.splitlines()[0][:80]}",
            body=_ROOT_BODY.format(goal=goal),
            assignee=author,
            idempotency_key=idempotency_key,
        )
        root_id = creation.create(board, root).task.id
        completion.complete(
            board,
            root_id,
            summary="The swarm is set up. This card's comments are its blackboard.",
            metadata={"kind": "kanban_swarm_v1", "goal": goal, "worker_count": len(workers)},
        )
        protocol = _PROTOCOL.format(root_id=root_id, prefix=swarm.PREFIX, goal=goal)

        def add(member: Worker, body: str, parents: Sequence[str]) -> str:
            new = common._replace(
                title=member.title,
                body=body + protocol,
                assignee=required(member.profile, f"The profile for {member.title!r}"),
                skills=member.skills or None,
                parents=parents,
            )
            return creation.create(board, new).task.id

        worker_ids = tuple(add(worker, worker.title, [root_id]) for worker in workers)
        check = Worker(verifier, "Verify swarm outputs", ("requesting-code-review",))
        verifier_id = add(check, _VERIFIER_BODY, worker_ids)
        write_up = Worker(synthesizer, "Synthesize swarm outputs", ("humanizer",))
        synthesizer_id = add(write_up, _SYNTHESIZER_BODY, [verifier_id])
        topology = Topology(root_id, worker_ids, verifier_id, synthesizer_id, goal)
        entry = swarm.entry_text(swarm.TOPOLOGY, topology.ids | {"goal": goal})
        edits.comment(board, root_id, entry, author=author)
    return topology


def post(board: Board, task_id: str, key: str, value: object, *, author: str | None = None) -> str:
    """Put a JSON value on the blackboard that a root or member uses. Returns the root's id."""
    key = required(key, "A key")
    if key in (swarm.TOPOLOGY, swarm.AUTHORS):
        raise Refused(f"Hermes keeps the key {key!r} for itself; choose another.")
    with board.writing():
        root_id = blackboard_root(board, task_id)
        edits.comment(board, root_id, swarm.entry_text(key, value), author=author)
    return root_id


def blackboard_root(board: Board, task_id: str) -> str:
    """A swarm's worker that was itself decomposed still shares the swarm's blackboard."""
    found = _required_graphs(board, task_id)
    return next((graph for graph in found if graph.kind == "swarm"), found[0]).root_id


def graphs(board: Board, task_id: str) -> list[Topology]:
    """The graph that a task is the root of, if any, then those that it is a member of."""
    with board.reading():
        above = board.rows(
            "WITH RECURSIVE up(id, depth) AS (SELECT ?, 0 UNION SELECT parent_id, depth + 1 "
            "FROM up JOIN task_links ON child_id = up.id WHERE depth < 3) SELECT id FROM up",
            (task_id,),
        )
        below = board.rows("SELECT child_id FROM task_links WHERE parent_id = ?", (task_id,))
        swarms = _swarms_at(board, [str(row[0]) for row in above])
        splits = _splits_at(board, [task_id, *(str(row[0]) for row in below)])
    found = [*swarms.values(), *splits.values()]
    own = [graph for graph in found if graph.root_id == task_id]
    return own + [graph for graph in found if graph.root_id != task_id and task_id in graph.roles]


def read(board: Board, task_id: str) -> Swarm:
    """The first of `graphs`, as it is now."""
    with board.reading():
        found = Follower(_required_graphs(board, task_id)[0]).read(board)
    return found._replace(members=tuple(_with_log(board, each) for each in found.members))


class Follower:
    """Reads one graph, without logs. Keep it between calls: later ones read only what changed.

    A member's task is read again when its status, title, assignee or runs change, and not for a
    heartbeat. `members` and `blackboard` stay the same objects for as long as they hold.
    """

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self._ids = (among(topology.roles),)
        self._stamps: set[tuple[Any, ...]] = set()
        self._links: list[tuple[str, str]] = []
        self._tasks: dict[str, Task] = {}
        self._runs: dict[str, list[Run]] = {}
        self._members: tuple[Member, ...] = ()
        self._blackboard = swarm.blackboard(())
        self._merged = (0, 0)
        """How many comments are in the blackboard, and the last one's id."""

    def read(self, board: Board) -> Swarm:
        with board.reading():
            root = reads.task(board, self.topology.root_id)
            self._read_members(board)
            self._read_blackboard(board)
        return Swarm(self.topology, root, self._members, self._blackboard)

    def _read_members(self, board: Board) -> None:
        stamps = set(board.rows(_STAMPS, self._ids))
        clause = f"WHERE child_id {AMONG}"
        links = board.rows(f"SELECT parent_id, child_id FROM task_links {clause}", self._ids)
        changed = {stamp[0] for stamp in stamps ^ self._stamps}
        if self._members and not changed and links == self._links:
            return
        tasks = {id: task for id, task in self._tasks.items() if id not in changed}
        tasks |= reads.tasks(board, changed)
        runs: dict[str, list[Run]] = self._runs | {id: [] for id in changed}
        clause = f"WHERE t.task_id {AMONG} ORDER BY t.started_at, t.id"
        for run in board.select(Run, clause, (among(changed),)):
            runs[run.task_id].append(run)
        self._members = tuple(swarm.members(self.topology, tasks, links, runs))
        self._stamps, self._links, self._tasks, self._runs = stamps, links, tasks, runs

    def _read_blackboard(self, board: Board) -> None:
        root_id, (count, last) = self.topology.root_id, self._merged
        stored = board.rows(
            "SELECT count(*), coalesce(max(id), 0) FROM task_comments WHERE task_id = ?", (root_id,)
        )[0]
        if stored == self._merged:
            return
        clause = "WHERE t.task_id = ? AND t.id > ? ORDER BY t.created_at, t.id"
        new = board.select(Comment, clause, (root_id, last))
        # Comments are ordered by time, so one from a slow clock may belong among the old ones.
        tail = reads.comments(board, root_id, len(new)) if count else new
        if count + len(new) == stored[0] and new == tail:
            self._blackboard = swarm.blackboard(new, self._blackboard)
        else:
            self._blackboard = swarm.blackboard(reads.comments(board, root_id))
        self._merged = stored


class Catalogue:
    """Lists one board's graphs. Keep it between calls: only the first reads the whole board."""

    def __init__(self) -> None:
        self._swarms: dict[str, Topology] = {}
        self._splits: dict[str, Topology] = {}
        self._read_up_to = (0, 0)

    def overviews(self, board: Board) -> list[Overview]:
        """Unfinished ones first, and the newest first within each. Deleted roots are left out."""
        with board.reading():
            self._catch_up(board)
            known = self._splits | self._swarms
            roles = {root_id: graph.roles for root_id, graph in known.items()}
            members = among(name for names in roles.values() for name in names)
            status = dict(board.rows(f"SELECT id, status FROM tasks WHERE id {AMONG}", (members,)))
            roots = reads.tasks(board, known)
        later_first = (roots[root_id] for root_id in reversed(known) if root_id in roots)
        found = [
            Overview(
                known[root.id],
                root.title,
                root.created_at,
                swarm.progress(str(status[name]) for name in roles[root.id] if name in status),
            )
            for root in later_first
        ]
        return sorted(found, key=lambda each: (each.progress.finished, -each.created_at))

    def _catch_up(self, board: Board) -> None:
        """No index leads to either kind of row, but ids only grow."""
        comment, event = self._read_up_to
        last = board.rows(
            "SELECT (SELECT coalesce(max(id), 0) FROM task_comments), "
            "(SELECT coalesce(max(id), 0) FROM task_events)"
        )[0]
        if last[0] < comment or last[1] < event:  # rows were deleted, or the file was replaced
            self._swarms, self._splits, comment, event = {}, {}, 0, 0
        self._swarms |= _swarms(board, "t.id > ?", comment)
        self._splits |= _splits(board, "t.id > ?", event)
        self._read_up_to = last


def _required_graphs(board: Board, task_id: str) -> list[Topology]:
    reads.task(board, task_id, brief=True)
    found = graphs(board, task_id)
    if not found:
        raise Refused(f"{task_id} is part of no swarm; create one with `hermes-tui kanban swarm`.")
    return found


def _swarms_at(board: Board, root_ids: Iterable[str]) -> dict[str, Topology]:
    return _swarms(board, f"t.task_id {AMONG}", among(root_ids))


def _splits_at(board: Board, root_ids: Iterable[str]) -> dict[str, Topology]:
    return _splits(board, f"t.task_id {AMONG}", among(root_ids))


def _swarms(board: Board, test: str, value: str | int) -> dict[str, Topology]:
    """By root. A later entry wins, unless a worker's use of the key describes no swarm."""
    clause = f"WHERE {test} AND t.body LIKE ? ORDER BY t.id"
    found = {}
    for comment in board.select(Comment, clause, (value, f'{swarm.PREFIX}%"{swarm.TOPOLOGY}"%')):
        entry = swarm.parse_entry(comment)
        if (
            entry
            and entry.key == swarm.TOPOLOGY
            and (topology := swarm.swarm_topology(comment.task_id, entry.value))
        ):
            found[comment.task_id] = topology
    return found


def _splits(board: Board, test: str, value: str | int) -> dict[str, Topology]:
    found = {}
    for event in board.select(
        Event, f"WHERE {test} AND t.kind = 'decomposed' ORDER BY t.id", (value,)
    ):
        if topology := swarm.decomposed_topology(event.task_id, event.data):
            found[event.task_id] = topology
    return found


def _with_log(board: Board, member: Member) -> Member:
    if swarm.failed_silently(member):
        with suppress(Failure):  # the graph is worth showing without it
            path = logs.log_path(board.paths, member.task.id)
            return member._replace(log_end=logs.tail(path, _LOG_END_BYTES))
    return member
