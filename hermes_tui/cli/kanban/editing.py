"""The verbs that change what a task says, whose it is and what it waits for."""

from argparse import ArgumentParser, Namespace

from hermes_tui.cli.arguments import at_least
from hermes_tui.cli.kanban import options, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.kanban.reporting import report
from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import claims, completion, edits, links

_NOBODY = ("none", "null", "-")


def configure_comment(parser: ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("text", nargs="+", metavar="TEXT", help="the comment")
    options.add_author(parser)
    parser.add_argument("--max-len", type=at_least(1), metavar="N", help="cut it to N characters")
    parser.set_defaults(run=_comment)


def _comment(home: Home, args: Namespace) -> int:
    first, *rest = args.text if args.task_id is None else [args.task_id, *args.text]
    with open_board(home, args, write=True) as board:
        task_id, body = worker.subject_and_text(board, first, rest)
        if args.max_len and len(body) > args.max_len:
            mark = f"\n\n[cut to {args.max_len} characters]"
            room = args.max_len - len(mark)
            body = body[:room].rstrip() + mark if room > 0 else body[: args.max_len]
        moved = edits.comment(board, task_id, body, author=worker.author(home, args.author))
    if task_id == worker.own_task(home):
        moved = moved._replace(notes=[])
    return report(f"Comment added to {task_id}", moved)


def configure_edit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task_id", metavar="ID", help="the task")
    add("--title", metavar="TEXT", help="the new title")
    options.add_body(parser)
    add("--priority", type=int, metavar="N", help="higher starts first")
    add("--result", metavar="TEXT", help="a done task's result; also the summary, if there is none")
    options.add_handoff(parser)
    parser.set_defaults(run=_edit)


def _edit(home: Home, args: Namespace) -> int:
    task_id, body = args.task_id, options.body(args)
    if args.result is None and (args.summary, args.metadata) != (None, None):
        raise Failure("--summary and --metadata go with --result; give that too.")
    if (args.title, body, args.priority, args.result) == (None,) * 4:
        raise Failure("Say what to change: --title, --body, --priority or --result.")
    with open_board(home, args, write=True) as board, board.writing():
        worker.require_own_or_steering(board, task_id)
        if (args.title, body) != (None, None):
            moved = edits.edit(board, task_id, title=args.title, body=body)
        if args.priority is not None:
            moved = edits.reprioritise(board, task_id, args.priority)
        if args.result is not None:
            moved = completion.edit_result(
                board, task_id, args.result, summary=args.summary, metadata=args.metadata
            )
    return report(f"Edited {task_id}", moved)


def configure_assign(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", help="the task")
    parser.add_argument("assignee", type=_profile, metavar="PROFILE", help="or none, for nobody")
    parser.set_defaults(run=_assign)


def _profile(typed: str) -> str | None:
    return None if typed.strip().lower() in _NOBODY else typed


def _assign(home: Home, args: Namespace) -> int:
    with open_board(home, args, write=True) as board:
        worker.require_steering(board, args.task_id)
        moved = edits.assign(board, args.task_id, args.assignee)
    return report(f"Assigned {args.task_id} to {moved.task.assignee or '(unassigned)'}", moved)


def configure_reassign(parser: ArgumentParser) -> None:
    configure_assign(parser)
    parser.add_argument("--reclaim", action="store_true", help="stop its worker, if it is running")
    parser.add_argument("--reason", metavar="TEXT", help="why it was reclaimed, for its events")
    parser.set_defaults(run=_reassign)


def _reassign(home: Home, args: Namespace) -> int:
    with open_board(home, args, write=True) as board:
        worker.require_steering(board, args.task_id)
        if args.reclaim:
            moved = claims.reassign(board, args.task_id, args.assignee, args.reason)
        else:
            moved = edits.assign(board, args.task_id, args.assignee)
    reclaimed = " (claim reclaimed)" if moved.previous_status != moved.task.status else ""
    who = moved.task.assignee or "(unassigned)"
    return report(f"Reassigned {args.task_id} to {who}{reclaimed}", moved)


def _add_pair(parser: ArgumentParser) -> None:
    parser.add_argument("parent_id", metavar="PARENT", help="the task that comes first")
    parser.add_argument("child_id", metavar="CHILD", help="the task that waits")


def configure_link(parser: ArgumentParser) -> None:
    _add_pair(parser)
    parser.set_defaults(run=_link)


def _link(home: Home, args: Namespace) -> int:
    with open_board(home, args, write=True) as board:
        moved = links.link(board, args.parent_id, args.child_id)
    return report(f"Linked {args.parent_id} -> {args.child_id}", moved)


def configure_unlink(parser: ArgumentParser) -> None:
    _add_pair(parser)
    parser.set_defaults(run=_unlink)


def _unlink(home: Home, args: Namespace) -> int:
    with open_board(home, args, write=True) as board:
        worker.require_own_or_steering(board, args.child_id)
        moved = links.unlink(board, args.parent_id, args.child_id)
    return report(f"Unlinked {args.parent_id} -> {args.child_id}", moved)
