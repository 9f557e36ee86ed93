"""Printing for commands. All of it passes here, so no stored text reaches a terminal raw."""

import json
import os
import sys
from collections.abc import Iterable, Sequence

from hermes_tui.model import text


def say(message: object = "") -> None:
    write(message)
    sys.stdout.write("\n")


def write(message: object) -> None:
    """Without a line end. Tabs stay, since a worker may read a Makefile from here."""
    pieces = message.split("\t") if isinstance(message, str) else [message]
    sys.stdout.write("\t".join(map(text.block, pieces)))


def warn(message: object) -> None:
    sys.stderr.write(text.block(message) + "\n")


def discard_output() -> None:
    """Once the reader has gone, or every later write and the flush at exit would fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say_json(value: object) -> None:
    """ASCII only, which also escapes every control character."""
    sys.stdout.write(json.dumps(value, indent=2, default=str) + "\n")


def say_json_rows(rows: Iterable[dict[str, object]]) -> None:
    """A long list of flat objects, laid out as `say_json` would, but by json's fast encoder."""
    encode = json.JSONEncoder(separators=(",\n    ", ": "), default=str).encode
    objects = ",\n".join(f"  {{\n    {encode(row)[1:-1]}\n  }}" for row in rows)
    sys.stdout.write(f"[\n{objects}\n]\n" if objects else "[]\n")


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [list(header), *([text.line(cell, 200) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell + " " * (size - _width(cell)) for cell, size in zip(row, widths, strict=True))
        say("  ".join(cells).rstrip())


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len

    return cell_len(cell)
