"""Instants as cron files hold them (ISO text), and the zone that schedules are read in."""

from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

_LAST_INSTANT = 253_000_000_000  # a little before the year 9999 ends, in any zone


class Zone(NamedTuple):
    tz: tzinfo | None = None
    """None is the host's own zone."""
    name: str = "host time"
    note: str = ""
    """Why this may not be the zone that the person meant."""

    def at(self, instant: float) -> datetime:
        return datetime.fromtimestamp(instant, UTC).astimezone(self.tz)

    def stamp(self, instant: float) -> str:
        """The instant as Hermes stores it."""
        return self.at(instant).isoformat()

    def show(self, instant: float | None) -> str:
        """`Mon 2027-03-29 09:00 CEST`, with the seconds if there are any."""
        if instant is None:
            return ""
        moment = self.at(instant)
        return moment.strftime(f"%a %Y-%m-%d %H:%M{':%S' if moment.second else ''} %Z")


def read_instant(text: object) -> float | None:
    """Epoch seconds, or None if `text` is no ISO time. Without an offset it is host time."""
    if not isinstance(text, str):
        return None
    try:
        instant = datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return instant if 0 <= instant < _LAST_INSTANT else None


def within_a_second(one: float, other: float) -> bool:
    return abs(one - other) < 1
