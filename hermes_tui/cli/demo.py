"""The `demo` command: the app on a living sample home."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home

_WELCOME = (
    "A sample home, deleted when you quit. Its workers are real processes that follow scripts. "
    "Press u to answer the question, 3 for the swarm, 4 for cron, ? for all keys."
)


def configure(parser: ArgumentParser, _words: Sequence[str] | None) -> None:
    parser.epilog = (
        "It runs the real dispatcher, NAS and cron agent in a temporary folder, with scripted "
        "workers. It needs no Hermes, model or network, and leaves nothing behind."
    )
    parser.set_defaults(run=_demo)


def _demo(_home: Home, args: Namespace) -> int:
    from hermes_tui.demo.running import running_demo

    if args.home or args.profile:
        raise Failure("The demo makes a home of its own; leave out --home and --profile.")
    with running_demo(read_only=args.read_only) as wait_for_home:
        from hermes_tui.ui.launch import launch  # while the home is being made

        return launch(wait_for_home(), args.board, welcome=_WELCOME)
