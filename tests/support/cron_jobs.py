"""Cron files as Hermes 0.19 writes them."""

import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime


def iso(offset=0.0):
    """The time `offset` seconds from now."""
    return datetime.fromtimestamp(time.time() + offset, UTC).isoformat()


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def cron(expr):
    return {"kind": "cron", "expr": expr, "display": expr}


def once(run_at):
    return {"kind": "once", "run_at": run_at, "display": f"once at {run_at}"}


def record(job_id="a", **values):
    """An hourly job that is due in half an hour."""
    empty = (
        "skill model provider provider_snapshot model_snapshot base_url script context_from "
        "paused_at paused_reason last_run_at last_status last_error last_delivery_error origin "
        "enabled_toolsets workdir"
    )
    schedule = {"kind": "interval", "minutes": 60, "display": "every 60m"}
    return {
        "id": job_id,
        "name": f"job {job_id}",
        "prompt": "Write the digest",
        "skills": [],
        "no_agent": False,
        "schedule": schedule,
        "schedule_display": schedule["display"],
        "repeat": {"times": None, "completed": 0},
        "enabled": True,
        "state": "scheduled",
        "created_at": "2020-01-01T00:00:00+00:00",
        "next_run_at": iso(1800),
        "deliver": "local",
        **dict.fromkeys(empty.split()),
        **values,
    }


def write_jobs(folder, *records):
    """Replace the jobs of the profile in `folder`, and return the file."""
    path = folder / "cron" / "jobs.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps({"jobs": records, "updated_at": iso()}, indent=2))
    return draft.replace(path)


def stored(folder):
    return json.loads((folder / "cron" / "jobs.json").read_text())["jobs"]


def tick(folder, beat=0, success=0):
    """Leave a ticker's stamps, each so many seconds old."""
    (folder / "cron").mkdir(parents=True, exist_ok=True)
    (folder / "cron" / "ticker_heartbeat").write_text(str(time.time() - beat))
    (folder / "cron" / "ticker_last_success").write_text(str(time.time() - success))


def add_run(folder, job_id, began, ended=None, status="completed", pid=None, error=None):
    with closing(sqlite3.connect(folder / "cron" / "executions.db")) as db, db:
        db.execute(
            "CREATE TABLE IF NOT EXISTS executions (id, job_id, source, process_id, pid,"
            " process_started_at, status, claimed_at, started_at, finished_at, error)"
        )
        db.execute(
            "INSERT INTO executions VALUES (?, ?, 'builtin', 'p', ?, NULL, ?, ?, ?, ?, ?)",
            (os.urandom(16).hex(), job_id, pid or os.getpid(), status, began, began, ended, error),
        )


def snapshot(folder):
    """Every file and folder below, to show that nothing changed."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
