"""`specify` and `decompose`: a model plans a triage task, and the plan is applied at once."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import options, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.output import say, warn
from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.transitions import in_block_loop, listed
from hermes_tui.planning.jobs import DECOMPOSE, SPECIFY, Job
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import listing, plans
from hermes_tui.store.kanban.board import Board

if TYPE_CHECKING:
    from hermes_tui.planning.endpoint import Endpoint, ThroughHermes
    from hermes_tui.planning.planner import Outcome


def configure_specify(parser: ArgumentParser) -> None:
    _configure(parser, SPECIFY)


def configure_decompose(parser: ArgumentParser) -> None:
    _configure(parser, DECOMPOSE)


def _configure(parser: ArgumentParser, job: Job) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("task_id", nargs="?", metavar="ID", help="a task in triage")
    which.add_argument(
        "--all", action="store_true", help="every task in triage that does not wait on a person"
    )
    parser.add_argument("--tenant", metavar="NAME", help="with --all: only this tenant's")
    options.add_author(parser)
    add_json(parser, "print one JSON object a task")
    parser.epilog = f"The model is the one in {job.slot} of Hermes's config, or else the main one."
    parser.set_defaults(run=lambda home, args: _run(home, args, job))


def _run(home: Home, args: Namespace, job: Job) -> int:
    """As in Hermes, the status is 0 if any task was planned, and else 1."""
    with open_board(home, args, write=True) as board:
        task_ids = _triage_ids(board, args.tenant) if args.all else [args.task_id]
        if not task_ids:
            whose = f" for tenant {args.tenant!r}" if args.tenant else ""
            empty = json.dumps({job.deed: 0, "total": 0})
            say(empty if args.json else f"No triage tasks{whose}.")
            return 0
        from hermes_tui.planning.endpoint import find_model

        author, planned = worker.author(home, args.author), False
        try:
            model = find_model(home, job)
        except Failure as failure:
            for task_id in task_ids if args.json else ():
                _say_json(job, task_id, None, str(failure))
            raise
        for task_id in task_ids:
            try:
                outcome = _plan(board, job, model, task_id, author, swept=args.all)
            except Failure as failure:
                if args.json:
                    _say_json(job, task_id, None, str(failure))
                else:
                    warn(f"hermes-tui: {job.verb} {task_id}: {failure}")
            else:
                planned = True
                _report(job, task_id, outcome, as_json=args.json)
            sys.stdout.flush()
    return 0 if planned else Refused.exit_status


def _triage_ids(board: Board, tenant: str | None) -> list[str]:
    worker.require_operator(board.home)
    tasks = listing.tasks(board, {"status": "triage", **({"tenant": tenant} if tenant else {})})
    if asking := [task.id for task in tasks if in_block_loop(task)]:
        warn(f"Left for a person to answer: {listed(asking)}; see `hermes-tui inbox`.")
    return [task.id for task in tasks if not in_block_loop(task)]


def _plan(
    board: Board,
    job: Job,
    model: "Endpoint | ThroughHermes",
    task_id: str,
    author: str,
    *,
    swept: bool,
) -> "Outcome":
    import asyncio

    from hermes_tui.planning.chat import Progress
    from hermes_tui.planning.endpoint import ThroughHermes
    from hermes_tui.planning.planner import Outcome, hand_over, propose

    worker.require_steering(board, task_id)
    subject = plans.read_subject(board, task_id)
    if swept and in_block_loop(subject.task):
        raise Refused("It has come to wait on a person meanwhile; answer it.")
    if isinstance(model, ThroughHermes):
        warn(f"Only Hermes can reach {model.name}, so Hermes plans {task_id}.")
        return asyncio.run(hand_over(board.home, board.paths.slug, job, model, task_id, author))
    if sys.stderr.isatty():
        warn(f"Asking {model.name} about {task_id}…")
    plan = asyncio.run(propose(board.home, job, model, subject, Progress()))
    return Outcome(plan.title, plans.apply_plan(board, subject, plan, author).child_ids)


def _report(job: Job, task_id: str, outcome: "Outcome", *, as_json: bool) -> None:
    children = outcome.child_ids
    if as_json and job is SPECIFY:
        _say_json(job, task_id, outcome, "specified")
    elif as_json:
        split = f"decomposed into {len(children)} children"
        _say_json(job, task_id, outcome, split if children else "single task (no fanout)")
    elif children:
        made = f"{len(children)} children ({', '.join(children)})"
        say(f"Decomposed {task_id} → {made}; root promoted to todo")
    else:
        whole = "" if job is SPECIFY else " (no fanout)"
        title = f" — retitled: {text.line(outcome.new_title)!r}" if outcome.new_title else ""
        say(f"Specified {task_id} → todo{whole}{title}")


def _say_json(job: Job, task_id: str, outcome: "Outcome | None", reason: str) -> None:
    children = outcome.child_ids if outcome else []
    graph = {"fanout": bool(children), "child_ids": children or None} if job is DECOMPOSE else {}
    shape = {"task_id": task_id, "ok": outcome is not None, "reason": reason, **graph}
    say(json.dumps({**shape, "new_title": outcome.new_title if outcome else None}))
