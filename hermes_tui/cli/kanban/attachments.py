"""The verbs for attachments."""

import mimetypes
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import lines, options, shapes, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.output import say, say_json
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import attachments, reads


def configure_attach(parser: ArgumentParser) -> None:
    options.add_task(parser)
    add = parser.add_argument
    add("path", metavar="FILE", help="the file to copy, of at most 25 MiB")
    add("--name", help="the name to store it under (default: its own)")
    add("--content-type", metavar="TYPE", help="its MIME type (default: from the name)")
    options.add_author(parser)
    parser.set_defaults(run=_attach)


def _attach(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    source = Path(os.path.expanduser(args.path))
    with open_board(home, args, write=True) as board:
        worker.require_own_or_steering(board, task_id)
        file = attachments.attach(
            board,
            task_id,
            source,
            by=worker.author(home, args.author),
            name=args.name,
            content_type=args.content_type or mimetypes.guess_type(args.name or source.name)[0],
        )
    say(f"Attached {file.filename} to {task_id} (attachment {file.id}, {file.size} bytes)")
    return 0


def configure_attachments(parser: ArgumentParser) -> None:
    options.add_task(parser)
    add_json(parser)
    parser.set_defaults(run=_attachments)


def _attachments(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args) as board, board.reading():
        reads.task(board, task_id, brief=True)
        found = reads.attachments(board, task_id)
    if args.json:
        say_json(list(map(shapes.attachment, found)))
        return 0
    say(f"Attachments on {task_id}:" if found else f"No attachments on {task_id}")
    for file in found:
        about = f"{file.size} bytes, {file.content_type or '-'}, by {file.uploaded_by or '-'}"
        say(f"  [{file.id}] {file.filename}  ({about}){lines.flaws(file.flaws)}")
        say(f"        {file.stored_path}")
    return 0


def configure_attach_rm(parser: ArgumentParser) -> None:
    parser.add_argument("attachment_id", type=int, metavar="NUMBER", help="from `attachments`")
    parser.set_defaults(run=_attach_rm)


def _attach_rm(home: Home, args: Namespace) -> int:
    with open_board(home, args, write=True) as board:
        worker.require_own_or_steering(board, attachments.find(board, args.attachment_id).task_id)
        gone = attachments.detach(board, args.attachment_id)
    say(f"Deleted attachment {gone.id} ({gone.filename}) from {gone.task_id}")
    return 0
