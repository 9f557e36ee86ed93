"""The `hermes-tui` command: global options, the command groups and exit statuses."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from hermes_tui.cli.arguments import Parser, commands_in, sentence
from hermes_tui.cli.output import discard_output, warn
from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home, find_home
from hermes_tui.version import VERSION

# Each module has `configure(parser, words)`, which sets the default `run(home, args) -> int`.
# `words` is the command line, so that a large group can build only the verb that is in use;
# None asks for everything.
GROUPS = {
    "demo": ("demo", "try the app on a living sample home"),
    "kanban": ("kanban.parser", "read and change a board"),
    "inbox": ("inbox", "list what waits on a person, on all boards"),
    "cron": ("cron.parser", "read, change and run cron jobs"),
    "nas": ("nas", "host a NAS, the timer service of Chronos"),
    "doctor": ("doctor", "report the paths found and every problem"),
    "completion": ("completion", "print a completion script for a shell"),
}
NEED_NO_HOME = ("demo", "completion")
INTERRUPTED = 130
PIPE_CLOSED = 141


def build_parser(words: Sequence[str] | None = None) -> argparse.ArgumentParser:
    parser = Parser(
        prog="hermes-tui",
        description="A live board, inbox, swarm view and cron panel for Hermes Agent. "
        "Without a command, it opens the app.",
        epilog="Exit status: 0 done, 1 refused or something found, 2 could not run.",
    )
    parser.add_argument("--version", action="version", version=f"hermes-tui {VERSION}")
    parser.add_argument("--home", metavar="DIR", help="the Hermes home (default: as Hermes finds)")
    parser.add_argument("-p", "--profile", metavar="NAME", help="the profile to act as")
    parser.add_argument("--board", metavar="SLUG", help="the board (default: the current one)")
    parser.add_argument("--read-only", action="store_true", help="refuse every write")
    parser.set_defaults(run=_open_app)
    groups = parser.add_subparsers(title="commands", metavar="COMMAND")
    chosen = next(commands_in(words), None)
    for name in [chosen] if chosen in GROUPS else GROUPS:
        module, summary = GROUPS[name]
        group = groups.add_parser(name, help=summary, description=sentence(summary))
        if words is None or name in words:
            import_module(f"hermes_tui.cli.{module}").configure(group, words)
    return parser


def _open_app(home: Home, args: argparse.Namespace) -> int:
    from hermes_tui.ui.launch import launch

    return launch(home, args.board)


def _home_for(words: Sequence[str], args: argparse.Namespace) -> Home:
    """A command that needs no home gets one that leads nowhere, and the real one is not read."""
    if next(commands_in(words), None) in NEED_NO_HOME:
        return Home(Path(os.devnull), env={}, read_only=True)
    return find_home(args.home, args.profile, read_only=args.read_only)


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - it was closed: `>&-`
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may not be UTF-8
    try:
        args = build_parser(words).parse_args(words)
        status: int = args.run(_home_for(words, args), args)
        sys.stdout.flush()
    except Failure as failure:
        warn(f"hermes-tui: {failure}")
        return failure.exit_status
    except BrokenPipeError:
        discard_output()
        return PIPE_CLOSED
    except OSError as error:
        warn(f"hermes-tui: {error}")
        return Failure.exit_status
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
