"""The verbs that hold a task or let it go, from block and unblock to archive."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import options, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.kanban.reporting import each, report
from hermes_tui.cli.output import say_json
from hermes_tui.model.errors import Refused
from hermes_tui.model.task import BLOCK_KINDS
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import blocking
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Moved


def _add_reason_and_ids(parser: ArgumentParser, reason: str) -> None:
    parser.add_argument("reason", nargs="*", metavar="REASON", help=reason)
    parser.add_argument("--ids", nargs="+", default=[], metavar="ID", help="further tasks")


def configure_block(parser: ArgumentParser) -> None:
    options.add_task(parser)
    _add_reason_and_ids(parser, "the question or reason, also stored as a comment")
    parser.add_argument(
        "--kind",
        choices=BLOCK_KINDS,
        metavar="KIND",
        help="needs_input, capability or transient wait for a person; dependency waits in todo "
        "for the task's parents. A worker that repeats its last block sends the task to triage",
    )
    parser.set_defaults(run=_block)


def _block(home: Home, args: Namespace) -> int:
    def block(task_id: str) -> None:
        run_id = worker.run_for(home, task_id)
        worker.require_goal_block(board, task_id, args.kind)
        moved = blocking.block(board, task_id, reason, kind=args.kind, run_id=run_id)
        lines = {
            "todo": f"{task_id} → todo (dependency wait)",
            "triage": f"{task_id} → triage (blocked again; `unblock` resumes it)",
        }
        report(lines.get(moved.task.status, f"Blocked {task_id}"), moved, reason)

    with open_board(home, args, write=True) as board:
        first, reason = worker.subject_and_text(board, args.task_id, args.reason)
        return each([first, *args.ids], block)


def configure_schedule(parser: ArgumentParser) -> None:
    options.add_task(parser)
    _add_reason_and_ids(parser, "what it waits for, also stored as a comment; it sets no timer")
    parser.set_defaults(run=_schedule)


def _schedule(home: Home, args: Namespace) -> int:
    def schedule(task_id: str) -> None:
        moved = blocking.schedule(board, task_id, reason, run_id=worker.run_for(home, task_id))
        report(f"Scheduled {task_id}", moved, reason)

    with open_board(home, args, write=True) as board:
        first, reason = worker.subject_and_text(board, args.task_id, args.reason)
        return each([first, *args.ids], schedule)


def configure_unblock(parser: ArgumentParser) -> None:
    parser.add_argument("task_ids", nargs="+", metavar="ID", help="the tasks")
    parser.add_argument(
        "--reason", default="", metavar="TEXT", help="the answer, which the next worker reads"
    )
    parser.set_defaults(run=_unblock)


def _unblock(home: Home, args: Namespace) -> int:
    def unblock(task_id: str) -> None:
        worker.require_steering(board, task_id)
        report(f"Unblocked {task_id}", blocking.unblock(board, task_id, answer), answer)

    answer = args.reason.strip()
    with open_board(home, args, write=True) as board:
        worker.require_ids(board, args.task_ids, "--reason")
        return each(args.task_ids, unblock)


def configure_promote(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", help="the task")
    _add_reason_and_ids(parser, "why, for the task's events")
    parser.add_argument("--force", action="store_true", help="unlink the parents that are open")
    parser.add_argument("--dry-run", action="store_true", help="only say whether it would work")
    add_json(parser)
    parser.set_defaults(run=_promote)


class _Rehearsed(Exception):
    """Raised inside a transaction to undo it."""


def _promote(home: Home, args: Namespace) -> int:
    reason = " ".join(args.reason).strip() or None
    ids = dict.fromkeys([args.task_id, *args.ids])

    def promote(board: Board, task_id: str) -> Moved:
        worker.require_steering(board, task_id)
        with suppress(_Rehearsed), board.writing():
            moved = blocking.promote(board, task_id, reason, force=args.force)
            if args.dry_run:
                moved = moved._replace(notes=[])
                raise _Rehearsed
        return moved

    def as_json(board: Board, task_id: str) -> dict[str, object]:
        error = None
        try:
            promote(board, task_id)
        except Refused as refusal:
            error = str(refusal)
        asked = {"dry_run": args.dry_run, "forced": args.force, "reason": reason}
        return {"task_id": task_id, "promoted": error is None, **asked, "error": error}

    line = "Would promote {} -> ready (dry)" if args.dry_run else "Promoted {} -> ready"
    with open_board(home, args, write=True) as board:
        if not args.json:
            return each(ids, lambda name: report(line.format(name), promote(board, name), reason))
        results = [as_json(board, task_id) for task_id in ids]
    say_json(results if len(results) > 1 else results[0])
    return 0 if all(result["promoted"] for result in results) else Refused.exit_status


def configure_clear_error(parser: ArgumentParser) -> None:
    parser.add_argument("task_ids", nargs="+", metavar="ID", help="the tasks")
    parser.set_defaults(run=_clear_error)


def _clear_error(home: Home, args: Namespace) -> int:
    def clear(task_id: str) -> None:
        worker.require_steering(board, task_id)
        report(f"Cleared the error of {task_id}", blocking.clear_error(board, task_id))

    with open_board(home, args, write=True) as board:
        return each(args.task_ids, clear)


def configure_reclaim(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", help="the task")
    parser.add_argument("--reason", metavar="TEXT", help="why, for the task's events")
    parser.set_defaults(run=_reclaim)


def _reclaim(home: Home, args: Namespace) -> int:
    from hermes_tui.store.kanban import claims

    with open_board(home, args, write=True) as board:
        worker.require_steering(board, args.task_id)
        return report(f"Reclaimed {args.task_id}", claims.reclaim(board, args.task_id, args.reason))


def configure_archive(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task_ids", nargs="*", metavar="ID", help="the tasks to archive")
    add("--rm", dest="doomed", nargs="+", metavar="ID", help="delete these archived tasks for good")
    parser.set_defaults(run=_archive)


def _archive(home: Home, args: Namespace) -> int:
    from hermes_tui.store.kanban import moves

    def archive(task_id: str) -> None:
        worker.require_steering(board, task_id)
        if args.doomed:
            report(f"Deleted {task_id}", moves.delete(board, task_id))
        else:
            report(f"Archived {task_id}", moves.archive(board, task_id))

    if bool(args.task_ids) == bool(args.doomed):
        raise Refused("Give either the tasks to archive, or --rm and the archived tasks to delete.")
    with open_board(home, args, write=True) as board:
        return each(args.doomed or args.task_ids, archive)
