"""Opens the NAS database, `<root>/hermes-tui/nas/nas.db`."""

import os
from pathlib import Path

from hermes_tui.model.errors import Broken, Missing
from hermes_tui.store import files
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home

FORMAT = 1
_SCHEMA = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE agents (
        id TEXT PRIMARY KEY,
        callback_url TEXT NOT NULL,
        sid TEXT UNIQUE,
        created_at REAL NOT NULL,
        token_hash TEXT NOT NULL UNIQUE
    )""",
    """CREATE TABLE timers (
        schedule_id TEXT PRIMARY KEY,
        agent_id TEXT NOT NULL,
        job_id TEXT NOT NULL,
        fire_at TEXT NOT NULL,
        due_at REAL NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0,
        failing_since REAL,
        dedup_key TEXT NOT NULL,
        UNIQUE (agent_id, job_id)
    )""",
    "CREATE INDEX timers_by_time ON timers (due_at)",
    """CREATE TABLE failures (
        id INTEGER PRIMARY KEY,
        schedule_id TEXT NOT NULL UNIQUE,
        agent_id TEXT NOT NULL,
        job_id TEXT NOT NULL,
        fire_at TEXT NOT NULL,
        attempts INTEGER NOT NULL,
        failed_at REAL NOT NULL,
        error TEXT NOT NULL,
        outcome TEXT
    )""",
    "CREATE INDEX failures_by_agent ON failures (agent_id)",
    f"PRAGMA user_version = {FORMAT}",
)


def nas_dir(home: Home) -> Path:
    return home.state_dir / "nas"


def open_nas(home: Home, *, write: bool = False, create: bool = False) -> Database:
    path = nas_dir(home) / "nas.db"
    if write or create:
        home.require_writable()
    if create:
        _create(path)
    if not path.exists():
        raise Missing(f"There is no NAS in {home.root}; begin with `hermes-tui nas agent add`.")
    db = Database(path, write=write or create)
    try:
        files.require_format(path, db.value("PRAGMA user_version"), FORMAT)
    except Broken:
        db.close()
        raise
    return db


def _create(path: Path) -> None:
    with files.locked(path.with_name(".create.lock"), wait=10):
        if not path.exists():
            # SQLite gives its side files the mode of this one.
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
            files.adopt(path)
        with Database(path, write=True) as db:
            if not db.value("SELECT count(*) FROM sqlite_master"):
                db.value("PRAGMA journal_mode = WAL")
                with db.writing():
                    for statement in _SCHEMA:
                        db.execute(statement)


def public_url(db: Database) -> str | None:
    """Where agents reached this NAS when it was last started."""
    url: str | None = db.value("SELECT value FROM facts WHERE name = 'public_url'")
    return url


def save_public_url(db: Database, url: str) -> None:
    db.execute("REPLACE INTO facts VALUES ('public_url', ?)", (url,))
