"""A profile's `jobs.json`: reading it, and changing one job under Hermes's lock."""

import json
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

    def __init__(self, path: Path, profile: str, text: str | None, known: dict[str, Job]) -> None:
        self.profile = profile
        self.text = text
        self.document = {"jobs": []} if text is None else _parse(path, text)
        self.records: list[Any] = self.document["jobs"]
        self.places: dict[str, int] = {}
        """Where each id is first found, which is the record that Hermes changes."""
        for place, record in enumerate(self.records):
            if isinstance(record, dict) and isinstance(record.get("id"), str) and record["id"]:
                self.places.setdefault(record["id"], place)
        self.known = {job_id: job for job_id, job in known.items() if job_id in self.places}

    def get(self, job_id: str) -> Job | None:
        """The same object as in the last version, if the record has not changed."""
        if job_id not in self.places:
            return None
        record, job = self.records[self.places[job_id]], self.known.get(job_id)
        if job is None or job.raw != record:
            job = self.known[job_id] = read_job(self.profile, record)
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
        last = JobsFile(path, profile, text, dict(last.known) if last else {})
    _last_read[path] = mark, last
    return last


def _dangles(path: Path) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def _parse(path: Path, text: str) -> dict[str, Any]:
    way_out = "repair it or restore it from a backup"
    if not text or text.isspace():
        raise Broken(f"{path} is empty; restore it from a backup, or delete it to start anew.")
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise Broken(f"{path} is not valid JSON at {where} ({cause}); {way_out}.") from None
    except (ValueError, RecursionError):
        raise Broken(f"{path} holds a value too long or too deep to read; {way_out}.") from None
    if isinstance(document, list):
        return {"jobs": document}
    if isinstance(document, dict) and document.keys() <= {"updated_at"}:
        return {"jobs": [], **document}
    if not isinstance(document, dict) or not isinstance(document.get("jobs"), list):
        raise Broken(f'{path} does not hold {{"jobs": [...]}}; {way_out}.')
    return document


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
            data = _rendered(file, place, new).encode()
            if len(data) > MAX_BYTES:
                raise Broken(f"{path} would pass the limit of {MAX_BYTES // files.MIB} MiB.")
            if files.fingerprint(path) == mark:
                files.replace(path, data)
                return record
    raise Busy(f"Another program keeps rewriting {path} without its lock; try again.")


def _rendered(file: JobsFile, place: int, new: list[dict[str, Any]]) -> str:
    """The file with `new` in the place of one record, laid out as Hermes lays it out."""
    now = Zone().stamp(time.time())
    records = file.records
    if file.text and list(file.document) == ["jobs", "updated_at"] and len(records) > 1:
        # Indented JSON is written by slow Python code, and others wait for the lock meanwhile.
        # So only the record is written anew, with a neighbour that settles the commas.
        before, after = records[max(place - 1, 0) : place], records[place + 1 : place + 2]
        old = _laid_out([*before, *records[place : place + 1], *after])
        body, found, _ = file.text.rpartition('\n  ],\n  "updated_at": ')
        if found and body.count(old) == 1 and all(isinstance(r, dict) for r in before + after):
            body = body.replace(old, _laid_out([*before, *new, *after]))
            return f'{body}{found}"{now}"\n}}'
    jobs = [*records[:place], *new, *records[place + 1 :]]
    return json.dumps({**file.document, "jobs": jobs, "updated_at": now}, indent=2)


def _laid_out(records: list[Any]) -> str:
    return json.dumps(records, indent=2)[1:-2].replace("\n", "\n  ")
