"""Small boards for tests, made through the store."""

import os
import subprocess
import sys
from contextlib import contextmanager

from hermes_tui.model.new_task import NewTask
from hermes_tui.store import processes
from hermes_tui.store.kanban import blocking, claims, completion, moves, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.creation import create
from hermes_tui.store.kanban.schema import init_board

NEWER_COLUMNS = {
    "tasks": ["provider_override TEXT", "reasoning_effort TEXT", "completion_contract TEXT",
              "worker_started_at INTEGER"],
    "task_runs": ["worker_started_at INTEGER"],
    "kanban_notify_subs": ["user_id_alt TEXT", "chat_type TEXT", "delivery_metadata TEXT",
                           "delivery_mode TEXT NOT NULL DEFAULT 'notify'",
                           "last_ping_event_id INTEGER NOT NULL DEFAULT 0"],
}  # fmt: skip
SLEEPER = "import time; print(flush=True); time.sleep(600)"
STUBBORN = f"""
import signal
signal.signal(signal.SIGTERM, lambda *_: print("asked to stop", flush=True))
{SLEEPER}
"""


def new_board(home, slug=None, *, newer=False, **options):
    """A writable board with 0.19's columns, or with those of the newer line."""
    init_board(home, slug)
    board = Board(home, slug, write=True, **options)
    if newer:
        for table, columns in NEWER_COLUMNS.items():
            for column in columns:
                board.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
        with board.reading():  # reads the columns again
            pass
    return board


def add(board, title="A task", status=None, *, reason="Which one?", **fields):
    """Create a task, bring it to `status` as life would, and return its id."""
    task_id = create(board, NewTask(title, triage=status == "triage", **fields)).task.id
    if status in ("running", "blocked", "done"):
        claims.claim(board, task_id)
    if status == "blocked":
        blocking.block(board, task_id, reason, kind="needs_input", author=fields.get("assignee"))
    elif status == "done":
        completion.complete(board, task_id, "Done.")
    elif status in ("scheduled", "archived"):
        moves.move(board, task_id, status)
    elif status not in (None, "running", "triage"):
        force(board, task_id, status=status)
    return task_id


def trip_loop_breaker(board, task_id, reason):
    """Block a task for the second time as Hermes does: to triage, whatever it asks."""
    force(board, task_id, status="triage", block_recurrences=2)
    with board.writing():
        writes.append_event(board, task_id, "block_loop_detected", {"reason": reason})


def force(board, task_id, **values):
    """Set columns directly, with no event."""
    with board.writing():
        assert writes.update(board, "tasks", task_id, values)


def dump(board):
    """Every row of every table."""
    return {table: board.rows(f"SELECT * FROM {table}") for table in sorted(board.columns)}


@contextmanager
def live_worker(board, task_id, code=SLEEPER, *, named=True):
    """A real process, recorded as the worker of a running task. `code` prints a line once set."""
    env = os.environ | ({"HERMES_KANBAN_TASK": task_id} if named else {})
    with subprocess.Popen(
        [sys.executable, "-c", code], env=env, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            process.stdout.readline()
            started = processes.fingerprint(process.pid)
            force(board, task_id, worker_pid=process.pid, worker_started_at=started)
            with board.writing():
                writes.append_event(board, task_id, "spawned", {"pid": process.pid})
            yield process
        finally:
            process.kill()
