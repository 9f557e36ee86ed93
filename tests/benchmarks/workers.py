"""Load for the screen benchmark: 50 workers' connections that commit 200 times a second.

Prints `ready` once it writes. When its input closes, it prints the rate that it reached.
"""

import itertools
import select
import sys
import time
from pathlib import Path

from hermes_tui.store.database import Database
from tests.benchmarks.history import HOST, PROFILES

WORKERS, COMMITS_A_SECOND = 50, 200
STEPS_A_TASK = 20


def add_event(db, task_id, kind):
    sql = "INSERT INTO task_events (task_id, kind, created_at) VALUES (?, ?, ?)"
    db.execute(sql, (task_id, kind, int(time.time())))


def work(db, worker, step):
    """One commit of a worker's life: start a task, beat, comment, finish, and begin again."""
    round_, stage = divmod(step + worker, STEPS_A_TASK)  # staggered, so that cards move all along
    values = {
        "id": f"t_{worker:03x}{round_:05x}",
        "now": int(time.time()),
        "profile": PROFILES[worker % len(PROFILES)],
        "lock": f"{HOST}:{worker}",
    }
    if stage == 0 or step == 0:
        kind = "claimed"
        sql = (
            "INSERT INTO tasks (id, title, assignee, status, created_at, started_at, claim_lock, "
            "claim_expires) VALUES (:id, 'Busy work', :profile, 'running', :now, :now, :lock, "
            ":now + 900)"
        )
    elif stage == STEPS_A_TASK - 1:
        kind = "completed"
        sql = (
            "UPDATE tasks SET status = 'done', completed_at = :now, claim_lock = NULL, "
            "claim_expires = NULL WHERE id = :id"
        )
    elif stage % 5 == 0:
        kind = "commented"
        sql = (
            "INSERT INTO task_comments (task_id, author, body, created_at) "
            "VALUES (:id, :profile, 'Still at it.', :now)"
        )
    else:
        kind = "heartbeat"
        sql = "UPDATE tasks SET last_heartbeat_at = :now WHERE id = :id"
    with db.writing():
        db.execute(sql, values)
        add_event(db, values["id"], kind)


def main(path):
    connections = [Database(path, write=True) for _ in range(WORKERS)]
    began = time.perf_counter()
    for commits in itertools.count():
        due = began + commits / COMMITS_A_SECOND
        if select.select([sys.stdin], [], [], max(0, due - time.perf_counter()))[0]:
            break
        step, worker = divmod(commits, WORKERS)
        work(connections[worker], worker, step)
        if commits == WORKERS:
            print("ready", flush=True)
    print(commits / (time.perf_counter() - began))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
