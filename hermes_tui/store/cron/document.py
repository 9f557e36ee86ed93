"""The text of a `jobs.json`: parsing it, and writing it with one record changed.

Hermes lays the file out in one way. Such a text is cut into one piece for each record, so that a
new version costs only the records that changed. Any other layout is parsed and written whole.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hermes_tui.model.errors import Broken

_HEAD = '{\n  "jobs": [\n    {\n'
_BETWEEN = "\n    },\n    {\n"
_TAIL = '\n    }\n  ],\n  "updated_at": '
_STAMP = re.compile(r'"[\w:.+-]*"\s*}\s*')


class Document(NamedTuple):
    records: list[Any]
    keys: Mapping[str, Any]
    """Those at the top of the file, where it is not in pieces."""
    pieces: list[str]
    """The text between each record's braces; empty if the layout is not Hermes's."""

    def replacing(self, place: int, new: list[dict[str, Any]], stamp: str) -> str:
        """The text with `new` in the place of one record, laid out as Hermes lays it out."""
        records = [*self.records[:place], *new, *self.records[place + 1 :]]
        if not (self.pieces and records):
            return json.dumps({**self.keys, "jobs": records, "updated_at": stamp}, indent=2)
        written = [json.dumps(r, indent=2).replace("\n", "\n    ")[2:-6] for r in new]
        pieces = [*self.pieces[:place], *written, *self.pieces[place + 1 :]]
        return f'{_HEAD}{_BETWEEN.join(pieces)}{_TAIL}"{stamp}"\n}}'


NO_JOBS = Document([], {}, [])


def parse(path: Path, text: str, earlier: Document) -> Document:
    """Records whose text is as in `earlier` are the same objects. Raises `Broken`."""
    end = text.rfind(_TAIL)
    if text.startswith(_HEAD) and end > len(_HEAD) and _STAMP.fullmatch(text, end + len(_TAIL)):
        pieces = text[len(_HEAD) : end].split(_BETWEEN)
        known = dict(zip(earlier.pieces, earlier.records, strict=False))
        with suppress(ValueError, RecursionError):  # a piece was no whole record after all
            records = [known.get(piece) or json.loads(f"{{{piece}}}") for piece in pieces]
            return Document(records, {}, pieces)
    whole = _parse_whole(path, text)
    return Document(whole["jobs"], whole, [])


def _parse_whole(path: Path, text: str) -> dict[str, Any]:
    way_out = "repair it or restore it from a backup"
    if not text or text.isspace():
        raise Broken(f"{path} is empty; restore it from a backup, or delete it to start anew.")
    try:
        document = json.loads(text, strict=False)  # Hermes, too, takes raw control characters
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise Broken(f"{path} is not valid JSON at {where} ({cause}); {way_out}.") from None
    except (ValueError, RecursionError):
        raise Broken(f"{path} holds a value too long or too deep to read; {way_out}.") from None
    if isinstance(document, list):
        return {"jobs": document}
    if isinstance(document, dict) and document.keys() <= {"updated_at"}:
        return {"jobs": [], **document}
    if not isinstance(document, dict) or not isinstance(document.get("jobs"), list):
        raise Broken(f'{path} does not hold {{"jobs": [...]}}; {way_out}.')
    return document
