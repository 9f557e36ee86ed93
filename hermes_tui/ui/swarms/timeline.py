"""Renders the members' runs as bars on one time axis."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from hermes_tui.model import times
from hermes_tui.model.swarm import Member
from hermes_tui.ui.draw.lines import Line, Span, spread

MOST_RUNS = 200
_ENDINGS: dict[str | None, Span] = {
    None: ("▸", "active"),
    "completed": ("✓", "good"),
    "blocked": ("■", "ask"),
    "reclaimed": ("×", "dim"),
    "scheduled": ("◔", "dim"),
    "review_requested": ("◆", "violet"),
    "changes_requested": ("◆", "violet"),
}
_FAILED: Span = ("✗", "alert")


class Axis(NamedTuple):
    start: float
    end: float | None
    """None while the graph is unfinished: the axis then runs up to now."""


def axis_of(members: Sequence[Member], finished: bool) -> Axis | None:
    """None if nothing has run."""
    ran = [member.runs for member in members if member.runs]
    if not ran:
        return None
    end = max(runs[-1].ended_at or runs[-1].started_at for runs in ran)
    return Axis(min(runs[0].started_at for runs in ran), end if finished else None)


def heading(axis: Axis, width: int, now: float) -> Line:
    length = (axis.end or now) - axis.start
    if axis.end:
        ends = times.local(axis.start, "%m-%d %H:%M"), f"took {times.span(length, 2)}"
    else:
        ends = f"{times.span(length, 2)} ago", "now"
    if len("".join(ends)) + 3 > width:
        ends = "runs", times.span(length)
    return spread(((f"{ends[0]} ", "dim"),), ((f" {ends[1]}", "dim"),), width, ("─", "faint"))


def bar(member: Member, axis: Axis, width: int, now: float) -> Line:
    """Each run ends in a mark for its outcome; a wait for a person is dashed."""
    end = axis.end or now

    def column(moment: float) -> int:
        share = (moment - axis.start) / max(1, end - axis.start)
        return max(0, min(width - 1, int(share * width)))

    cells: list[Span] = [("·", "faint")] * width
    last = width
    for run in member.runs[-MOST_RUNS:]:
        mark, style = _ENDINGS.get(run.outcome, _FAILED)
        first, last = column(run.started_at), column(run.ended_at or end)
        for x in range(first, last):
            if cells[x][0] == "·":  # the mark of the run before stays
                cells[x] = ("━", style)
        cells[last] = (mark, style)
    if member.task.status == "blocked":
        cells[last + 1 :] = [("╌", "ask")] * (width - last - 1)
    runs = groupby(cells, key=lambda cell: cell[1])
    return tuple(("".join(mark for mark, _ in run), style) for style, run in runs)
