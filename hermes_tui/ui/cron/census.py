"""What takes a look at every job: counts, the plan and the timeline. Made off the event loop."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hermes_tui.chronos.overview import Orphan, Overview, Row
from hermes_tui.model.cron import drift, trigger, verdict
from hermes_tui.model.cron.drift import Step
from hermes_tui.model.cron.job import Job
from hermes_tui.ui.draw.lines import Span

DAY = 86400
DRIFTED, FAILED, FINISHED, TROUBLE = "drifted", "failed", "finished", "trouble"
UNREADABLE, UNASKED = "unreadable", "unasked"
_BADGES = (
    (UNREADABLE, UNREADABLE, "bold alert"),
    (verdict.OVERDUE, verdict.OVERDUE, "bold alert"),
    (DRIFTED, DRIFTED, "bold warn"),
    (verdict.NEVER, "won't fire", "bold alert"),
    (verdict.UNKNOWN, verdict.UNKNOWN, "warn"),
    (FAILED, FAILED, "warn"),
)

Key = tuple[str, str]


class Census(NamedTuple):
    counts: Mapping[str, int] = {}
    tags: Mapping[Key, Sequence[str]] = {}
    """The words that each job is counted under, for the filter."""
    plan: Sequence[Step] = ()
    orphans: Sequence[Orphan] = ()
    sure: Sequence[int] = ()
    """For each slot of the next 24 hours, how many jobs will fire in it."""
    doubtful: Sequence[int] = ()
    """The same for jobs that are due, but that nothing is known to fire."""

    @property
    def badge(self) -> Span:
        """The worst that there is."""
        for tag, word, style in _BADGES:
            if number := self.counts.get(tag):
                return f"{number:,} {word}", style
        return "", "soft"


def job_key(job: Job) -> Key:
    return job.profile, job.id or job.name


def state_of(row: Row) -> str:
    """The verdict in a word. A job that has done its work is no cause for alarm."""
    return FINISHED if row.verdict.finished else row.verdict.state


def slots_of(row: Row, slots: int) -> list[int]:
    """The slots of the next 24 hours in which a job is due."""
    now = row.section.now
    return [min(slots - 1, int((at - now) * slots / DAY)) for at in row.timeline(slots)]


def is_sure(row: Row) -> bool:
    return not row.verdict.alarming and row.section.trigger.state == trigger.UP


def take_census(overview: Overview, slots: int) -> Census:
    """With no `slots`, the timeline is left out."""
    counts: Counter[str] = Counter()
    tags = {}
    alike: dict[object, list[Row]] = {}
    for row in overview.rows:
        job = row.job
        words = tags[job_key(job)] = _tags(row)
        counts.update(words)
        if slots and job.active and job.next_run is not None:
            left = job.times and job.times - job.completed
            shape = job.schedule, row.zone, job.next_run // 60, left, is_sure(row)
            alike.setdefault(shape, []).append(row)
    sure, doubtful = [0] * slots, [0] * slots
    for rows in alike.values():
        lane = sure if is_sure(rows[0]) else doubtful
        for slot in slots_of(rows[0], slots):
            lane[slot] += len(rows)
    counts[DRIFTED] += sum(orphan.state == drift.ORPHAN for orphan in overview.orphans)
    counts[UNREADABLE] += sum(section.profile.file is None for section in overview.sections)
    return Census(+counts, tags, overview.plan, overview.orphans, sure, doubtful)


def _tags(row: Row) -> list[str]:
    section, state = row.section, state_of(row)
    if state == verdict.UNKNOWN and section.trigger.name == trigger.NAS and not section.listing:
        return [UNASKED]
    tags = [state]
    if row.drift and row.drifted:
        tags += DRIFTED, row.drift.state
    if row.job.active and "failed" in verdict.last_result(row.job):
        tags.append(FAILED)
    if row.troubled:
        tags.append(TROUBLE)
    return tags
