"""The argument parser of every command, built only as far as one command line needs."""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_TAKE_A_VALUE = ("--home", "--profile", "-p", "--board")


class Parser(argparse.ArgumentParser):
    """Starts faster than argparse's own, and lets options stand between the positional words."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"formatter_class": _formatter, **options})

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        found, left = super().parse_known_args(args, namespace)
        if not left or self._subparsers is not None:
            return found, left
        plain = argparse.ArgumentParser(self.prog, self.usage, parents=[self], add_help=False)
        try:
            return plain.parse_intermixed_args(args, namespace), []
        except TypeError:  # argparse cannot mix every kind of positional with options
            self.error(f"unrecognized arguments: {' '.join(left)}")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        """A mistyped command gets a suggestion, instead of a list of fifty."""
        if action.nargs == argparse.PARSER and action.choices and value not in action.choices:
            from difflib import get_close_matches

            close = get_close_matches(value, list(action.choices), 1)
            way_out = f"did you mean {close[0]!r}?" if close else f"see `{self.prog} --help`."
            self.error(f"there is no command {value!r}; {way_out}")
        super()._check_value(action, value)


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Given a width, argparse does not import shutil, and with it three compression libraries."""
    try:
        columns = os.get_terminal_size().columns or 80
    except OSError:
        columns = 80
    return argparse.HelpFormatter(prog, max_help_position=30, width=min(columns, 100) - 2)


def commands_in(words: Sequence[str] | None) -> Iterator[str]:
    """The words that are not global options or their values, up to a request for help."""
    rest = iter(words or ())
    for word in rest:
        if word in ("-h", "--help"):
            return
        if word in _TAKE_A_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            yield word


def sentence(summary: str) -> str:
    """A command's line in a list, as the description on its own page."""
    return f"{summary[0].upper()}{summary[1:]}."


def add_json(parser: argparse.ArgumentParser, help: str = "print JSON") -> None:
    parser.add_argument("--json", action="store_true", help=help)


def at_least(lowest: int) -> Callable[[str], int]:
    def number(typed: str) -> int:
        if int(typed) < lowest:
            raise argparse.ArgumentTypeError(f"must be {lowest} or more")
        return int(typed)

    return number
