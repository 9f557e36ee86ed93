"""The verbs that follow work as it happens: log, tail and watch."""

import json
import re
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress

from hermes_tui.cli.arguments import add_json, at_least
from hermes_tui.cli.kanban import lines, options, shapes, worker
from hermes_tui.cli.kanban.access import board_paths, open_board
from hermes_tui.cli.output import say, say_json, write
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.task import Event, Task
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import listing, logs, reads

_COLOURS = re.compile(r"\x1b\[[0-9;:]*m")
_BATCH = 1000
_LOG_INTERVAL = 0.1


def configure_log(parser: ArgumentParser) -> None:
    options.add_task(parser)
    add = parser.add_argument
    add("--tail", type=at_least(0), metavar="BYTES", help="only the end of the log")
    add("-f", "--follow", action="store_true", help="keep printing what is added")
    add_json(parser, "print JSON, with the text exactly as it is in the file")
    parser.set_defaults(run=_log)


def _log(home: Home, args: Namespace) -> int:
    if args.json and args.follow:
        raise Failure("Give either --json or --follow.")
    task_id = worker.subject(home, args.task_id)
    path = logs.log_path(board_paths(home, args), task_id)
    with logs.Follower(path, args.tail) as follower:
        if args.follow:
            with open_board(home, args) as board:
                reads.task(board, task_id, brief=True)
            return _repeat(_LOG_INTERVAL, lambda: _copy(follower))
        if args.json:
            whole = "".join(iter(follower.read, ""))
        elif _copy(follower) not in ("", "\n"):
            say()
        if not follower.found:
            raise Refused(f"There is no log at {path}; no worker has run {task_id} yet.")
    if args.json:
        say_json({"task_id": task_id, "path": str(path), "text": whole})
    return 0


def _copy(follower: logs.Follower) -> str:
    """Print what is new, without its colour codes, and return the last character."""
    last = ""
    while piece := follower.read():
        write(_COLOURS.sub("", piece))
        last = piece[-1]
    return last


def configure_tail(parser: ArgumentParser) -> None:
    options.add_task(parser)
    _add_stream_options(parser)
    parser.set_defaults(run=_tail)


def _tail(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args) as board, board.reading():
        task = reads.task(board, task_id, brief=True)
        history, cursor = reads.events(board, task_id), reads.last_event_id(board)

    def show(event: Event, task: Task) -> None:
        if event.task_id == task_id:
            _print(args, event, task, event.kind)

    if not args.json:
        say(f"Following the events of {task_id}; Ctrl+C stops.")
    for event in history:
        show(event, task)
    return _stream(home, args, cursor, show)


def configure_watch(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--assignee", metavar="PROFILE", help="only events of this profile's tasks")
    add("--tenant", metavar="NAME", help="only events of this tenant's tasks")
    add("--kinds", default="", metavar="A,B", help="only these kinds, such as blocked,gave_up")
    _add_stream_options(parser)
    parser.set_defaults(run=_watch)


def _watch(home: Home, args: Namespace) -> int:
    kinds = args.kinds.replace(",", " ").split()
    assignee = (args.assignee or "").strip().lower()

    def show(event: Event, task: Task) -> None:
        if (
            (not kinds or event.kind in kinds)
            and (not assignee or task.assignee == assignee)
            and (not args.tenant or task.tenant == args.tenant)
        ):
            label = f"{event.task_id:10} {event.kind:18} (@{task.assignee or '-'})"
            _print(args, event, task, label)

    with open_board(home, args) as board:
        cursor = reads.last_event_id(board)
    if not args.json:
        say(f"Following the events of the board {board.paths.slug}; Ctrl+C stops.")
    return _stream(home, args, cursor, show)


def _add_stream_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--interval",
        type=_interval,
        default=0.25,
        metavar="SECONDS",
        help="how often to look (default: 0.25)",
    )
    add_json(parser, "print one JSON object a line")


def _interval(typed: str) -> float:
    with suppress(ValueError):
        if 0 <= float(typed) <= 86400:
            return max(0.05, float(typed))
    raise ArgumentTypeError("must be a number of seconds, up to a day")


def _print(args: Namespace, event: Event, task: Task, label: str) -> None:
    if args.json:
        about = {"id": event.id, "task_id": event.task_id, "assignee": task.assignee}
        say(json.dumps(about | shapes.event(event)))
    else:
        say(lines.event(event, label))


def _stream(home: Home, args: Namespace, cursor: int, show: Callable[[Event, Task], None]) -> int:
    args.board = board_paths(home, args).slug  # stay here if someone switches the current board

    def look() -> None:
        nonlocal cursor
        with open_board(home, args) as board:  # afresh, in case the file was replaced
            cursor = min(cursor, reads.last_event_id(board))
            while events := listing.events_after(board, cursor, _BATCH):
                cursor = events[-1].id
                tasks = reads.tasks(board, {event.task_id for event in events})
                for event in events:
                    show(event, tasks.get(event.task_id, Task()))

    return _repeat(args.interval, look)


def _repeat(interval: float, look: Callable[[], object]) -> int:
    with suppress(KeyboardInterrupt):
        while True:
            look()
            sys.stdout.flush()
            time.sleep(interval)
    return 0
