"""The verbs of the review flow. `complete` approves."""

from argparse import ArgumentParser, Namespace

from hermes_tui.cli.kanban import options, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.kanban.reporting import each, report
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import review


def configure_request_review(parser: ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("--reviewer", metavar="PROFILE", help="default: the one who last reviewed")
    options.add_handoff(parser)
    parser.set_defaults(run=_request_review)


def _request_review(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args, write=True) as board:
        moved = review.request_review(
            board,
            task_id,
            args.summary,
            reviewer=args.reviewer,
            metadata=args.metadata,
            run_id=worker.run_for(home, task_id),
        )
    return report(f"Sent {task_id} to review by {moved.task.assignee or '(unassigned)'}", moved)


def configure_request_changes(parser: ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("reason", nargs="*", metavar="REASON", help="what must change")
    parser.set_defaults(run=_request_changes)


def _request_changes(home: Home, args: Namespace) -> int:
    with open_board(home, args, write=True) as board:
        task_id, reason = worker.subject_and_text(board, args.task_id, args.reason)
        moved = review.request_changes(board, task_id, reason, run_id=worker.run_for(home, task_id))
    return report(f"Sent {task_id} back to {moved.task.assignee}", moved, reason)


def configure_reopen_review(parser: ArgumentParser) -> None:
    parser.add_argument("task_ids", nargs="+", metavar="ID", help="the tasks")
    parser.add_argument("--reason", metavar="TEXT", help="why, stored as a comment")
    parser.set_defaults(run=_reopen_review)


def _reopen_review(home: Home, args: Namespace) -> int:
    def reopen(task_id: str) -> None:
        worker.require_steering(board, task_id)
        moved = review.reopen_review(board, task_id, args.reason)
        report(f"Reopened {task_id} -> {moved.task.status}", moved, args.reason)

    with open_board(home, args, write=True) as board:
        return each(args.task_ids, reopen)
