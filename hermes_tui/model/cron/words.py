"""A schedule in plain words."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from hermes_tui.model.cron import expression
from hermes_tui.model.cron.clock import Zone, read_instant
from hermes_tui.model.cron.expression import DAY, HOUR, MINUTE, MONTH, SECOND, WEEKDAY, YEAR
from hermes_tui.model.cron.schedule import CRON, INTERVAL, ONCE, Schedule
from hermes_tui.model.text import count

_MOST_TIMES = 6
_ORDINALS = {"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth"}


def describe(schedule: Schedule, zone: Zone) -> str:
    """`every 2 hours`, `at 09:00 on Monday to Friday`, `once, on Tue 2030-01-01 09:00 CET`."""
    if schedule.kind == ONCE:
        return f"once, on {zone.show(read_instant(schedule.run_at))}"
    if schedule.kind == INTERVAL:
        return _interval(schedule.minutes)
    if schedule.kind == CRON and expression.is_valid(schedule.expr):
        return _cron(schedule.expr)
    return "cannot be read"


def _interval(minutes: float) -> str:
    days, rest = divmod(round(minutes * 60), 86400)
    amounts = {"day": days, "hour": rest // 3600, "minute": rest // 60 % 60, "second": rest % 60}
    parts = [count(number, unit) for unit, number in amounts.items() if number] or ["moment"]
    return "every " + (parts[0].removeprefix("1 ") if len(parts) == 1 else " ".join(parts))


@lru_cache(maxsize=4096)
def _cron(expr: str) -> str:
    allowed = expression.values(expr)
    numbers = [[value for value in field if isinstance(value, int)] for field in allowed]
    time = _time_of_day(numbers[MINUTE], numbers[HOUR])
    if len(allowed) > SECOND and numbers[SECOND] != [0]:
        seconds = _cycle(numbers[SECOND], 60, "second") or f"at second {_runs(numbers[SECOND])}"
        every = time == "every minute" and seconds.startswith("every")
        time = seconds if every else f"{time} ({seconds})"
    days = _days(allowed[DAY], numbers[WEEKDAY], expression.portable(expr).split()[WEEKDAY])
    words = [time, days or ("every day" if time.startswith("at ") else "")]
    if numbers[MONTH]:
        words.append("in " + _runs(numbers[MONTH], ("", *expression.MONTHS)))
    if len(allowed) > YEAR and numbers[YEAR]:
        words.append("in " + _runs(numbers[YEAR]))
    return " ".join(filter(None, words))


def _time_of_day(minutes: list[int], hours: list[int]) -> str:
    """An empty list allows every value."""
    if 0 < len(minutes) * len(hours) <= _MOST_TIMES:
        return "at " + _listed([f"{hour:02}:{minute:02}" for hour in hours for minute in minutes])
    cycle = _cycle(minutes, 60, "minute")
    past = "at " + _listed([f":{minute:02}" for minute in minutes or [0]])
    hourly = _cycle(hours, 24, "hour")
    if hourly and not cycle:
        return f"{hourly} {past}"
    if not hours:
        return cycle
    if hours == list(range(hours[0], hours[-1] + 1)):
        first, last = (minutes[0], minutes[-1]) if minutes else (0, 59)
        span = f"from {hours[0]:02}:{first:02} to {hours[-1]:02}:{last:02}"
        return f"{cycle or ('every hour' if len(minutes) == 1 else past)} {span}"
    return f"{cycle or past} in hours {_runs(hours)}"


def _cycle(values: list[int], size: int, unit: str) -> str:
    """`every 15 minutes`, if the values start at 0 and divide their cycle evenly."""
    steps = {later - earlier for earlier, later in pairwise([*values, size])}
    if not values or (values[0] == 0 and steps == {1}):
        return f"every {unit}"
    regular = len(values) > 1 and values[0] == 0 and len(steps) == 1
    return f"every {steps.pop()} {unit}s" if regular else ""


def _days(dates: list[int | str], weekdays: list[int], weekday_field: str) -> str:
    parts = []
    if numbered := [date for date in dates if isinstance(date, int)]:
        parts.append(f"day {_runs(numbered)}")
    if "l" in dates:
        parts.append("the last day")
    parts = [f"on {' and '.join(parts)} of the month"] if parts else []
    if "#" in weekday_field or "L" in weekday_field:
        nth = _listed([_nth_weekday(item) for item in weekday_field.split(",")])
        return ", if that is ".join([*parts, nth]) if parts else f"on {nth} of the month"
    if weekdays:
        from_monday = sorted(day or 7 for day in weekdays)
        parts.append("on " + _runs(from_monday, (*expression.WEEKDAYS, "Sunday")))
    return ", and also ".join(parts)


def _nth_weekday(item: str) -> str:
    day, _, nth = item.removeprefix("L").partition("#")
    name = expression.WEEKDAYS[int(day) % 7] if day.isdecimal() else f"weekday {day}"
    return f"the {_ORDINALS.get(nth, 'last')} {name}" if nth or "L" in item else name


def _runs(numbers: Sequence[int], names: Sequence[str] = ()) -> str:
    """`1 to 5, 8 and 9`."""
    parts = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [names[number] if names else str(number) for _, number in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return _listed(parts)


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
