"""Writes a run's history where Hermes does: a row in `executions.db`, a file under `output/`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.marking import RunResult
from hermes_tui.model.errors import Broken
from hermes_tui.store import files, processes
from hermes_tui.store.config import read_config
from hermes_tui.store.cron.paths import executions_path, output_dir
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home

ROWS_KEPT = 1000
OUTPUTS_KEPT = 50
_PROCESS_ID = os.urandom(16).hex()
_TABLE = """CREATE TABLE IF NOT EXISTS executions (
    id TEXT PRIMARY KEY, job_id TEXT NOT NULL, source TEXT NOT NULL,
    process_id TEXT NOT NULL, pid INTEGER NOT NULL, process_started_at INTEGER,
    status TEXT NOT NULL, claimed_at TEXT NOT NULL, started_at TEXT, finished_at TEXT, error TEXT
)"""
_OPEN = "status IN ('claimed', 'running')"


@contextmanager
def _writing(home: Home, profile: str) -> Iterator[Database]:
    home.require_writable()
    path = executions_path(home, profile)
    # Ours take turns here: SQLite's own waiting sleeps long, and cannot wait to switch to WAL.
    with files.locked(home.state_dir / "slots" / f"{profile}.ledger.lock", wait=30):
        is_new = not path.exists()
        with Database(path, create=True, wait=5) as db:
            if is_new:
                path.chmod(0o600)
                db.value("PRAGMA journal_mode = WAL")
            with db.writing():
                db.execute(_TABLE)
                yield db


def begin_execution(home: Home, job: Job, source: str, stamp: str) -> str:
    execution_id, pid = os.urandom(16).hex(), os.getpid()
    with _writing(home, job.profile) as db:
        db.execute(
            "INSERT INTO executions (id, job_id, source, process_id, pid, process_started_at,"
            " status, claimed_at, started_at) VALUES (?, ?, ?, ?, ?, ?, 'running', ?, ?)",
            (
                execution_id,
                job.id,
                source,
                _PROCESS_ID,
                pid,
                processes.start_time(pid),
                stamp,
                stamp,
            ),
        )
    return execution_id


def finish_execution(
    home: Home, profile: str, execution_id: str, result: RunResult, stamp: str
) -> None:
    with _writing(home, profile) as db:
        db.execute(
            "UPDATE executions SET status = ?, finished_at = ?, error = ?"
            f" WHERE id = ? AND {_OPEN}",
            ("completed" if result.ok else "failed", stamp, result.error or None, execution_id),
        )
        db.execute(
            "DELETE FROM executions WHERE id IN (SELECT id FROM executions"
            " WHERE status IN ('completed', 'failed', 'unknown')"
            " ORDER BY claimed_at DESC LIMIT -1 OFFSET ?)",
            (ROWS_KEPT,),
        )


def abandon_executions(home: Home, profile: str, job_id: str, why: str, stamp: str) -> None:
    """Close a job's open rows whose process is gone."""
    if not executions_path(home, profile).exists():
        return
    with _writing(home, profile) as db:
        for execution_id, pid, started in db.rows(
            f"SELECT id, pid, process_started_at FROM executions WHERE job_id = ? AND {_OPEN}",
            (job_id,),
        ):
            if isinstance(pid, int) and not processes.worker_alive(pid, started):
                db.execute(
                    "UPDATE executions SET status = 'unknown', finished_at = ?, error = ?"
                    " WHERE id = ?",
                    (stamp, why, execution_id),
                )


def save_output(home: Home, job: Job, result: RunResult, zone: Zone, now: float) -> None:
    home.require_writable()
    folder = output_dir(home, job.profile, job.id)
    if folder is None:
        raise Broken(f"The id {job.id!r} cannot name an output folder; create the job anew.")
    moment = zone.at(now)
    lines = [f"# Cron Job: {job.name}", "", f"**Job ID:** {job.id}"]
    lines.append(f"**Run Time:** {moment:%Y-%m-%d %H:%M:%S}")
    if job.no_agent:
        lines.append("**Mode:** no_agent (script)")
    if not result.ok:
        lines += [f"**Status:** {'script failed' if job.no_agent else 'failed'}", "", result.error]
    elif result.output:
        lines += ["", "---", "", result.output]
    else:
        lines.append("**Status:** silent")
    path = folder / f"{moment:%Y-%m-%d_%H-%M-%S}.md"
    earlier = files.read_text(path, 16 * files.MIB)  # of this same second, or of a repeated hour
    report = "\n".join([*([earlier] if earlier else []), *lines, ""])
    files.replace(path, report.encode(errors="replace"))
    kept = read_config(home, job.profile).number("cron.output_retention")
    kept = OUTPUTS_KEPT if kept is None else kept
    for old in sorted(folder.glob("*.md"))[:-kept] if kept > 0 else ():
        with suppress(OSError):
            old.unlink()
