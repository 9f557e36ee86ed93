"""Renders the next 24 hours: when jobs will fire, when they only should, and the chosen one."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil

from hermes_tui.chronos.overview import Row
from hermes_tui.model.cron.clock import Zone
from hermes_tui.ui.cron import table
from hermes_tui.ui.cron.census import DAY, Census, is_sure, slots_of
from hermes_tui.ui.draw.lines import Line, fit, frame, padded, plain

_BARS = "▁▂▃▄▅▆▇█"
_LABEL_ROOM = 9


def slots_for(width: int) -> int:
    return max(0, width - 4 - _label_width(width))


def timeline(
    census: Census, chosen: Row | None, zone: Zone, now: float, width: int, height: int
) -> list[Line]:
    """The chosen job gets a lane if `height` has room for a third."""
    slots, label = slots_for(width), _label_width(width)
    counted = len(census.sure) == slots
    sure, doubtful = (census.sure, census.doubtful) if counted else ([0] * slots,) * 2
    most = max([len(_BARS) // 2, *sure, *doubtful])

    def bars(counts: Sequence[int]) -> str:
        return "".join(_BARS[ceil(7 * count / most)] if count else "·" for count in counts)

    rows = [
        _lane((("will fire", "soft"),), label, bars(sure), "good"),
        _lane((("in doubt", "warn" if any(doubtful) else "dim"),), label, bars(doubtful), "warn"),
    ]
    if chosen and slots and height > len(rows) + 2:
        due = set(slots_of(chosen, slots))
        glyph, style = ("◆", "accent") if is_sure(chosen) else ("◇", "warn")
        marks = "".join(glyph if slot in due else "·" for slot in range(slots))
        rows.append(_lane(table.name(chosen, "accent"), label, marks, style))
    title = (("Next 24 hours", "bold"),)
    box = frame(padded(rows, width), width, height, title, corner=plain(zone.name, "dim"))
    left = ("╰" + "─" * (label + 1), "faint")
    return [*box[:-1], (left, *_axis(zone, now, slots), ("─╯", "faint"))]


def _label_width(width: int) -> int:
    return 20 if width >= 140 else 10


def _lane(label: Line, label_width: int, marks: str, style: str) -> Line:
    runs = groupby(marks, lambda mark: mark == "·")
    spans = (("".join(run), "faint" if empty else style) for empty, run in runs)
    return (*fit(label, label_width - 1), (" ", ""), *spans)


def _axis(zone: Zone, now: float, slots: int) -> Line:
    """Whole hours on the zone's clock, as close together as their labels allow."""
    every = next((n for n in (1, 2, 3, 4, 6) if n * slots / 24 >= _LABEL_ROOM), 12)
    spans, used = [("┴ now ", "soft")], 6
    for quarter in range(int(now // 900) + 1, int((now + DAY) // 900)):
        moment, at = zone.at(quarter * 900), int((quarter * 900 - now) * slots / DAY)
        if moment.minute == 0 and moment.hour % every == 0 and used <= at <= slots - 7:
            words = moment.strftime("┴%H:%M " if moment.hour else "┴%a ")
            spans += ("─" * (at - used), "faint"), (words, "dim" if moment.hour else "soft")
            used = at + len(words)
    return fit(spans, slots, ("─", "faint"))
