"""The verbs of `hermes-tui cron`. A verb's module is imported only when it is used."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from hermes_tui.store.home import Home

# Each module has `configure_<verb>(parser)`, which sets the default `run(home, args) -> int`.
VERBS = {
    "list": ("reading", (), "list every profile's jobs, each with its verdict"),
    "show": ("reading", (), "show one job with its next times, history and last output"),
    "status": ("reading", (), "say what fires each profile's jobs, and what is wrong"),
    "runs": ("reading", ("history",), "list past runs"),
    "create": ("changing", ("add",), "add a job"),
    "edit": ("changing", (), "change a job"),
    "pause": ("changing", (), "keep a job from firing"),
    "resume": ("changing", (), "let a paused job fire again"),
    "run": ("changing", (), "run a job now and wait for its result"),
    "repair": ("changing", (), "set a job's next run to the time that its schedule means"),
    "remove": ("changing", ("rm", "delete"), "delete a job and its saved outputs"),
    "drift": ("timers", (), "compare the jobs with the timers that NAS has armed"),
    "reconcile": ("timers", (), "arm, re-arm and cancel timers until NAS matches the jobs"),
    "serve": ("agent", (), "fire jobs: take NAS's calls, or keep a timer of its own"),
    "tick": ("agent", (), "run the jobs that are due, once"),
}


def configure(parser: argparse.ArgumentParser, words: Sequence[str] | None) -> None:
    from hermes_tui.cli.cron.reading import list_jobs

    _add_accept_hooks(parser)
    parser.set_defaults(run=list_jobs, all=False, json=False)
    verbs = parser.add_subparsers(title="verbs", metavar="VERB")
    for name, (module, aliases, summary) in VERBS.items():
        verb = verbs.add_parser(name, aliases=aliases, help=summary, description=summary)
        if words is None or not {name, *aliases}.isdisjoint(words):
            getattr(import_module(f"hermes_tui.cli.cron.{module}"), f"configure_{name}")(verb)
            if name in ("run", "tick"):
                _add_accept_hooks(verb)
                verb.set_defaults(run=partial(_heeding_accept_hooks, verb.get_default("run")))


def _heeding_accept_hooks(
    run: Callable[[Home, argparse.Namespace], int], home: Home, args: argparse.Namespace
) -> int:
    if "accept_hooks" in args:
        home.env = {**home.env, "HERMES_ACCEPT_HOOKS": "1"}
    return run(home, args)


def _add_accept_hooks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--accept-hooks",
        action="store_true",
        default=argparse.SUPPRESS,
        help="let Hermes run shell hooks that it has not seen before",
    )
