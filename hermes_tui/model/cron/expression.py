"""Cron expressions: their portable spelling, and their next time across clock changes.

croniter finds matches on a wall clock that has no zone. Placing them in a zone follows Debian's
cron: a job at a fixed time runs once on the day of a change, and one with `*` in its minute or
hour follows the clock as it is.
"""

import re
from copy import copy
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING

from hermes_tui.model.errors import Refused

if TYPE_CHECKING:
    from croniter import croniter

MONTHS = ("January", "February", "March", "April", "May", "June", "July", "August", "September",
          "October", "November", "December")  # fmt: skip
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
MINUTE, HOUR, DAY, MONTH, WEEKDAY, SECOND, YEAR = range(7)
ONE_VALUE_RANGE = re.compile(r"\b0*(\d+)-0*\1\b(/\d+)?")
"""Such as `9-9`, which croniter takes for the whole cycle."""
_ONCE_A_DAY = re.compile(r"([0-5]?[0-9]) ([01]?[0-9]|2[0-3])((?: \S+){3})")
_CACHED = 16_384


def portable(expression: str) -> str:
    """The same schedule in numbers, spelled so that every croniter reads it alike."""
    lowered = expression.strip().lower()
    fields = NICKNAMES.get(lowered.removeprefix("@"), lowered).split()
    if len(fields) > WEEKDAY:
        fields[MONTH] = _numbered(fields[MONTH], MONTHS, 1)
        fields[WEEKDAY] = re.sub(r"([1-6])-0\b", r"\1-7", _numbered(fields[WEEKDAY], WEEKDAYS, 0))
    return ONE_VALUE_RANGE.sub(r"\1", " ".join(fields)).upper()


def _numbered(field: str, names: tuple[str, ...], first: int) -> str:
    def number(word: re.Match[str]) -> str:
        known = (i for i, name in enumerate(names, first) if name.lower().startswith(word[0]))
        return str(next(known, word[0]))

    return re.sub(r"[a-z]{3,}", number, field)


def checked(expression: str) -> str:
    """`expression` as it should be stored for Hermes to run it, or `Refused`."""
    fields = portable(expression).split()
    stored = " ".join(fields)
    if not re.fullmatch(r"[0-9*,/L# -]+", stored) or not is_valid(stored):
        raise Refused(
            f"{expression!r} is not a valid cron expression: give minute (0-59), hour (0-23), "
            "day (1-31), month (1-12) and weekday (0-7), as in '30 9 * * MON-FRI'."
        )
    days_alone = " ".join([*fields[:WEEKDAY], "*"])
    if fields[WEEKDAY] != "*" and next_match(days_alone, None, 0) is None:
        fields[DAY] = "*"  # Hermes's croniter gives up on 30 February although the weekday matches
    return " ".join(fields)


def is_valid(expression: str) -> bool:
    return _parsed(_at_midnight(expression)[0]) is not None


@lru_cache(maxsize=_CACHED)
def _at_midnight(expression: str) -> tuple[str, timedelta | None]:
    """`30 9 * * 1` as `0 0 * * 1` and 9:30, so that jobs on the same days share croniter's work."""
    found = _ONCE_A_DAY.fullmatch(expression)
    if not found:
        return expression, None
    return f"0 0{found[3]}", timedelta(hours=int(found[2]), minutes=int(found[1]))


def values(expression: str) -> list[list[int | str]]:
    """What each field of a valid expression allows: numbers, `["*"]`, or `"l"` for the last day."""
    parsed = _parsed(expression)
    return [list(field) for field in parsed.expanded] if parsed else []


@lru_cache(maxsize=_CACHED)
def _parsed(expression: str) -> "croniter | None":
    from croniter import croniter

    try:
        return croniter(portable(expression), 0)
    except (ValueError, TypeError, LookupError):
        return None


def next_match(expression: str, tz: tzinfo | None, after: float) -> float | None:
    """The first time later than `after`, or None if there is none or the expression is invalid."""
    step = 1 if len(expression.split()) > SECOND else 60
    return _next_match(expression, tz, int(after) // step * step)


@lru_cache(maxsize=_CACHED)
def _next_match(expression: str, tz: tzinfo | None, after: int) -> float | None:
    parsed = _parsed(_at_midnight(expression)[0])
    if parsed is None:
        return None
    follows_clock = any(field.startswith("*") for field in parsed.expressions[:DAY])
    start = datetime.fromtimestamp(after, tz).replace(tzinfo=None, fold=0)
    try:
        found = _first_from(expression, start, tz, after, follows_clock)
        first, second = _passes(start, tz)
        if follows_clock and after < second:  # the clock is about to go back over this time
            again = start - timedelta(seconds=second - first)
            found = min(found, _first_from(expression, again, tz, after, follows_clock))
    except (ValueError, OverflowError):
        return None
    return found


def _first_from(
    expression: str, wall: datetime, tz: tzinfo | None, after: int, follows_clock: bool
) -> float:
    days, time_of_day = _at_midnight(expression)
    while True:
        if time_of_day is None:
            wall = _wall_after(expression, wall)
        else:
            midnight = datetime.combine(wall - time_of_day, time.min)
            wall = _wall_after(days, midnight) + time_of_day
        first, second = _passes(wall, tz)
        if first > second:  # the clock skips this time
            instants = [] if follows_clock else [_end_of_gap(int(second), int(first), tz)]
        else:
            instants = [first, second] if follows_clock else [first]
        for instant in instants:
            if instant > after:
                return instant


@lru_cache(maxsize=_CACHED)
def _wall_after(expression: str, wall: datetime) -> datetime:
    matches = copy(_parsed(expression))  # it keeps a position, and threads share the cached one
    assert matches is not None
    return matches.get_next(datetime, wall)


def _passes(wall: datetime, tz: tzinfo | None) -> tuple[float, float]:
    """The instants of a wall time: equal as a rule, in order if it repeats, reversed if skipped."""
    return wall.replace(tzinfo=tz).timestamp(), wall.replace(tzinfo=tz, fold=1).timestamp()


def _end_of_gap(before: int, after: int, tz: tzinfo | None) -> float:
    def offset(instant: int) -> timedelta | None:
        return datetime.fromtimestamp(instant, tz).astimezone(tz).utcoffset()

    while after - before > 1:
        middle = (before + after) // 2
        before, after = (middle, after) if offset(middle) == offset(before) else (before, middle)
    return float(after)
