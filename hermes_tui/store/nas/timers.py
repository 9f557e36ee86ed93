"""NAS's timers, one for each agent and job, and the deliveries that failed.

Every arming gets a new `schedule_id` and every change after a delivery names it, so the end of
one fire never touches the timer that the agent has armed for the next.
"""

import os
from typing import NamedTuple

from hermes_tui.model.errors import Refused
from hermes_tui.store.database import Database
from hermes_tui.store.nas.agents import require_agent

FAILURES_KEPT = 1000
"""For each agent."""
_COLUMNS = "schedule_id, agent_id, job_id, fire_at, due_at, attempts, failing_since"


class Timer(NamedTuple):
    schedule_id: str
    agent_id: str
    job_id: str
    fire_at: str
    """Exactly as the agent sent it."""
    due_at: float
    """When the next attempt is made."""
    attempts: int
    failing_since: float | None


class FailedDelivery(NamedTuple):
    schedule_id: str
    agent_id: str
    job_id: str
    fire_at: str
    attempts: int
    failed_at: float
    error: str
    outcome: str
    """`retrying`, `delivered`, `gave up`, or `withdrawn` if the agent changed the timer."""


def arm(
    db: Database, agent_id: str, job_id: str, fire_at: str, due_at: float, key: str, limit: int
) -> str:
    """Arm or move a job's timer, and return its `schedule_id`. The same `key` changes nothing."""
    with db.writing():
        require_agent(db, agent_id)
        old = db.rows(
            "SELECT schedule_id, dedup_key FROM timers WHERE agent_id = ? AND job_id = ?",
            (agent_id, job_id),
        )
        if old and old[0][1] == key:
            return str(old[0][0])
        count = "SELECT count(*) FROM timers WHERE agent_id = ?"
        if not old and db.value(count, (agent_id,)) >= limit:
            raise Refused(f"This agent has reached the limit of {limit:,} timers; cancel some.")
        schedule_id = f"sch_{os.urandom(12).hex()}"
        db.execute(
            "REPLACE INTO timers (schedule_id, agent_id, job_id, fire_at, due_at, dedup_key)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (schedule_id, agent_id, job_id, fire_at, due_at, key),
        )
        return schedule_id


def cancel(db: Database, agent_id: str, job_id: str) -> None:
    db.execute("DELETE FROM timers WHERE agent_id = ? AND job_id = ?", (agent_id, job_id))


def find_timer(db: Database, schedule_id: str) -> Timer | None:
    rows = db.rows(f"SELECT {_COLUMNS} FROM timers WHERE schedule_id = ?", (schedule_id,))
    return Timer(*rows[0]) if rows else None


def armed_json(db: Database, agent_id: str) -> str:
    """An agent's timers as the JSON array of the `list` call."""
    return str(
        db.value(
            "SELECT json_group_array(json_object("
            "'job_id', job_id, 'fire_at', fire_at, 'schedule_id', schedule_id"
            ")) FROM timers WHERE agent_id = ?",
            (agent_id,),
        )
    )


def list_timers(db: Database, agent_id: str | None, limit: int) -> list[Timer]:
    """The soonest first. A negative `limit` gives all."""
    where = "WHERE agent_id = :agent" if agent_id else ""
    rows = db.rows(
        f"SELECT {_COLUMNS} FROM timers {where} ORDER BY due_at LIMIT :limit",
        {"agent": agent_id, "limit": limit},
    )
    return [Timer(*row) for row in rows]


def due_between(db: Database, start: float, end: float) -> list[tuple[str, str]]:
    """`(agent_id, schedule_id)` pairs, the soonest first."""
    return db.rows(
        "SELECT agent_id, schedule_id FROM timers WHERE due_at BETWEEN ? AND ? ORDER BY due_at",
        (start, end),
    )


def next_due(db: Database, after: float) -> float | None:
    due: float | None = db.value("SELECT min(due_at) FROM timers WHERE due_at > ?", (after,))
    return due


def record_delivery(db: Database, timer: Timer) -> None:
    with db.writing():
        db.execute("DELETE FROM timers WHERE schedule_id = ?", (timer.schedule_id,))
        db.execute(
            "UPDATE failures SET outcome = 'delivered' WHERE schedule_id = ?", (timer.schedule_id,)
        )


def record_failure(
    db: Database, timer: Timer, error: str, now: float, retry_at: float | None
) -> None:
    """Put the timer off until `retry_at`, or give it up."""
    with db.writing():
        if retry_at is None:
            db.execute("DELETE FROM timers WHERE schedule_id = ?", (timer.schedule_id,))
        else:
            db.execute(
                "UPDATE timers SET due_at = ?, attempts = attempts + 1,"
                " failing_since = coalesce(failing_since, ?) WHERE schedule_id = ?",
                (retry_at, now, timer.schedule_id),
            )
        db.execute(
            "REPLACE INTO failures"
            " (schedule_id, agent_id, job_id, fire_at, attempts, failed_at, error, outcome)"
            " SELECT ?, id, ?, ?, ?, ?, ?, ? FROM agents WHERE id = ?",
            (
                timer.schedule_id,
                timer.job_id,
                timer.fire_at,
                timer.attempts + 1,
                now,
                error,
                "gave up" if retry_at is None else None,
                timer.agent_id,
            ),
        )
        db.execute(
            "DELETE FROM failures WHERE agent_id = :agent AND id <= (SELECT id FROM failures"
            " WHERE agent_id = :agent ORDER BY id DESC LIMIT 1 OFFSET :kept)",
            {"agent": timer.agent_id, "kept": FAILURES_KEPT},
        )


def list_failures(db: Database, agent_id: str | None, limit: int) -> list[FailedDelivery]:
    """The newest first. A negative `limit` gives all."""
    where = "WHERE f.agent_id = :agent" if agent_id else ""
    rows = db.rows(
        "SELECT schedule_id, f.agent_id, f.job_id, f.fire_at, f.attempts, failed_at, error,"
        " coalesce(outcome, CASE WHEN due_at IS NULL THEN 'withdrawn' ELSE 'retrying' END)"
        f" FROM failures f LEFT JOIN timers USING (schedule_id) {where}"
        " ORDER BY id DESC LIMIT :limit",
        {"agent": agent_id, "limit": limit},
    )
    return [FailedDelivery(*row) for row in rows]
