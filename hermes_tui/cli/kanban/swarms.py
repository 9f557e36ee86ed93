"""The verbs for swarms: swarm, blackboard and post."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import lines, options, shapes, worker
from hermes_tui.cli.kanban.access import open_board, open_for_new_task
from hermes_tui.cli.output import say, say_json
from hermes_tui.model import swarm, text, times
from hermes_tui.model.errors import Refused
from hermes_tui.model.swarm import Entry, Swarm
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import swarms

_LOG_LINES = 5


def configure_swarm(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("goal", metavar="GOAL", help="what the swarm is to deliver")
    add(
        "--worker",
        action="append",
        required=True,
        type=options.parsed_by(swarm.parse_worker),
        metavar="PROFILE:TITLE[:SKILL,SKILL]",
        help="one of the tasks that run side by side (repeatable)",
    )
    add("--verifier", required=True, metavar="PROFILE", help="who checks the workers' results")
    add("--synthesizer", required=True, metavar="PROFILE", help="who writes the deliverable")
    options.add_placement(parser)
    add_json(parser)
    parser.set_defaults(run=_swarm)


def _swarm(home: Home, args: Namespace) -> int:
    inherited = home.env.get("HERMES_TENANT") if worker.own_task(home) else None
    with open_for_new_task(home, args) as board:
        made = swarms.create(
            board,
            args.goal,
            args.worker,
            verifier=args.verifier,
            synthesizer=args.synthesizer,
            created_by=worker.author(home, args.created_by),
            tenant=args.tenant or inherited or None,
            priority=args.priority,
            idempotency_key=args.idempotency_key,
        )
    if args.json:
        say_json(made.ids)
    else:
        say(f"Swarm root: {made.root_id}\nWorkers: {', '.join(made.worker_ids)}")
        say(f"Verifier: {made.verifier_id}\nSynthesizer: {made.synthesizer_id}")
    return 0


def configure_post(parser: ArgumentParser) -> None:
    options.add_task(parser, "the swarm's root or any member")
    parser.add_argument("key", metavar="KEY", help="a later value of a key replaces the earlier")
    parser.add_argument("value", metavar="VALUE", help="JSON, or else plain text")
    options.add_author(parser)
    parser.set_defaults(run=_post)


def _post(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    value, author = swarm.parse_value(args.value), worker.author(home, args.author)
    with open_board(home, args, write=True) as board:
        if args.task_id is None and worker.names_a_task(board, args.key):
            raise Refused(f"{args.key} is an id, so the value is missing; write ID KEY VALUE.")
        root_id = swarms.post(board, task_id, args.key, value, author=author)
    say(f"Posted {args.key} to the blackboard of {root_id}")
    return 0


def configure_blackboard(parser: ArgumentParser) -> None:
    options.add_task(parser, "the swarm's root or any member")
    add_json(parser, "print the merged values, with _authors, as Hermes merges them")
    parser.add_argument(
        "--full", action="store_true", help="add each key's history; to JSON, members and notes too"
    )
    parser.set_defaults(run=_blackboard)


def _blackboard(home: Home, args: Namespace) -> int:
    with open_board(home, args) as board, board.reading():
        root_id = swarms.blackboard_root(board, worker.subject(home, args.task_id))
        found = swarms.read(board, root_id)
    if args.json:
        say_json(_shape(found) if args.full else found.blackboard.merged)
    else:
        say("\n".join([*_members(found), *_entries(found, board.now(), args.full)]))
    return 0


def _shape(found: Swarm) -> shapes.Shape:
    def entry(each: Entry) -> shapes.Shape:
        return {"value": each.value, "author": each.author, "created_at": each.at}

    return {
        "root_id": found.root.id,
        "kind": found.topology.kind,
        "goal": found.topology.goal or found.root.title,
        "progress": found.progress._asdict(),
        "gate": found.gate and found.gate._asdict(),
        "held_up_by": [member.task.id for member in found.held_up_by],
        "members": [
            {name: getattr(member.task, name) for name in ("id", "title", "assignee", "status")}
            | {"role": member.role, "layer": member.layer, "waits_on": member.waits_on}
            for member in found.members
        ],
        "entries": {
            key: entry(each) | {"earlier": list(map(entry, each.earlier))}
            for key, each in found.blackboard.entries.items()
        },
        "notes": list(map(shapes.comment, found.blackboard.notes)),
    }


def _members(found: Swarm) -> Iterator[str]:
    yield f"{found.root.id}  {text.line(found.root.title)}"
    yield f"  progress: {found.progress.done} of {found.progress.total} done"
    if gate := found.gate:
        yield f"  gate:     {gate.verdict}" + (
            f" ({text.line(gate.reason)})" if gate.reason else ""
        )
    yield ""
    for member in found.members:
        yield f"{member.role:12} {lines.task(member.task)}"
        for line in (member.log_end or "").splitlines()[-_LOG_LINES:]:
            yield f"{'':15}| {line}"


def _entries(found: Swarm, now: int, full: bool) -> Iterator[str]:
    def told(label: str, value: str, author: str, at: int) -> str:
        line = f"  {label}{value}  ({text.line(author)}, {times.relative(at, now)})"
        return line.replace("\n", "\n      ")

    entries = [each for key, each in found.blackboard.entries.items() if key != swarm.TOPOLOGY]
    yield "\nBlackboard:" if entries else "\nBlackboard: nothing posted yet"
    for each in entries:
        yield told(f"{each.key}: ", swarm.value_text(each.value), each.author, each.at)
        for old in each.earlier if full else each.earlier[:1]:
            yield told("  was: ", swarm.value_text(old.value), old.author, old.at)
    if found.blackboard.notes:
        yield "\nNotes:"
    for note in found.blackboard.notes:
        yield told("", note.body, note.author, note.created_at)
