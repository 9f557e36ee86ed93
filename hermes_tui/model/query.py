"""The filter language: words, `@assignee`, `tenant:`, `status:` and `body:`."""

import re
from typing import NamedTuple

LONGEST = 500
_TERM = re.compile(r'(@|tenant:|status:|is:|body:)?(?:"([^"]*)"?|(\S*))', re.IGNORECASE)
_FIELDS = {"": "words", "@": "assignees", "tenant:": "tenants", "body:": "body"}


class Query(NamedTuple):
    """Every word must match. Of several assignees, tenants or statuses, one must, as a prefix."""

    words: tuple[str, ...] = ()
    """Each in the title or the id."""
    body: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()


def parse_query(text: str) -> Query:
    """Anything is a query: a half-typed term such as `@` or `status:` matches everything."""
    found: dict[str, list[str]] = {}
    for prefix, quoted, bare in _TERM.findall(text[:LONGEST]):
        if value := quoted or bare:
            found.setdefault(_FIELDS.get(prefix.lower(), "statuses"), []).append(value)
    return Query(**{field: tuple(values) for field, values in found.items()})
