"""The `completion` command: a shell's completion script, made from the real parser."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from hermes_tui.cli.main import build_parser
from hermes_tui.model.task import STATUSES
from hermes_tui.store.home import Home

SHELLS = ("bash", "zsh", "fish")


def configure(parser: ArgumentParser, _words: Sequence[str] | None) -> None:
    parser.add_argument("shell", choices=SHELLS, help="the shell to print a script for")
    parser.epilog = 'For bash, put `eval "$(hermes-tui completion bash)"` in ~/.bashrc.'
    parser.set_defaults(run=_print_script)


def _print_script(_home: Home, args: Namespace) -> int:
    import shtab

    whole = build_parser()
    _offer_values(whole, {"FILE": shtab.FILE, "DIR": shtab.DIRECTORY})
    sys.stdout.write(shtab.complete(whole, args.shell))
    return 0


def _offer_values(parser: ArgumentParser, by_metavar: dict[str, object]) -> None:
    for action in parser._actions:
        if action.metavar in by_metavar:
            vars(action)["complete"] = by_metavar[action.metavar]
        elif action.metavar == "STATUS":  # the parser itself also takes unknown ones
            action.choices = STATUSES
        if isinstance(action.choices, dict):
            for child in action.choices.values():
                if isinstance(child, ArgumentParser):
                    _offer_values(child, by_metavar)
