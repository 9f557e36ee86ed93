"""Stand-ins for a gateway, and short ways to ask why."""

import json
import subprocess
import sys
from contextlib import contextmanager

from hermes_tui.store import gateway, processes
from hermes_tui.store.kanban import reads, writes
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.kanban.why import explain

HOLDER = """
import fcntl, sys
for path in sys.argv[1:]:
    lock = open(path, "a+")
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
print(flush=True)
sys.stdin.read()
"""
PULL_REQUEST = "https://github.com/acme/shop/pull/12"


@contextmanager
def fake_gateway(home, profile="default", *, dispatches=True, pid_file=True, **state):
    """A real process with a gateway's files, holding the dispatcher lock if it `dispatches`."""
    lock = gateway.dispatcher_lock(home)
    lock.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-c", HOLDER, *([lock] if dispatches else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        record = {"pid": process.pid, "start_time": processes.start_time(process.pid)}
        if pid_file:
            (home.profile_dir(profile) / "gateway.pid").write_text(json.dumps(record))
            (home.profile_dir(profile) / "gateway_state.json").write_text(
                json.dumps(record | state)
            )
        yield process


def dead_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def configure(home, profile=None, **kanban):
    folder = home.profile_dir(profile)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(json.dumps({"kanban": kanban}))


def why_of(board, task_id, *, full=True):
    task = reads.task(board, task_id, brief=True)
    return explain(board, [task], survey(board.home), full=full)[task_id]


def event(board, task_id, kind, /, **payload):
    with board.writing():
        writes.append_event(board, task_id, kind, payload or None)


def ended_run(board, task_id, outcome, ago=0, **columns):
    when = board.now() - ago
    row = {"task_id": task_id, "status": outcome, "outcome": outcome, **columns}
    row |= {"started_at": when - 1, "ended_at": when}
    marks = ", ".join("?" * len(row))
    board.execute(f"INSERT INTO task_runs ({', '.join(row)}) VALUES ({marks})", [*row.values()])
