"""Our durable record of the slots that each job has been started for, and its lock.

A slot is one value of a job's `next_run_at`. The record outlives a restored or overwritten
`jobs.json`, and it tells the next process about a run whose owner died.
"""

import hashlib
import json
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.errors import Broken
from hermes_tui.store import files
from hermes_tui.store.home import Home

FORMAT = 1
SLOTS_KEPT = 100
_KEEP_SECONDS = 30 * 86400


class Running(NamedTuple):
    owner: str
    last_run: float | None
    """The job's `last_run` at the start: it moves when the run is marked."""
    pid: int | None = None
    fingerprint: str | None = None
    deadline: float | None = None
    """When the process `pid` has outstayed its time-out."""


class Record(NamedTuple):
    job_id: str
    taken: tuple[float, ...] = ()
    running: Running | None = None
    handed_over: float | None = None
    """A slot that Hermes has left to its gateway."""


def job_lock(home: Home, profile: str, job_id: str) -> AbstractContextManager[None]:
    """Held from before a claim until the run is marked. Raises `Busy` at once."""
    home.require_writable()
    return files.locked(_path(home, profile, job_id).with_suffix(".lock"))


def read_record(home: Home, profile: str, job_id: str) -> Record:
    return _read(_path(home, profile, job_id)) or Record(job_id)


def save_record(home: Home, profile: str, record: Record) -> None:
    """Call it under the job's lock."""
    home.require_writable()
    document = record._asdict() | {
        "version": FORMAT,
        "taken": record.taken[-SLOTS_KEPT:],
        "running": record.running and record.running._asdict(),
    }
    files.replace(_path(home, profile, record.job_id), json.dumps(document).encode())


def unfinished(home: Home, profile: str) -> list[str]:
    """The ids of the jobs that are in a run, or were when their owner died."""
    found = []
    for path in _folder(home, profile).glob("*.json"):
        with suppress(Broken):  # it is reported when its job comes due
            if (record := _read(path)) and record.running:
                found.append(record.job_id)
    return found


def sweep(home: Home, profile: str, job_ids: Collection[str], now: float) -> None:
    """Drop the files of jobs that are long gone."""
    home.require_writable()
    living = {_stem(job_id) for job_id in job_ids}
    for path in _folder(home, profile).glob("*"):
        with suppress(OSError):
            if path.stem not in living and path.stat().st_mtime < now - _KEEP_SECONDS:
                path.unlink()


def _folder(home: Home, profile: str) -> Path:
    return home.state_dir / "slots" / profile


def _stem(job_id: str) -> str:
    """An id may be any text."""
    return hashlib.sha256(ascii(job_id).encode()).hexdigest()[:24]


def _path(home: Home, profile: str, job_id: str) -> Path:
    return _folder(home, profile) / f"{_stem(job_id)}.json"


def _read(path: Path) -> Record | None:
    text = files.read_text(path)
    if text is None:
        return None
    try:
        document = json.loads(text)
        files.require_format(path, document["version"], FORMAT)
        running = document["running"] and Running(**document["running"])
        return Record(
            document["job_id"], tuple(document["taken"]), running, document["handed_over"]
        )
    except (ValueError, LookupError, TypeError):
        raise Broken(f"{path} is damaged; delete it to let its job run again.") from None
