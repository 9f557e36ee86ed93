"""Options and value types that several verbs share."""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hermes_tui.model.errors import Missing, Refused

_BODY_MIB = 16
_OWN_TASK = "(default for a worker: its own)"


def add_task(parser: argparse.ArgumentParser, help: str = "the task") -> None:
    """An id that a worker may leave out: resolve it with `worker.subject`."""
    parser.add_argument("task_id", nargs="?", metavar="ID", help=f"{help} {_OWN_TASK}")


def add_author(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--author", metavar="NAME", help="sign it so (default: the profile)")


def add_placement(parser: argparse.ArgumentParser) -> None:
    """What a new task and a new swarm are both given."""
    add = parser.add_argument
    add("--priority", type=int, default=0, metavar="N", help="higher starts first (default: 0)")
    add("--tenant", metavar="NAME", help="the tenant that it belongs to")
    add("--created-by", metavar="NAME", help="the name to record as its creator")
    add("--idempotency-key", metavar="KEY", help="if this key was used, print that and add nothing")


def add_body(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--body", metavar="TEXT", help="what is to be done")
    either.add_argument("--body-file", metavar="FILE", help="take the body from a file; - is stdin")


def body(args: argparse.Namespace) -> str | None:
    from hermes_tui.model.new_task import MAX_CHARACTERS
    from hermes_tui.store import files

    if args.body_file is None:
        given: str | None = args.body
        return given
    if args.body_file == "-":
        with open(0, encoding="utf-8-sig", errors="surrogateescape", closefd=False) as pipe:
            return pipe.read(MAX_CHARACTERS + 1)  # past the limit, so that the store refuses it
    path = Path(os.path.expanduser(args.body_file))
    text = files.read_text(path, _BODY_MIB * files.MIB)
    if text is None:
        raise Missing(f"There is no file at {path}.")
    return text


def add_handoff(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--summary", metavar="TEXT", help="the handoff that later tasks read")
    parser.add_argument(
        "--metadata", metavar="JSON", type=json_object, help="facts for later tasks, as an object"
    )


def parsed_by(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """One of the model's parsers as the type of an argument."""

    def value(typed: str) -> Any:
        try:
            return parse(typed)
        except Refused as refusal:
            raise argparse.ArgumentTypeError(str(refusal)) from None

    return value


def json_object(typed: str) -> dict[str, Any] | None:
    if not typed.strip():
        return None
    try:
        value = json.loads(typed)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('must be a JSON object, such as {"tests": 12}')
    return value
