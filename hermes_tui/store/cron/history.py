"""Past runs: the rows of `executions.db` and the outputs saved beside it."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Claim, Job
from hermes_tui.model.cron.run import Run
from hermes_tui.model.errors import Broken
from hermes_tui.store import files, processes, records
from hermes_tui.store.cron.paths import executions_path, output_dir
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home

RECENT = 20
MAX_OUTPUT_BYTES = files.MIB
# By instant, not by text: the offsets in the text change with the season.
_NEWEST_FIRST = "ORDER BY julianday(claimed_at) DESC, rowid DESC"


class Entry(NamedTuple):
    """A run, its saved output, or both."""

    at: float | None
    run: Run | None
    output: Path | None


def read_runs(home: Home, profile: str, job_id: str | None = None, limit: int = 20) -> list[Run]:
    """The newest runs of one job or of all. A run whose process has died is `unknown`."""
    where = f"WHERE ?1 IS NULL OR job_id = ?1 {_NEWEST_FIRST} LIMIT ?2"
    return [_settled(run) for run in _select(executions_path(home, profile), where, job_id, limit)]


def recent_runs(home: Home, profile: str) -> Mapping[str, Sequence[Run]]:
    """Each job's last `RECENT` runs, newest first: one query, and none while nothing changes."""
    path = executions_path(home, profile)
    log = files.fingerprint(Path(f"{os.path.realpath(path)}-wal"))
    by_job, unfinished = _recent(path, files.fingerprint(path), log if log and log[2] else None)
    return {**by_job, **{job_id: [*map(_settled, by_job[job_id])] for job_id in unfinished}}


@lru_cache(maxsize=64)
def _recent(path: Path, *_fingerprints: object) -> tuple[dict[str, list[Run]], set[str]]:
    ranked = f"SELECT rowid AS r, row_number() OVER (PARTITION BY job_id {_NEWEST_FIRST}) AS n"
    where = f"WHERE rowid IN (SELECT r FROM ({ranked} FROM executions) WHERE n <= ?)"
    runs = _select(path, f"{where} {_NEWEST_FIRST}", RECENT)
    by_job: dict[str, list[Run]] = {}
    for run in runs:
        by_job.setdefault(run.job_id, []).append(run)
    return by_job, {run.job_id for run in runs if run.open}


def _select(path: Path, rest: str, *parameters: object) -> list[Run]:
    if not os.path.exists(path):
        return []
    with Database(path, wait=1) as db:
        present = [row[1] for row in db.rows("PRAGMA table_info(executions)")]
        if not present:
            return []  # Hermes has made the file and not yet its table
        columns = records.select_list(Run, present)
        return records.build(Run, db.rows(f"SELECT {columns} FROM executions {rest}", parameters))


def _settled(run: Run) -> Run:
    if run.open and not processes.worker_alive(run.pid, run.process_started_at):
        return run._replace(status="unknown", error=run.error or "Its process has ended.")
    return run


def running_since(job: Job, runs: Sequence[Run], now: float) -> float | None:
    """When the run began that is under way, going by the ledger and else by the job's claim."""
    for run in runs:
        if run.open:
            return run.began or now
    if job.claim is None or not job.claimed(now):
        return None
    pid = local_pid(job.claim)
    return job.claim.at if pid is None or processes.alive(pid) else None


def local_pid(claim: Claim) -> int | None:
    """The process that made a claim, if it did so on this host."""
    pid = claim.by.split(":")[1] if processes.is_local(claim.by) else ""
    return int(pid) if pid.isdecimal() and len(pid) < 11 else None


def read_history(home: Home, profile: str, job_id: str, zone: Zone, limit: int = 50) -> list[Entry]:
    """A job's runs with their outputs, newest first. Either may have been pruned before the other,
    and Hermes before 0.19 keeps only outputs."""
    outputs = _outputs(output_dir(home, profile, job_id), zone, limit)
    entries = []
    for run in read_runs(home, profile, job_id, limit):
        began, ended = int(run.began or 0), run.ended if run.status != "unknown" else None
        saved = next((at for at in outputs if ended and began <= at <= ended), None)
        entries.append(Entry(run.began, run, None if saved is None else outputs.pop(saved)))
    entries += [Entry(at, None, path) for at, path in outputs.items()]
    return sorted(entries, key=lambda entry: -(entry.at or 0))[:limit]


def _outputs(folder: Path | None, zone: Zone, limit: int) -> dict[float, Path]:
    if folder is None:
        return {}
    try:
        names = sorted(os.listdir(folder), reverse=True)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise Broken(f"Cannot read {folder}: {error.strerror}.") from None
    found: dict[float, Path] = {}
    for name in names:
        try:
            saved = datetime.strptime(name, "%Y-%m-%d_%H-%M-%S.md")
            found[saved.replace(tzinfo=zone.tz).timestamp()] = folder / name
        except (ValueError, OverflowError):
            continue
        if len(found) >= limit:
            break
    return found


def read_output(path: Path) -> str:
    """A saved output, cut at `MAX_OUTPUT_BYTES` with a line that says so."""
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
            return f"{text}\n[Cut at 1 MiB; the rest is in {path}]" if file.read(1) else text
    except OSError as error:
        raise Broken(f"Cannot read {path}: {error.strerror}.") from None
