"""Makes seeded Hermes homes to measure on: a lived-in board, and odd shapes on top of it.

python -m tests.benchmarks.boards DIR --tasks 100000 --shape chain
"""

import argparse
import json
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path

from hermes_tui.store.home import find_home
from hermes_tui.store.kanban.schema import init_board
from tests.benchmarks.history import PROFILES, SENTENCES, THINGS, History
from tests.support.hermes import Hermes

LIVED_IN = "lived-in"
SHAPES = {
    LIVED_IN: "80% done, 10 events and a 600-byte body a task, swarms, 20 cron jobs",
    "column": "50,000 more blocked tasks",
    "queue": "50,000 more ready tasks",
    "chain": "a chain 5,000 deep behind the first blocked task",
    "swarm": "a swarm of 500",
    "comments": "10,000 comments on the first blocked task",
    "body": "a 1 MB body on the first blocked task",
    "boards": "49 more boards of 200 tasks",
    "cron": "5,000 cron jobs",
}
# Shares of the board. Running tasks are as many as there are workers, and the rest is todo.
SHARES = {
    "done": 0.8,
    "ready": 0.04,
    "blocked": 0.03,
    "triage": 0.01,
    "scheduled": 0.01,
    "review": 0.01,
    "archived": 0.02,
}
WORKERS = 50
SMALLEST = 50
HOUR, DAY = 3600, 86400
TOP_PRIORITY = 9


def make_home(folder, tasks=1000, shape=LIVED_IN, seed=1):
    """Fill a new folder. The seed fixes everything but the times, which count back from now."""
    hermes = Hermes(folder)
    for profile in PROFILES:
        hermes.configure(profile=profile)
    home, now = find_home(folder, env={}), int(time.time())
    history = _lived_in(History(seed, now), tasks)
    _add_shape(history, shape)
    _write_board(home, "default", history)
    for n in range(1, 50 if shape == "boards" else 1):
        _write_board(home, f"project-{n:02}", _lived_in(History(f"{seed}/{n}", now), 200))
    _write_jobs(home, 5000 if shape == "cron" else 20, history)
    return home


@contextmanager
def scratch_home(tasks, shape=LIVED_IN):
    """A home in a temporary folder. Set TMPDIR to choose the disk that is measured."""
    with tempfile.TemporaryDirectory(prefix="hermes-tui-benchmark-") as folder:
        yield make_home(Path(folder) / "home", tasks, shape)


def add_options(parser, sizes=(1000, 100_000)):
    """The options with which a benchmark chooses its boards."""
    parser.add_argument("--tasks", type=_size, nargs="+", default=sizes, metavar="N")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=[LIVED_IN])


def describe(tasks, shape):
    return f"{tasks:,} tasks" + ("" if shape == LIVED_IN else f" and {SHAPES[shape]}")


def _size(text):
    if int(text) < SMALLEST:
        raise argparse.ArgumentTypeError(f"a lived-in board has at least {SMALLEST} tasks")
    return int(text)


def _lived_in(history, size):
    random = history.random
    swarms = min(1 + size // 400, 5)
    for n in range(swarms):
        history.swarm(HOUR + n * DAY, workers=4, finished=n >= 2)
    wanted = {status: round(size * share) for status, share in SHARES.items()}
    wanted["running"] = min(round(size * 0.02), WORKERS)
    for task in history.tasks.values():
        if task["status"] in wanted:
            wanted[task["status"]] -= 1
    statuses = [status for status, count in wanted.items() for _ in range(count)]
    statuses += ["todo"] * (size - len(history.tasks) - len(statuses))
    oldest = {"done": 90 * DAY, "archived": 90 * DAY, "running": HOUR, "todo": 7 * DAY}
    plan = [(random.randrange(120, oldest.get(s, 14 * DAY)), s) for s in statuses]
    done = []
    unfinished = [t["id"] for t in history.tasks.values() if t["status"] == "blocked"]
    for age, status in sorted(plan, reverse=True):
        # A todo task needs an open parent, or Hermes's next sweep would make it ready.
        pool = unfinished if status == "todo" else done if random.random() < 0.3 else []
        task_id = history.task(status, age, [random.choice(pool[-50:])] if pool else [])
        if status == "done":
            done.append(task_id)
        elif status != "archived":
            unfinished.append(task_id)
    return history


def _add_shape(history, shape):
    if shape in ("column", "queue"):
        for n in range(50_000):
            history.task("blocked" if shape == "column" else "ready", DAY - n)
    elif shape == "chain":
        last = history.task("blocked", DAY, priority=TOP_PRIORITY)
        for n in range(1, 5000):
            last = history.task("todo", DAY - n, [last])
    elif shape == "swarm":
        history.swarm(HOUR // 2, workers=500)
    elif shape == "comments":
        task_id = history.task("blocked", DAY, priority=TOP_PRIORITY)
        for n in range(10_000):
            author = history.random.choice(PROFILES)
            history.comment(task_id, history.now - 20_000 + n, author, history.prose(200))
    elif shape == "body":
        history.task("blocked", DAY, priority=TOP_PRIORITY, body=history.prose(2**20))


def _write_board(home, slug, history):
    init_board(home, slug)
    with closing(sqlite3.connect(home.board(slug).db)) as db:
        # Nothing else has the file yet, and a failed run is thrown away.
        db.executescript(
            "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-400000"
        )
        history.rows["task_comments"].sort(key=itemgetter("created_at"))
        for table, rows in {"tasks": history.tasks.values(), **history.rows}.items():
            _insert(db, table, rows)
        db.executemany(
            "INSERT INTO task_events (created_at, task_id, run_id, kind, payload) "
            "VALUES (?, ?, ?, ?, ?)",
            sorted(history.events, key=itemgetter(0)),
        )
        db.commit()
        db.execute("PRAGMA journal_mode=WAL")


def _insert(db, table, rows):
    """In the order given, since where rows lie in the file is part of what is measured."""
    named = {column for row in rows for column in row}
    columns = [c for c in db.execute(f"PRAGMA table_info({table})") if c[1] in named]
    names = [column[1] for column in columns]
    values = ", ".join(f"coalesce(?, {column[4] or 'NULL'})" for column in columns)
    db.executemany(
        f"INSERT INTO {table} ({', '.join(names)}) VALUES ({values})",
        (tuple(map(row.get, names)) for row in rows),
    )


def _write_jobs(home, count, history):
    def iso(seconds):
        return datetime.fromtimestamp(seconds, UTC).isoformat()

    random, now, jobs = history.random, history.now, []
    for n in range(count):
        # The first job is also the next to fire, so it leads by file order, name and time.
        due = (now // 60 + 60 + n % 1380) * 60
        if n % 2:
            expr = f"{due // 60 % 60} {due // HOUR % 24} * * *"
            schedule = {"kind": "cron", "expr": expr, "display": expr}
        else:
            schedule = {"kind": "interval", "minutes": 1440, "display": "every 1440m"}
        jobs.append(
            {
                "id": f"{random.getrandbits(48):012x}",
                "name": f"job-{n:04} {random.choice(THINGS)}",
                "prompt": random.choice(SENTENCES),
                "skills": [],
                "script": None,
                "no_agent": False,
                "schedule": schedule,
                "schedule_display": schedule["display"],
                "repeat": {"times": None, "completed": 30},
                "enabled": True,
                "state": "scheduled",
                "created_at": iso(due - 31 * DAY),
                "next_run_at": iso(due),
                "last_run_at": iso(due - DAY),
                "last_status": "ok",
                "last_error": None,
                "deliver": "local",
                "origin": None,
            }
        )
    path = home.root / "cron" / "jobs.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"jobs": jobs, "updated_at": iso(now)}, indent=2))


def main():
    shapes = "\n".join(f"  {name:10}{text}" for name, text in SHAPES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"shapes:\n{shapes}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--tasks", type=_size, default=1000, metavar="N")
    parser.add_argument("--shape", choices=SHAPES, default=LIVED_IN)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if any(args.folder.glob("*")):
        parser.error(f"{args.folder} is not empty; name a new folder")
    make_home(args.folder, args.tasks, args.shape, args.seed)
    print(f"{args.folder}: {describe(args.tasks, args.shape)}")


if __name__ == "__main__":
    main()
