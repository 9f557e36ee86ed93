"""One attempt to run a job: what both runners are given, and the steps that they share."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hermes_tui.model.cron import marking
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Broken, Busy, Refused
from hermes_tui.store import processes
from hermes_tui.store.cron import slots
from hermes_tui.store.cron.jobs import Gone, Record, change_job, read_jobs
from hermes_tui.store.home import Home

STOPPED = "The run was stopped before it finished."
_MARK_TRIES = 6
_MARK_PAUSE = 0.5

_marking = threading.Lock()
"""Runs that end together queue here, and not by polling the lock of the jobs file."""


class Skipped(Refused):
    """This fire has nothing to run, now or later."""


class Postponed(Refused):
    """This fire cannot run yet."""


@dataclass
class Attempt:
    home: Home
    job: Job
    """As it was before the claim."""
    zone: Zone
    source: str
    """`chronos`, `builtin` or `direct`, for the ledger."""
    record: slots.Record
    check: Callable[[Job], None]
    """Raises unless the job, as it is now, may be claimed."""
    release_tick_lock: Callable[[], None]
    interrupt: threading.Event

    def current(self) -> Job | None:
        return read_jobs(self.home, self.job.profile).get(self.job.id)

    def take_slot(self) -> None:
        """From here on this slot never runs again, whatever dies."""
        slot, taken = self.job.next_run, self.record.taken
        if slot is not None and slot <= time.time():  # a manual run may be ahead of its slot
            taken = (*taken, slot)
        running = slots.Running(processes.claimer(), self.job.last_run)
        self.save(self.record._replace(taken=taken, running=running))

    def note_child(self, pid: int, deadline: float | None = None) -> None:
        """So that whoever follows us, if we die, waits for the child."""
        assert self.record.running is not None
        running = self.record.running._replace(
            pid=pid, fingerprint=processes.fingerprint(pid), deadline=deadline
        )
        self.save(self.record._replace(running=running))

    def save(self, record: slots.Record) -> None:
        slots.save_record(self.home, self.job.profile, record)
        self.record = record

    def mark(self, result: marking.RunResult) -> None:
        """Waits out a busy or half-saved jobs file: an unmarked run counts as abandoned."""

        def marked(job: Job) -> Record | None:
            return marking.marked(job, self.job.schedule, result, self.zone, time.time())

        for tries_left in reversed(range(_MARK_TRIES)):
            try:
                with _marking, suppress(Gone):
                    change_job(self.home, self.job.profile, self.job.id, marked)
                return
            except (Busy, Broken):
                if not tries_left or self.interrupt.wait(_MARK_PAUSE):
                    raise

    def environment(self) -> dict[str, str]:
        """Ours, pointed at the job's profile, and without what systemd meant for us alone."""
        env = {name: value for name, value in self.home.env.items() if name[:7] != "LISTEN_"}
        return env | {"HERMES_HOME": str(self.home.profile_dir(self.job.profile))}
