"""`hermes-tui inbox`: what waits on a person, on all boards."""

import argparse
from collections.abc import Sequence

from hermes_tui.cli.arguments import add_json, at_least
from hermes_tui.cli.kanban.access import board_paths
from hermes_tui.cli.kanban.parser import add_board
from hermes_tui.cli.kanban.why import survey_aloud, why_json, why_lines
from hermes_tui.cli.output import say, say_json, warn
from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Missing
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.inbox import Item, read_inbox, waiting


def configure(parser: argparse.ArgumentParser, _words: Sequence[str] | None) -> None:
    parser.add_argument("--limit", type=at_least(1), metavar="N", help="only the first N")
    add_board(parser, "all")
    add_json(parser)
    parser.set_defaults(run=_inbox)


def _inbox(home: Home, args: argparse.Namespace) -> int:
    if not home.kanban_root.is_dir():
        raise Missing(f"There is no Hermes home at {home.kanban_root}; name one with --home.")
    scene = survey_aloud(home)
    if args.board:
        with Board(home, board_paths(home, args).slug) as board:
            inbox = waiting(board, scene, args.limit)
    else:
        inbox = read_inbox(home, scene, args.limit)
    shown = inbox.items
    if args.json:
        say_json([why_json(i.board, i.task, i.why) | {"key": i.key} for i in shown])
    elif shown:
        say("\n\n".join(map(_lines, shown)))
        part = f"; these are the first {len(shown):,}" if len(shown) < inbox.total else ""
        say(f"\nWaiting on you: {text.count(inbox.total, 'task')}{part}.")
        if not scene.dispatcher.healthy and not scene.problems:
            say(scene.dispatcher.evidence)
    elif not inbox.unreadable:
        say("Nothing waits on you.")
    for slug, problem in inbox.unreadable.items():
        warn(f"hermes-tui: The board {slug} was not read: {problem}")
    return Failure.exit_status if inbox.unreadable else 0


def _lines(item: Item) -> str:
    task, why = item.task, item.why
    holds = f"  (holds up {why.holds_up:,})" if why.holds_up else ""
    heading = (
        f"{task.id}  {item.board}  {task.assignee or '-'}  {text.line(task.title, 200)}{holds}"
    )
    lines = why_lines(item.board, task.id, why)
    return "\n  ".join(text.line(line, 2000) for line in (heading, *lines))
