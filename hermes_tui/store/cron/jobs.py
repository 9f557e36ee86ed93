"""A profile's `jobs.json`: reading it, and changing one job under Hermes's lock."""

import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Job, read_job
from hermes_tui.model.errors import Broken, Busy, Conflict
from hermes_tui.store import files
from hermes_tui.store.cron.document import NO_JOBS, parse
from hermes_tui.store.cron.paths import jobs_path
from hermes_tui.store.home import Home

MAX_BYTES = 64 * files.MIB
LOCK_WAIT = 10.0
_COARSEST_TICK_NS = 50_000_000
_ATTEMPTS = 5

Record = Mapping[str, Any]


class Gone(Conflict):
    """The job is not in its file."""


class JobsFile:
    """One version of the file. Records become jobs when they are asked for."""

    def __init__(self, path: Path, profile: str, text: str | None, last: "JobsFile | None") -> None:
        self.profile = profile
        self.text = text
        self.document = NO_JOBS
        if text is not None:
            self.document = parse(path, text, last.document if last else NO_JOBS)
        self.records = self.document.records
        self.places: dict[str, int] = {}
        """Where each id is first found, which is the record that Hermes changes."""
        for place, record in enumerate(self.records):
            if isinstance(record, dict) and isinstance(record.get("id"), str) and record["id"]:
                self.places.setdefault(record["id"], place)
        self._known: dict[str, Job] = dict(last._known) if last else {}
        for gone in self._known.keys() - self.places.keys():
            del self._known[gone]

    def get(self, job_id: str) -> Job | None:
        """The same object as in the last version, if the record has not changed."""
        if job_id not in self.places:
            return None
        record, job = self.records[self.places[job_id]], self._known.get(job_id)
        if job is None or (job.raw is not record and job.raw != record):
            job = self._known[job_id] = read_job(self.profile, record)
        return job

    @cached_property
    def jobs(self) -> tuple[Job, ...]:
        ids = {place: job_id for job_id, place in self.places.items()}
        return tuple(
            self.get(ids.get(place, "")) or self._unaddressable(record)
            for place, record in enumerate(self.records)
        )

    def _unaddressable(self, record: object) -> Job:
        job = read_job(self.profile, record)
        if not job.id:
            return job
        return job._replace(id="", flaws=(*job.flaws, f"an earlier job has its id {job.id}"))


_last_read: dict[Path, tuple[object, JobsFile]] = {}


def read_jobs(home: Home, profile: str) -> JobsFile:
    """Empty if there is no file, `Broken` if it cannot be read. One `stat` if it is unchanged."""
    path = jobs_path(home, profile)
    mark, last = _last_read.get(path, (None, None))
    if last is not None and mark is not None and mark == files.fingerprint(path):
        return last
    return _read_afresh(path, profile)


def _read_afresh(path: Path, profile: str) -> JobsFile:
    mark = files.fingerprint(path)
    if mark and abs(time.time_ns() - mark[1]) < _COARSEST_TICK_NS:
        mark = None  # another write within this tick of the file clock could look the same
    text = files.read_text(path, MAX_BYTES)
    if text is None and (lost := next(filter(_dangles, (path, path.parent)), None)):
        raise Broken(f"{lost} links to {os.readlink(lost)}, which is not there; restore it.")
    last = _last_read.get(path, (None, None))[1]
    if last is None or last.text != text:
        last = JobsFile(path, profile, text, last)
    _last_read[path] = mark, last
    return last


def _dangles(path: Path) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def change_job(
    home: Home, profile: str, job_id: str, change: Callable[[Job], Record | None]
) -> Job | None:
    """Change one job under the lock, and return it as it then is.

    `change` gets the job as it is now. It returns a new record, such as `{**job.raw, ...}`, or
    None to remove the job, or raises to write nothing. An equal record writes nothing either.
    It may be called again, as Hermes before 0.19 writes without the lock. Raises `Gone`.
    """

    def current(file: JobsFile) -> Job:
        job = file.get(job_id)
        if job is None:
            raise Gone(f"Nothing was written: job {job_id} is no longer in profile {profile}.")
        return job

    def splice(file: JobsFile) -> tuple[int, Record | None]:
        record = change(current(file))
        return file.places[job_id], record

    home.require_writable()
    current(read_jobs(home, profile))  # before a lock file is made for nothing
    record = _write(home, profile, splice)
    return None if record is None else read_job(profile, dict(record))


def add_job(home: Home, profile: str, record: Record) -> Job:
    home.require_writable()
    _write(home, profile, lambda file: (len(file.records), record))
    return read_job(profile, dict(record))


def _write(
    home: Home, profile: str, splice: Callable[[JobsFile], tuple[int, Record | None]]
) -> Record | None:
    path = jobs_path(home, profile)
    with files.locked(path.with_name(".jobs.lock"), LOCK_WAIT):
        for _ in range(_ATTEMPTS):
            mark = files.fingerprint(path)
            file = _read_afresh(path, profile)
            place, record = splice(file)
            new = [] if record is None else [dict(record)]
            if new == file.records[place : place + 1]:
                return record
            data = file.document.replacing(place, new, Zone().stamp(time.time())).encode()
            if len(data) > MAX_BYTES:
                raise Broken(f"{path} would pass the limit of {MAX_BYTES // files.MIB} MiB.")
            if files.fingerprint(path) == mark:
                files.replace(path, data)
                return record
    raise Busy(f"Another program keeps rewriting {path} without its lock; try again.")
