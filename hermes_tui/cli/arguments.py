"""The argument parser of every command, built only as far as one command line needs."""

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import Any

_TAKE_A_VALUE = ("--home", "--profile", "-p", "--board")


class Parser(argparse.ArgumentParser):
    """Starts faster than argparse's own, and lets options stand between the positional words."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"formatter_class": _formatter, **options})

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        found, left = super().parse_known_args(args, namespace)
        if left and self._subparsers is None:
            plain = argparse.ArgumentParser(self.prog, parents=[self], add_help=False)
            return plain.parse_known_intermixed_args(args, namespace)
        return found, left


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
