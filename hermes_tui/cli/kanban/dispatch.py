"""The dispatcher's verbs: one pass, and the daemon."""

import argparse
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_tui.cli.arguments import add_json, at_least
from hermes_tui.cli.kanban import worker
from hermes_tui.cli.kanban.access import board_paths
from hermes_tui.cli.output import say, say_json, warn
from hermes_tui.model.errors import Refused
from hermes_tui.store.home import Home

if TYPE_CHECKING:
    from hermes_tui.dispatch.report import Report


def _add_limits(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max",
        type=at_least(0),
        metavar="N",
        help="the most tasks that run at once on a board (default: kanban.max_spawn)",
    )
    parser.add_argument(
        "--failure-limit",
        type=at_least(1),
        metavar="N",
        help="block a task after this many failures in a row (default: kanban.failure_limit, or 2)",
    )


def configure_dispatch(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="say what it would do; write nothing"
    )
    _add_limits(parser)
    add_json(parser)
    parser.set_defaults(run=_dispatch)


def _dispatch(home: Home, args: Namespace) -> int:
    from hermes_tui.dispatch.tick import dispatch_once

    report = dispatch_once(
        home,
        board_paths(home, args).slug,
        dry_run=args.dry_run,
        max_spawn=args.max,
        failure_limit=args.failure_limit,
    )
    if args.json:
        say_json(_shape(report))
    for sentence in report.sentences():
        if sentence in report.problems:
            warn(f"hermes-tui: {sentence}")
        elif not args.json:
            say(sentence)
        elif report.skipped:
            warn(f"hermes-tui: {sentence}")
    return Refused.exit_status if report.problems else 0


def _shape(report: "Report") -> dict[str, Any]:
    """The keys of `hermes kanban dispatch --json`."""

    def ended(*events: str) -> list[str]:
        return [each.task_id for each in report.ended if each.event in events]

    def held(*reasons: str) -> list[str]:
        return [task_id for task_id, each in report.held.items() if each.reason in reasons]

    capped = {task_id: report.held[task_id].assignee for task_id in held("profile_cap")}
    return {
        "reclaimed": len(ended("reclaimed", "reconciled")),
        "crashed": ended("crashed", "protocol_violation"),
        "timed_out": ended("timed_out"),
        "stale": ended("stale"),
        "auto_blocked": [each.task_id for each in report.ended if each.status == "blocked"],
        "promoted": len(report.promoted),
        "spawned": [
            {"task_id": each.task_id, "assignee": each.assignee, "workspace": each.workspace}
            for each in report.started
        ],
        "skipped_unassigned": held("unassigned"),
        "skipped_nonspawnable": held("no_profile", "no_program"),
        "skipped_per_profile_capped": [
            {"task_id": task_id, "assignee": who, "current": report.running.get(who, 0)}
            for task_id, who in capped.items()
        ],
        "auto_assigned_default": report.assigned,
    }


def configure_daemon(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--interval",
        type=_interval,
        metavar="SECONDS",
        help="the longest that a change with no event goes unseen on a large board (default: 60)",
    )
    _add_limits(parser)
    add("--pidfile", type=Path, metavar="FILE", help="keep the daemon's pid in this file")
    add("-v", "--verbose", action="store_true", help="also log why tasks are passed over")
    add("--force", action="store_true", help=argparse.SUPPRESS)  # Hermes's daemon demands it
    parser.epilog = "It serves every board, unless --board names one."
    parser.set_defaults(run=_daemon)


def _interval(typed: str) -> int:
    from hermes_tui.cli.serving import seconds

    try:
        return max(1, round(seconds(typed)))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number of seconds") from None


def _daemon(home: Home, args: Namespace) -> int:
    import logging
    import signal

    from hermes_tui.cli.serving import log_to_stderr
    from hermes_tui.dispatch.daemon import Daemon
    from hermes_tui.model.errors import Missing
    from hermes_tui.store import files
    from hermes_tui.store.kanban.rules import Limits

    worker.require_operator(home)
    if not home.root.is_dir():
        raise Missing(f"There is no home at {home.root}; create it with `hermes-tui kanban init`.")
    slug = board_paths(home, args).slug if args.board else None
    limits = Limits(args.max, args.failure_limit, args.interval)
    daemon = Daemon(home, slug, limits)
    limits.rules(home)  # settings that are wrong from the start are an error, not a log line
    log_to_stderr()
    if args.verbose:
        logging.getLogger("hermes_tui").setLevel(logging.DEBUG)

    def ready() -> None:
        boards = f"the board {slug}" if slug else "every board"
        say(f"Dispatcher (pid {os.getpid()}) serves {boards} of {home.root}")
        sys.stdout.flush()

    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                before = signal.signal(number, lambda *_: daemon.stop())
                stack.callback(signal.signal, number, before)
        if args.pidfile:
            files.replace(args.pidfile, f"{os.getpid()}\n".encode())
            stack.callback(args.pidfile.unlink, missing_ok=True)
        daemon.run(ready)
    return 0
