"""Creates a board, with the tables and indexes of Hermes 0.19."""

from contextlib import suppress
from pathlib import Path

from hermes_tui.model.errors import Missing, Refused
from hermes_tui.model.task import json_object
from hermes_tui.store import files
from hermes_tui.store.database import Database
from hermes_tui.store.home import DEFAULT, Home
from hermes_tui.store.kanban.board import Board

_SERIAL = "id INTEGER PRIMARY KEY AUTOINCREMENT, task_id TEXT NOT NULL"
_TABLES = {
    "tasks": """
        id TEXT PRIMARY KEY, title TEXT NOT NULL, body TEXT, assignee TEXT, status TEXT NOT NULL,
        priority INTEGER DEFAULT 0, created_by TEXT, created_at INTEGER NOT NULL,
        started_at INTEGER, completed_at INTEGER, workspace_kind TEXT NOT NULL DEFAULT 'scratch',
        workspace_path TEXT, branch_name TEXT, project_id TEXT, claim_lock TEXT,
        claim_expires INTEGER, tenant TEXT, result TEXT, idempotency_key TEXT,
        consecutive_failures INTEGER NOT NULL DEFAULT 0, worker_pid INTEGER,
        last_failure_error TEXT, max_runtime_seconds INTEGER, last_heartbeat_at INTEGER,
        current_run_id INTEGER, workflow_template_id TEXT, current_step_key TEXT, skills TEXT,
        model_override TEXT, max_retries INTEGER, goal_mode INTEGER NOT NULL DEFAULT 0,
        goal_max_turns INTEGER, session_id TEXT, block_kind TEXT,
        block_recurrences INTEGER NOT NULL DEFAULT 0""",
    "task_links": """
        parent_id TEXT NOT NULL, child_id TEXT NOT NULL, PRIMARY KEY (parent_id, child_id)""",
    "task_comments": f"""
        {_SERIAL}, author TEXT NOT NULL, body TEXT NOT NULL, created_at INTEGER NOT NULL""",
    "task_events": f"""
        {_SERIAL}, run_id INTEGER, kind TEXT NOT NULL, payload TEXT,
        created_at INTEGER NOT NULL""",
    "task_runs": f"""
        {_SERIAL}, profile TEXT, step_key TEXT, status TEXT NOT NULL, claim_lock TEXT,
        claim_expires INTEGER, worker_pid INTEGER, max_runtime_seconds INTEGER,
        last_heartbeat_at INTEGER, started_at INTEGER NOT NULL, ended_at INTEGER, outcome TEXT,
        summary TEXT, metadata TEXT, error TEXT""",
    "task_attachments": f"""
        {_SERIAL}, filename TEXT NOT NULL, stored_path TEXT NOT NULL, content_type TEXT,
        size INTEGER NOT NULL DEFAULT 0, uploaded_by TEXT, created_at INTEGER NOT NULL""",
    "kanban_notify_subs": """
        task_id TEXT NOT NULL, platform TEXT NOT NULL, chat_id TEXT NOT NULL,
        thread_id TEXT NOT NULL DEFAULT '', user_id TEXT, notifier_profile TEXT,
        created_at INTEGER NOT NULL, last_event_id INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (task_id, platform, chat_id, thread_id)""",
}
_INDEXES = {
    "tasks_assignee_status": "tasks(assignee, status)",
    "tasks_status": "tasks(status)",
    "links_child": "task_links(child_id)",
    "links_parent": "task_links(parent_id)",
    "comments_task": "task_comments(task_id, created_at)",
    "events_task": "task_events(task_id, created_at)",
    "runs_task": "task_runs(task_id, started_at)",
    "runs_status": "task_runs(status)",
    "attachments_task": "task_attachments(task_id, created_at)",
    "notify_task": "kanban_notify_subs(task_id)",
    "tasks_tenant": "tasks(tenant)",
    "tasks_idempotency": "tasks(idempotency_key)",
    "tasks_session_id": "tasks(session_id)",
    "events_run": "task_events(run_id, id)",
}
_LOCK_WAIT = 30.0


def init_board(home: Home, slug: str | None = None) -> bool:
    """Create the board unless it is there, and say whether it was created."""
    if _exists(home, slug):
        return False
    home.require_writable()
    paths = home.board(slug)
    # Newer Hermes leaves this marker where a board was removed, so that nothing revives it.
    marker = json_object(files.read_text(paths.folder / "board.json"))
    if marker.get("archived") and paths.slug != DEFAULT:
        raise Refused(f"The board {paths.slug} was removed; create one under another name.")
    with files.locked(Path(f"{paths.db}.init.lock"), _LOCK_WAIT):
        if _exists(home, slug):
            return False
        with Database(paths.db, create=True) as database:
            database.rows("PRAGMA journal_mode=WAL")
            with database.writing():
                # Hermes 0.13 takes no init lock, so it may have got here first.
                for name, columns in _TABLES.items():
                    database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
                for name, target in _INDEXES.items():
                    database.execute(f"CREATE INDEX IF NOT EXISTS idx_{name} ON {target}")
    return True


def _exists(home: Home, slug: str | None) -> bool:
    with suppress(Missing), Board(home, slug):
        return True
    return False
