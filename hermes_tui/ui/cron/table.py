"""Renders the list of jobs, with as many columns as there is room for."""

from collections.abc import Mapping, Sequence

from hermes_tui.chronos.overview import Orphan, Row, Section
from hermes_tui.model import text
from hermes_tui.model.cron import trigger, verdict
from hermes_tui.model.cron.clock import Zone
from hermes_tui.ui.cron import cells
from hermes_tui.ui.cron.cells import NOTHING
from hermes_tui.ui.cron.census import DAY, DRIFTED, FAILED, FINISHED, UNREADABLE, state_of
from hermes_tui.ui.draw.lines import Line, fit, joined, plain, styled, width_of
from hermes_tui.ui.draw.task import DOT

JOB, VERDICT, SCHEDULE, NEXT, DUE = "Job", "Verdict", "Schedule", "Next run", "Due"
RECENT, RESULT, DELIVERY, ARMED, DRIFT = "Recent", "Result", "Delivery", "Armed", "NAS drift"
_ORDER = (JOB, VERDICT, SCHEDULE, NEXT, DUE, RECENT, RESULT, DELIVERY, ARMED, DRIFT)
_DATED = 22
# Columns are added, and then widened, in this order for as long as they fit.
_GROWTH: tuple[dict[str, int], ...] = (
    {VERDICT: 18},
    {DRIFT: 13},
    {DUE: 12},
    {JOB: 16},
    {NEXT: 16},
    {SCHEDULE: 15},
    {RECENT: 7},
    {RESULT: 7, DELIVERY: 9},
    {JOB: 20},
    {ARMED: 16},
    {RECENT: 12, DELIVERY: 11, RESULT: 8},
    {JOB: 24, SCHEDULE: 20, VERDICT: 19, DUE: 13},
    {NEXT: _DATED, ARMED: _DATED},
    {SCHEDULE: 30},
    {JOB: 28, SCHEDULE: 34},
    {RECENT: 18},
)
_COUNTED = (UNREADABLE, verdict.OVERDUE, DRIFTED, verdict.NEVER, verdict.UNKNOWN, FAILED,
            verdict.RUNNING, verdict.WILL_FIRE, verdict.PAUSED, FINISHED)  # fmt: skip

Columns = Mapping[str, int]


def columns(width: int, *, nas: bool) -> Columns:
    widths = {JOB: min(10, width)}
    for growth in _GROWTH:
        wider = widths | {k: v for k, v in growth.items() if nas or k not in (ARMED, DRIFT)}
        if sum(wider.values()) > width:
            break
        widths = wider
    spare = width - sum(widths.values())
    if SCHEDULE in widths:
        widths[SCHEDULE] += spare // 2
    widths[JOB] += width - sum(widths.values())
    return {name: widths[name] for name in _ORDER if name in widths}


def titles(layout: Columns) -> Line:
    return _laid_out({name: ((name, "dim"),) for name in layout}, layout)


def job_row(row: Row, layout: Columns, *, stale: bool) -> Line:
    job, zone, now = row.job, row.zone, row.section.now
    result, delivery = verdict.last_result(job)
    words = row.words if job.schedule.recurs else "once" * bool(job.schedule.kind)
    schedule = words if 0 < len(words) < layout.get(SCHEDULE, 0) else job.schedule.display
    quiet = not job.enabled
    found = {
        JOB: (("⚠ " * bool(row.warnings or job.flaws), "warn"), *name(row, "dim" * quiet)),
        VERDICT: cells.marked(state_of(row)),
        SCHEDULE: plain(schedule, "dim" if quiet else "soft"),
        RECENT: cells.strip(row, layout.get(RECENT, 2) - 2),
        RESULT: cells.outcome(result),
        DELIVERY: cells.outcome(delivery),
    }
    if job.enabled and job.next_run is not None:
        late = "alert" if row.verdict.state == verdict.OVERDUE else ""
        found[NEXT] = ((_when(job.next_run, zone, now, layout), "soft"),)
        found[DUE] = ((cells.countdown(job.next_run, now), late),)
    if row.drift:
        found[DRIFT] = cells.marked(row.drift.state)
        if timer := row.drift.timer:
            found[ARMED] = (
                (_when(timer.instant, zone, now, layout), "warn" if row.drifted else "dim"),
            )
    if stale:
        found = {column: styled(cell, "dim") for column, cell in found.items()}
        found[VERDICT] = cells.marked(cells.STALE)
    return _laid_out(found, layout)


def name(row: Row, style: str) -> Line:
    return ((text.line(row.job.name, 200) or "(no name)", style),)


def orphan_row(orphan: Orphan, zone: Zone, now: float, layout: Columns) -> Line:
    timer = orphan.timer
    found = {
        JOB: plain(timer.job_id, "soft"),
        VERDICT: (("  no job", "dim"),),
        DUE: ((cells.countdown(timer.instant, now), "dim"),),
        ARMED: ((_when(timer.instant, zone, now, layout), "warn"),),
        DRIFT: cells.marked(orphan.state),
    }
    return _laid_out(found, layout)


def profile_heading(section: Section) -> Line:
    """The profile's name and zone, and what fires its jobs."""
    profile, source = section.profile, section.trigger
    glyph, style = cells.mark(source.state)
    state = plain(f"{glyph} {source.evidence}", style)
    if source.state == trigger.UP:
        state = ((f"{glyph} ", style), (f"fired by {source.name}", "dim"))
    if profile.file is None:
        state = (("✗ Its jobs.json cannot be read.", "alert"),)
    elif profile.notes:
        state = (*plain(f"! {' '.join(profile.notes)}", "warn"), ("  ", ""), *state)
    return joined((((profile.name, "bold violet"),), plain(profile.zone.name, "dim"), state))


def orphans_heading() -> Line:
    return (("NAS", "bold violet"), ("  timers whose job is in no profile", "dim"))


def note_row(sentence: str) -> Line:
    return (("  └ ", "dim"), *plain(sentence, "alert"))


def summary(jobs: int, counts: Mapping[str, int], width: int) -> Line:
    """How many jobs are in each state, the worst first, for as many states as fit."""
    line: Line = ((text.count(jobs, "job"), "bold accent"),) if jobs else ()
    for tag in filter(counts.get, _COUNTED):
        what = text.count(counts[tag], "file") if tag == UNREADABLE else f"{counts[tag]:,}"
        longer = joined((line, ((f"{what} {tag}", cells.mark(tag)[1]),)), DOT)
        if width_of(longer) > width:
            break
        line = longer
    return line


def _when(instant: float, zone: Zone, now: float, layout: Columns) -> str:
    away = abs(instant - now) / DAY
    if layout.get(NEXT, 0) >= _DATED:
        pattern = "%a %d %b %H:%M %Z" if away < 150 else "%Y-%m-%d %H:%M %Z"
    else:
        pattern = "%a %H:%M %Z" if away < 6 else "%Y-%m-%d %Z"
    return zone.at(instant).strftime(pattern)


def _laid_out(found: Mapping[str, Line], layout: Columns) -> Line:
    parts: Sequence[Line] = [
        (*fit(found.get(column, NOTHING), width - 1), (" ", "")) for column, width in layout.items()
    ]
    return tuple(span for part in parts for span in part)
