"""The lines of the Cron tab's list, and the cursor on them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hermes_tui.chronos.overview import Orphan, Profile
from hermes_tui.model.cron import verdict
from hermes_tui.model.cron.job import Job
from hermes_tui.ui.cron.census import DRIFTED, TROUBLE, Census, Key, job_key
from hermes_tui.ui.draw.lines import scrolled


class Heading(NamedTuple):
    profile: str
    """Empty above the timers that belong to no job."""


class Note(NamedTuple):
    """A failure, under the job or timer that it is about."""

    sentence: str


Subject = Job | Orphan
Item = Subject | Heading | Note


def timer_id(subject: Subject) -> str:
    return subject.id if isinstance(subject, Job) else subject.timer.job_id


def key_of(item: Item) -> Key | None:
    if isinstance(item, Job):
        return job_key(item)
    return ("", item.timer.job_id) if isinstance(item, Orphan) else None


def arrange(
    profiles: Iterable[Profile],
    jobs: Mapping[str, Sequence[Job]],
    census: Census,
    failures: Mapping[str, str],
    typed: str,
) -> list[Item]:
    """Each profile's jobs in the order of its file, which no run changes; then the orphans."""
    words = _joined_up(typed.casefold()).split()
    items: list[Item] = []
    orphans = census.orphans
    for profile in profiles:
        found = jobs[profile.name]
        if orphans:  # the census is a moment behind, and knows nothing of a stale view
            ids = {job.id for job in found}
            orphans = [
                one
                for one in orphans
                if profile.name not in one.profiles or one.timer.job_id not in ids
            ]
        if words:
            found = [job for job in found if _holds(words, _job_text(job, census))]
        if found or (profile.file is None and not words):
            items += (Heading(profile.name), *_with_notes(found, failures))
    orphans = [one for one in orphans if _holds(words, _orphan_text(one))]
    if orphans:
        items += (Heading(""), *_with_notes(orphans, failures))
    return items


def _with_notes(subjects: Sequence[Subject], failures: Mapping[str, str]) -> Iterator[Item]:
    if not failures:
        yield from subjects
        return
    for subject in subjects:
        yield subject
        if failure := failures.get(timer_id(subject)):
            yield Note(failure)


def _job_text(job: Job, census: Census) -> str:
    tags = _joined_up(" ".join(census.tags.get(job_key(job), ())))
    return f"{job.name[:300]} {job.id} {job.profile} {tags}".casefold()


def _orphan_text(orphan: Orphan) -> str:
    return f"{orphan.timer.job_id} {orphan.state} {DRIFTED} {TROUBLE}".casefold()


def _joined_up(words: str) -> str:
    """Or `will fire` would find `will never fire`."""
    return words.replace(verdict.WILL_FIRE, "will-fire")


def _holds(words: Iterable[str], text: str) -> bool:
    return all(word in text for word in words)


class Cursor:
    """Stays on its job or timer, and on its row of the screen, as the items change."""

    def __init__(self) -> None:
        self.items: Sequence[Item] = ()
        self.at = self.top = 0

    @property
    def subject(self) -> Subject | None:
        item = self.items[self.at] if self.items else None
        return item if isinstance(item, Subject) else None

    def take(self, items: Sequence[Item]) -> None:
        key, before = self.subject and key_of(self.subject), self.at
        self.items = items
        unmoved = before < len(items) and key_of(items[before]) == key
        if key and not unmoved and self.go_to(key) and self.top:
            self.top = max(0, self.top + self.at - before)
        self.step(0)

    def go_to(self, key: Key) -> bool:
        at = next((at for at, item in enumerate(self.items) if key_of(item) == key), None)
        self.at = self.at if at is None else at
        return at is not None

    def step(self, rows: int) -> None:
        """Headings and notes are passed over."""
        last = len(self.items) - 1
        wanted = max(0, min(self.at + rows, last))
        down, up = range(wanted, last + 1), range(min(wanted, last), -1, -1)
        ways = (up, down) if rows < 0 else (down, up)
        self.at = next((at for way in ways for at in way if key_of(self.items[at])), 0)

    def window(self, height: int) -> range:
        """The places in view, with the cursor's heading and note if there is room."""
        total = len(self.items)
        for at in (max(0, self.at - 1), min(self.at + 1, total - 1), self.at):
            if at == self.at or not key_of(self.items[at]):
                self.top = scrolled(self.top, at, height, total)
        return range(self.top, min(self.top + height, total))
