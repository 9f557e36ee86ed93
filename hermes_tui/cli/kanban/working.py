"""The verbs of a worker's run: claim, heartbeat and complete."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from hermes_tui.cli.arguments import add_json, at_least
from hermes_tui.cli.kanban import options, shapes, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.kanban.reporting import each, report
from hermes_tui.cli.output import say_json
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.transitions import refusal
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import claims, completion, reads, workspaces, writes
from hermes_tui.store.kanban.situation import situation


def configure_claim(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", help="the task")
    parser.add_argument(
        "--ttl",
        type=at_least(1),
        metavar="SECONDS",
        help=f"how long the claim lasts without a heartbeat (default: {claims.DEFAULT_TTL})",
    )
    add_json(parser, "print the task, its run and its workspace as JSON")
    parser.set_defaults(run=_claim)


def _claim(home: Home, args: Namespace) -> int:
    task_id = args.task_id
    with open_board(home, args, write=True) as board:
        worker.require_steering(board, task_id)
        with board.reading():
            task = reads.task(board, task_id)
            if reason := refusal("claim", task, situation(board, task)):
                raise Refused(reason)
        # Before the claim, so that a workspace that cannot be made leaves no run behind.
        folder = str(workspaces.prepare(board.paths, task).path)
        moved = claims.claim(board, task_id, ttl=args.ttl)
        run_id = moved.task.current_run_id
        with board.writing():
            writes.update(board, "tasks", task_id, {"workspace_path": folder})
    if not args.json:
        return report(f"Claimed {task_id}\nWorkspace: {folder}\nRun: {run_id}", moved)
    task = moved.task._replace(workspace_path=folder)
    say_json({"task": shapes.task(task), "run_id": run_id, "workspace": folder})
    return 0


def configure_heartbeat(parser: ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("--note", metavar="TEXT", help="a word on how it is going")
    parser.set_defaults(run=_heartbeat)


def _heartbeat(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args, write=True) as board:
        moved = claims.heartbeat(board, task_id, args.note, run_id=worker.run_for(home, task_id))
    return report(f"Heartbeat recorded for {task_id}", moved)


def configure_complete(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task_ids", nargs="*", metavar="ID", help="the tasks (default for a worker: its own)")
    add("--result", metavar="TEXT", help="what came of it; also the summary, if there is none")
    options.add_handoff(parser)
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--artifact",
        **repeatable,
        type=_existing_file,
        metavar="FILE",
        help="a file to keep (repeatable)",
    )
    add(
        "--created",
        **repeatable,
        metavar="ID",
        help="a task it created, to be checked (repeatable)",
    )
    add("--force", action="store_true", help="even with a live worker (boards newer than 0.19)")
    parser.set_defaults(run=_complete)


def _existing_file(typed: str) -> str:
    """Checked now, because the scratch folder is gone once the task is done."""
    path = os.path.abspath(os.path.expanduser(typed))
    if not os.path.isfile(path):
        raise ArgumentTypeError(f"there is no file at {path}")
    return path


def _complete(home: Home, args: Namespace) -> int:
    ids = args.task_ids or [worker.subject(home, None)]
    if len(ids) > 1 and (args.summary or args.metadata or args.artifact or args.created):
        raise Failure("A handoff belongs to one task; complete them one by one, or use --result.")
    metadata = dict(args.metadata or {})
    if args.artifact:
        named = metadata.get("artifacts") or []
        named = named if isinstance(named, list) else [named]
        metadata["artifacts"] = [*named, *(path for path in args.artifact if path not in named)]
    if worker.own_task(home) and (session := home.env.get("HERMES_SESSION_ID")):
        metadata["worker_session_id"] = session

    def complete(task_id: str) -> None:
        moved = completion.complete(
            board,
            task_id,
            args.result,
            summary=args.summary,
            metadata=metadata,
            created_cards=args.created,
            force=args.force,
            run_id=worker.run_for(home, task_id),
        )
        report(f"Completed {task_id}", moved)

    with open_board(home, args, write=True) as board:
        worker.require_ids(board, ids, "--result")
        return each(ids, complete)
