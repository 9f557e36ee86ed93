"""Renders the pieces of a job that the list and the detail pane share."""

from collections.abc import Sequence

from hermes_tui.chronos.overview import Row
from hermes_tui.model import times
from hermes_tui.model.cron import drift, trigger, verdict
from hermes_tui.model.cron.run import Run
from hermes_tui.ui.cron.census import DRIFTED, FAILED, FINISHED, UNREADABLE
from hermes_tui.ui.draw.lines import Line, Span

STALE = "stale"
SECONDS_WITHIN = 180
NOTHING: Line = (("-", "dim"),)
_MARKS = {
    verdict.WILL_FIRE: ("✓", "good"),
    verdict.RUNNING: ("●", "active"),
    verdict.OVERDUE: ("✗", "alert"),
    verdict.NEVER: ("✗", "alert"),
    verdict.PAUSED: ("‖", "dim"),
    FINISHED: ("▫", "dim"),
    STALE: ("?", "alert"),
    UNREADABLE: ("✗", "alert"),
    DRIFTED: ("!", "warn"),
    FAILED: ("✗", "alert"),
    drift.IN_SYNC: ("✓", "good"),
    drift.MISSING: ("!", "warn"),
    drift.WRONG_TIME: ("!", "warn"),
    drift.ORPHAN: ("!", "warn"),
    trigger.UP: ("●", "good"),
    trigger.DOWN: ("✗", "alert"),
    "completed": ("✓", "good"),
    "claimed": ("●", "active"),
}
_RESULT_STYLES = {"ok": "good", "failed": "alert", "local": "dim"}


def mark(state: str) -> Span:
    """The glyph and style of a verdict, a drift, a trigger's state or a run's status."""
    return _MARKS.get(state, ("?", "ask"))


def marked(state: str) -> Line:
    glyph, style = mark(state)
    return ((f"{glyph} {state}", style),)


def outcome(word: str) -> Line:
    """A run's result, or its delivery."""
    return ((word, _RESULT_STYLES.get(word, "warn")),) if word else NOTHING


def strip(row: Row, most: int) -> Line:
    """Recent results, the newest last. Hermes before 0.19 records only the last one."""
    runs: Sequence[Run] = row.runs[:most]
    if runs:
        return tuple(mark(run.status) for run in reversed(runs))
    result = verdict.last_result(row.job)[0]
    return (mark("completed" if result == "ok" else result),) if result else NOTHING


def countdown(instant: float, now: float) -> str:
    """Seconds show only near the time: a screen full of them would never be idle."""
    return times.relative(instant, now, 1 if SECONDS_WITHIN < abs(instant - now) < 3600 else 2)
