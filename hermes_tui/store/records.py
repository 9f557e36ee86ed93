"""Turns SQLite rows into typed records. SQLite lets any column hold any type; this is the one
place where an odd value is converted and noted in the record's `flaws`."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, TypeVar, get_args

Record = TypeVar("Record", bound=tuple[Any, ...])


class Garbled(str):
    """Text whose stored bytes were not UTF-8."""


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Garbled(data.decode(errors="replace"))


def select_list(kind: Any, present: Collection[str], alias: str = "") -> str:
    """The columns of a record type for a SELECT, with NULL for those not `present`."""
    prefix = f"{alias}." if alias else ""
    return ", ".join(prefix + name if name in present else "NULL" for name in kind._fields[:-1])


def build(kind: type[Record], rows: Iterable[tuple[Any, ...]]) -> list[Record]:
    """Records from rows in `select_list` order. The last field of `kind` must be `flaws`."""
    records = []
    for row in rows:
        values = [*row, ()]
        for i, name, is_text, default in _misfits(kind, tuple(map(type, row))):
            if row[i] is None:
                values[i] = default
            else:
                values[i] = _as_text(row[i]) if is_text else _as_number(row[i], default)
                values[-1] += (_flaw(name, row[i]),)
        records.append(tuple.__new__(kind, values))
    return records


@lru_cache(maxsize=1024)
def _misfits(kind: Any, types: tuple[type, ...]) -> list[tuple[int, str, bool, Any]]:
    """The index, name, textuality and default of each field that cannot hold its value's type."""
    misfits = []
    for i, found in enumerate(types):
        name = kind._fields[i]
        hint = kind.__annotations__[name]
        allowed = get_args(hint) or (hint,)
        if found not in allowed:
            misfits.append((i, name, str in allowed, kind._field_defaults[name]))
    return misfits


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _as_number(value: str | bytes | float, default: int | None) -> int | None:
    from datetime import datetime

    try:
        if isinstance(value, float):
            return int(value) if abs(value) < 2**63 else default
        return int(datetime.fromisoformat(_as_text(value)).timestamp())
    except (ValueError, OverflowError):
        return default


def _flaw(name: str, value: object) -> str:
    if isinstance(value, Garbled):
        return f"{name} is not UTF-8"
    kinds: dict[type, str] = {bytes: "binary data", str: "text"}
    found = kinds.get(type(value), "the number")
    return f"{name} holds {found} {_as_text(value)[:40]!r}"
