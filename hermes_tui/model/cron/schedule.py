"""A job's schedule: reading what a person typed, the stored form, and the next time."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from hermes_tui.model.cron import expression
from hermes_tui.model.cron.clock import Zone, read_instant
from hermes_tui.model.errors import Refused

ONCE, INTERVAL, CRON = "once", "interval", "cron"
GRACE = 120
"""Seconds that a time may be past and still count as now."""
MAX_LENGTH = 1000
_MAX_SECONDS = 100 * 365 * 86400

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?) ?([a-z]+) ?"
_DAYS_AT = r"(?:every )?([a-z, -]+?) (?:at )?([0-9]{1,2})(?::([0-9]{2}))? ?(am|pm)?"
_DAY_SETS = {"day": "*", "daily": "*", "weekday": "1-5", "weekend": "0,6"}


class Schedule(NamedTuple):
    kind: str = ""
    """`once`, `interval` or `cron`; empty if the stored schedule cannot be read."""
    display: str = ""
    minutes: float = 0
    expr: str = ""
    run_at: str = ""

    @property
    def recurs(self) -> bool:
        return self.kind in (INTERVAL, CRON)

    def stored(self) -> dict[str, Any]:
        key = {ONCE: "run_at", INTERVAL: "minutes", CRON: "expr"}[self.kind]
        return {"kind": self.kind, key: getattr(self, key), "display": self.display}


def read_schedule(stored: object) -> Schedule:
    """The `schedule` value of a job. One that Hermes could not run has no kind."""
    if not isinstance(stored, dict):
        return Schedule(display=stored if isinstance(stored, str) else "")
    kind, display = stored.get("kind"), stored.get("display")
    display = display if isinstance(display, str) else ""
    if kind == CRON:
        expr = stored.get("expr")
        if isinstance(expr, str) and 0 < len(expr) <= MAX_LENGTH:
            return Schedule(CRON, display or expr, expr=expr)
    elif kind == INTERVAL:
        minutes = stored.get("minutes")
        if isinstance(minutes, int | float) and 1 <= minutes * 60 <= _MAX_SECONDS:
            return Schedule(INTERVAL, display or f"every {minutes}m", minutes)
    elif kind == ONCE and read_instant(stored.get("run_at")) is not None:
        return Schedule(ONCE, display or f"once at {stored['run_at']}", run_at=stored["run_at"])
    return Schedule(display=display)


def next_after(schedule: Schedule, zone: Zone, after: float) -> float | None:
    """The first time later than `after`. An interval counts real minutes from `after`."""
    if schedule.kind == INTERVAL:
        return after + schedule.minutes * 60
    if schedule.kind == CRON:
        return expression.next_match(schedule.expr, zone.tz, after)
    once = read_instant(schedule.run_at)
    return once if once is not None and once > after else None


def first_run(schedule: Schedule, zone: Zone, now: float) -> str:
    """The `next_run_at` of a job that gets this schedule now, or `Refused` if it has none."""
    instant = next_after(schedule, zone, now - GRACE if schedule.kind == ONCE else now)
    if instant is not None:
        return schedule.run_at or zone.stamp(instant)
    if schedule.kind == ONCE:
        past = zone.show(read_instant(schedule.run_at))
        raise Refused(f"{past} is in the past; give the job a schedule with a later time.")
    raise Refused(f"The schedule {schedule.display!r} has no time to come; give the job another.")


def parse_schedule(typed: str, zone: Zone, now: float) -> Schedule:
    """A schedule that Hermes 0.19 can run and that has a time to come, or `Refused`."""
    if len(typed) > MAX_LENGTH:
        raise Refused(f"A schedule is limited to {MAX_LENGTH:,} characters.")
    text = " ".join(typed.split())
    schedule = _at(text, zone) or _timed(text.lower(), zone, now) or _cron(text)
    if schedule is None:
        raise Refused(
            f"{text!r} is not a schedule: write '30m' or '2030-01-31 09:00' to run once, "
            "and 'every 2h', 'weekdays at 9:00' or '0 9 * * MON-FRI' to repeat."
        )
    first_run(schedule, zone, now)
    return schedule


def _at(text: str, zone: Zone) -> Schedule | None:
    found = re.fullmatch(r"(?:once )?(?:at )?([0-9]{4}(?:-[0-9]{2}-|[0-9]{4}T).*)", text, re.I)
    if not found:
        return None
    try:
        moment = datetime.fromisoformat(found[1].upper())
        if moment.tzinfo is None:
            moment = zone.at(moment.replace(tzinfo=zone.tz).timestamp())
    except (ValueError, OverflowError):
        moment = datetime.min
    if read_instant(moment.isoformat()) is None:
        raise Refused(f"{text!r} is not a date and time: write it as 2030-01-31 09:00.")
    return Schedule(ONCE, f"once at {moment:%Y-%m-%d %H:%M}", run_at=moment.isoformat())


def _timed(text: str, zone: Zone, now: float) -> Schedule | None:
    every = text.startswith("every ")
    length = re.sub(r"^(every |(once )?in |\+ ?)", "", text)
    seconds = _seconds(f"1{length}" if every and length in _UNITS else length)
    if seconds is None:
        return None
    if seconds > _MAX_SECONDS:
        raise Refused(f"{text!r} is longer than the limit of 100 years.")
    if not every:
        return Schedule(ONCE, f"once in {length}", run_at=zone.stamp(now + seconds))
    minutes, rest = divmod(round(seconds), 60)
    if rest or not minutes:
        raise Refused(f"{text!r} cannot be kept: an interval is a whole number of minutes, from 1.")
    return Schedule(INTERVAL, f"every {minutes}m", minutes)


def _seconds(length: str) -> float | None:
    amounts = re.findall(_AMOUNT, length)
    if not amounts or re.sub(_AMOUNT, "", length) or any(u not in _UNITS for _, u in amounts):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in amounts)


def _cron(text: str) -> Schedule | None:
    expr = _days_at(text.lower()) or text
    is_nickname = expr.lower().removeprefix("@") in expression.NICKNAMES
    if not is_nickname and not re.fullmatch(r"[0-9*]\S*( \S+){3,}", expr):
        return None
    expr = expression.checked(expr)
    return Schedule(CRON, expr, expr=expr)


def _days_at(text: str) -> str | None:
    """`weekdays at 9am` or `every mon,thu 17:30` as a cron expression."""
    found = re.fullmatch(_DAYS_AT, text)
    if not found:
        return None
    hour, minute = int(found[2]), int(found[3] or 0)
    if found[4] and 1 <= hour <= 12:
        hour = hour % 12 + (12 if found[4] == "pm" else 0)
    elif found[4]:
        return None
    days = re.sub(r",? and |, ?| ", ",", found[1].replace("days", "day").replace("ends", "end"))
    expr = f"{minute} {hour} * * {_DAY_SETS.get(days, days)}"
    return expr if expression.is_valid(expr) else None
