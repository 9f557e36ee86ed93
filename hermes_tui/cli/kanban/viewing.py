"""The verbs that only look: list, show, stats, assignees, runs and context."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import lines, options, shapes, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.output import say, say_json, say_json_rows, say_table, write
from hermes_tui.model import text, times
from hermes_tui.model.errors import Failure
from hermes_tui.model.task import STATUSES, Comment, Event, Run, Task
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import listing, reads
from hermes_tui.store.kanban.board import Board

_FILTERS = (
    "assignee",
    "status",
    "tenant",
    "session_id",
    "workflow_template_id",
    "current_step_key",
)
_EVENTS_SHOWN = 20


def configure_list(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--status", metavar="STATUS", help=f"only tasks in this status: {', '.join(STATUSES)}")
    add("--assignee", metavar="PROFILE", help="only this profile's tasks")
    add("--mine", action="store_true", help="only the acting profile's tasks")
    add("--tenant", metavar="NAME", help="only this tenant's tasks")
    add("--session", dest="session_id", metavar="ID", help="only tasks made in this chat session")
    add("--workflow-template-id", metavar="ID", help="only tasks of this workflow")
    add("--step-key", dest="current_step_key", metavar="KEY", help="only tasks at this step")
    add("--archived", action="store_true", help="include archived tasks")
    add(
        "--sort",
        choices=listing.ORDERS,
        default="priority",
        metavar="ORDER",
        help=f"{', '.join(listing.ORDERS)} (default: priority, the order of dispatch)",
    )
    add_json(parser)
    parser.set_defaults(run=_list)


def _list(home: Home, args: Namespace) -> int:
    if assignee := args.assignee or (home.author if args.mine else None):
        args.assignee = assignee.strip().lower()
    where = {name: value for name in _FILTERS if (value := getattr(args, name)) is not None}
    with open_board(home, args) as board, board.reading():
        if args.status not in (None, *STATUSES) and args.status not in reads.counts(board):
            raise Failure(f"No task is {args.status!r}; the statuses are {', '.join(STATUSES)}.")
        read = listing.tasks if args.json else listing.lines
        found = read(board, where, archived=args.archived, order=args.sort)
    if args.json:
        say_json_rows(shapes.task(task) for task in found if isinstance(task, Task))
        return 0
    if others := len(home.board_slugs()) - 1:
        say(f"Board: {board.paths.slug} ({text.count(others, 'other board')})\n")
    say("\n".join(map(lines.task, found)) or "(no matching tasks)")
    return 0


class _Detail(NamedTuple):
    task: Task
    latest_summary: str | None
    parents: list[str]
    children: list[str]
    comments: list[Comment]
    events: list[Event]
    runs: list[Run]


def configure_show(parser: ArgumentParser) -> None:
    options.add_task(parser)
    _add_run_filter(parser)
    add_json(parser)
    parser.set_defaults(run=_show)


def _show(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args) as board, board.reading():
        runs = reads.runs(board, task_id)
        by_end = sorted(runs, key=lambda run: (run.ended_at or run.started_at, run.id))
        detail = _Detail(
            reads.task(board, task_id),
            next((run.summary for run in reversed(by_end) if run.summary), None),
            [parent.id for parent in reads.parents(board, task_id)],
            [child.id for child in reads.children(board, task_id)],
            reads.comments(board, task_id),
            reads.events(board, task_id, -1 if args.json else _EVENTS_SHOWN),
            _filtered(runs, args),
        )
        if not args.json:
            page = [*_facts(board, detail), *_history(detail, listing.event_count(board, task_id))]
    if args.json:
        say_json(
            detail._asdict()
            | {
                "task": shapes.task(detail.task),
                "comments": list(map(shapes.comment, detail.comments)),
                "events": list(map(shapes.event, detail.events)),
                "runs": list(map(shapes.run, detail.runs)),
            }
        )
    else:
        say("\n".join(page))
    return 0


def _facts(board: Board, detail: _Detail) -> Iterator[str]:
    task = detail.task
    yield text.line(f"Task {task.id}: {task.title}", 10_000)
    facts = {
        "status": task.status,
        "assignee": task.assignee or "-",
        "priority": task.priority,
        "tenant": task.tenant,
        "workspace": " @ ".join(filter(None, (task.workspace_kind, task.workspace_path))),
        "branch": task.branch_name,
        "skills": ", ".join(task.skill_names),
        "model": task.model_override,
        "max-retries": task.max_retries and f"{task.max_retries} (task)",
        "failures": task.consecutive_failures,
        "last error": task.last_failure_error,
        "created": f"{times.local(task.created_at)} by {task.created_by or '-'}",
        "started": times.local(task.started_at),
        "completed": times.local(task.completed_at),
        "parents": ", ".join(detail.parents),
        "children": ", ".join(detail.children),
        "odd values": "; ".join(task.flaws),
    }
    for name, value in [*facts.items(), *reads.unknown_columns(board, task.id).items()]:
        if value:
            yield f"  {name + ':':10} {text.line(value, 100_000)}"
    if task.body:
        yield f"\nBody:\n{task.body}"
    if task.result:
        yield f"\nResult:\n{task.result}"
    elif detail.latest_summary:
        yield f"\nLatest summary:\n{detail.latest_summary}"


def _history(detail: _Detail, event_count: int) -> Iterator[str]:
    if detail.comments:
        yield f"\nComments ({len(detail.comments)}):"
    for comment in detail.comments:
        said = f"{comment.author}: {comment.body}".replace("\n", "\n    ")
        yield f"  [{times.local(comment.created_at)}] {said}{lines.flaws(comment.flaws)}"
    if detail.events:
        yield f"\nEvents ({event_count}):"
    for event in detail.events:
        run_tag = f"[run {event.run_id}] " if event.run_id else ""
        yield "  " + lines.event(event, run_tag + event.kind)
    if detail.runs:
        yield f"\nRuns ({len(detail.runs)}):"
    for run in detail.runs:
        took = f"{max(0, run.ended_at - run.started_at)}s" if run.ended_at else "active"
        yield (
            f"  #{run.id:<3} {run.outcome or run.status:12} @{run.profile or '-'}  {took}  "
            f"{times.local(run.started_at)}{lines.flaws(run.flaws)}"
        )
        yield from _remarks(run, " " * 8)


def _remarks(run: Run, indent: str) -> Iterator[str]:
    for mark, remark in (("→", run.summary), ("!", run.error)):
        if remark:
            yield f"{indent}{mark} {text.line(remark, 160)}"


def _add_run_filter(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--state-type", choices=("status", "outcome"), help="keep only runs by this column")
    add("--state-name", metavar="VALUE", help="the value that --state-type must have")


def _filtered(runs: list[Run], args: Namespace) -> list[Run]:
    if (args.state_type is None) != (args.state_name is None):
        raise Failure("Give --state-type and --state-name together.")
    return [
        r for r in runs if not args.state_type or getattr(r, args.state_type) == args.state_name
    ]


def configure_runs(parser: ArgumentParser) -> None:
    options.add_task(parser)
    _add_run_filter(parser)
    add_json(parser)
    parser.set_defaults(run=_runs)


def _runs(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args) as board, board.reading():
        reads.task(board, task_id, brief=True)
        runs = _filtered(reads.runs(board, task_id), args)
    if args.json:
        say_json(list(map(shapes.run, runs)))
    elif not runs:
        say(f"(no runs yet for {task_id})")
    else:
        say(f"{'#':3}  {'OUTCOME':12}  {'PROFILE':16}  {'ELAPSED':>8}  STARTED")
        for number, run in enumerate(runs, 1):
            outcome = run.outcome or (run.status if run.ended_at else "(running)")
            took = times.span((run.ended_at or board.now()) - run.started_at)
            row = f"{number:3}  {outcome:12}  {run.profile or '-':16}  {took:>8}"
            say(f"{row}  {times.local(run.started_at)}{lines.flaws(run.flaws)}")
            for remark in _remarks(run, " " * 5):
                say(remark)
    return 0


def configure_stats(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.set_defaults(run=_stats)


def _stats(home: Home, args: Namespace) -> int:
    with open_board(home, args) as board, board.reading():
        totals, oldest, now = listing.totals(board), listing.oldest_ready(board), board.now()
    age = None if oldest is None else now - oldest
    if args.json:
        say_json(totals._asdict() | {"oldest_ready_age_seconds": age, "now": now})
        return 0
    always = [status for status in STATUSES if status not in ("review", "archived")]
    say("By status:")
    for status, number in (dict.fromkeys(always, 0) | totals.by_status).items():
        say(f"  {text.line(status):8}  {number}")
    if totals.by_assignee:
        say("\nBy assignee:")
    for name, counts in sorted(totals.by_assignee.items()):
        say(f"  {text.line(name):20}  {lines.counts(counts)}")
    if age is not None:
        say(f"\nOldest ready task age: {age}s")
    return 0


def configure_assignees(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.set_defaults(run=_assignees)


def _assignees(home: Home, args: Namespace) -> int:
    with open_board(home, args) as board:
        counts = listing.totals(board).by_assignee
    profiles = set(home.profiles())
    rows = [(name, name in profiles, counts.get(name, {})) for name in sorted({*profiles, *counts})]
    if args.json:
        say_json([dict(zip(("name", "on_disk", "counts"), row, strict=True)) for row in rows])
    else:
        say_table(
            ("NAME", "ON DISK", "COUNTS"),
            (
                (name, "yes" if there else "no", lines.counts(n) or "(idle)")
                for name, there, n in rows
            ),
        )
    return 0


def configure_context(parser: ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("--answer", metavar="TEXT", help="preview it with this answer, not stored")
    add_json(parser)
    parser.set_defaults(run=_context)


def _context(home: Home, args: Namespace) -> int:
    from hermes_tui.store.kanban.context import worker_context

    task_id = worker.subject(home, args.task_id)
    with open_board(home, args) as board:
        context = worker_context(board, task_id, args.answer)
    if args.json:
        say_json({"task_id": task_id, "context": context})
    else:
        write(context)
    return 0
