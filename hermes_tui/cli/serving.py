"""What the commands that run a server share: where to listen, the ready line and the log."""

import argparse
import math
import sys

from hermes_tui.cli.output import say, warn
from hermes_tui.model import text, times


def add_listen_options(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address (default: %(default)s)")
    parser.add_argument(
        "--port", type=int, default=port, help="0 takes any free port (default: %(default)s)"
    )
    parser.add_argument(
        "--fd", type=int, metavar="N", help="use this inherited socket (systemd's is found alone)"
    )


def seconds(word: str) -> float:
    """An argument type."""
    value = float(word)
    if not 0 <= value < math.inf:
        raise ValueError(word)
    return value


def announce(what: str, url: str) -> None:
    """The first line on standard output, which ends with the URL. Programs wait for it."""
    say(f"{what} listening on {url}")
    sys.stdout.flush()


def log_to_stderr() -> None:
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            stamp = times.local(record.created, "%Y-%m-%d %H:%M:%S")
            message = self.format(record)
            try:
                warn(f"{stamp} {message if record.exc_info else text.line(message)}")
            except OSError:  # a closed log must not stop the work
                self.handleError(record)

    logging.basicConfig(handlers=[Handler()], format="%(message)s")
    logging.getLogger("hermes_tui").setLevel(logging.INFO)
