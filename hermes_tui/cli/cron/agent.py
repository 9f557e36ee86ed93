"""`cron serve` and `cron tick`: the verbs that run jobs when they are due."""

import argparse

from hermes_tui.cli import serving
from hermes_tui.cli.cron.reading import named_profile
from hermes_tui.cli.cron.timers import exit_status, tell_nas
from hermes_tui.cli.output import say, warn
from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store.home import Home

PORT = 9121


def configure_serve(parser: argparse.ArgumentParser) -> None:
    serving.add_listen_options(parser, PORT)
    parser.add_argument(
        "--exit-when-idle",
        nargs="?",
        const=30.0,
        type=serving.seconds,
        metavar="SECONDS",
        help="exit once NAS is armed and nothing has happened for this long (default: 30)",
    )
    parser.set_defaults(run=_serve)


def configure_tick(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_tick)


def _serve(home: Home, args: argparse.Namespace) -> int:
    import asyncio

    from hermes_tui.chronos.serve import serve_agent
    from hermes_tui.web.server import listen, local_url

    home.require_writable()
    serving.log_to_stderr()
    with listen(args.host, args.port, args.fd, home.env) as listener:
        url = local_url(listener)
        asyncio.run(
            serve_agent(
                home, listener, args.exit_when_idle, lambda: serving.announce("Cron agent", url)
            )
        )
    return 0


def _tick(home: Home, args: argparse.Namespace) -> int:
    """Exits with 1 if a run failed, and with 2 if a job or a profile could not be tried."""
    import signal

    from hermes_tui.chronos.timer import tick

    serving.log_to_stderr()
    status, outcomes = 0, []
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # the runs end with us
    try:
        for subject, outcome in tick(home, [home.profile] if args.profile else home.profiles()):
            outcomes.append(outcome)
            if isinstance(outcome, Refused):
                say(f"{text.line(subject)}: {outcome}")
            elif isinstance(outcome, Failure):
                warn(f"{text.line(subject)}: {outcome}")
                status = outcome.exit_status
            else:
                say(f"{text.line(subject)}: {text.line(outcome.summary)}")
                status = max(status, int(not outcome.ok))
    finally:
        signal.signal(signal.SIGTERM, usual)
    if not outcomes:
        say("Nothing is due.")
    elif not all(isinstance(outcome, Failure) for outcome in outcomes):
        status = max(status, exit_status(tell_nas(home, named_profile(home, args))))
    return status
