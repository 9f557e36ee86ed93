"""Times claim + complete at synchronous=FULL, beside Hermes's own `kanban_db`.

python -m tests.benchmarks.store --tasks 1000 100000
"""

import argparse
import shutil
import time
from statistics import median

from hermes_tui.model.new_task import NewTask
from hermes_tui.store.kanban import claims, completion, creation, reads
from hermes_tui.store.kanban.board import Board
from tests.benchmarks import boards, report, workers
from tests.support.hermes import Hermes

FULL = 2
IN_HERMES = f"""
import sys, time
from hermes_cli import kanban_db
db = kanban_db.connect()
assert db.execute("PRAGMA synchronous").fetchone()[0] == {FULL}
print("ready")
for line in sys.stdin:
    task, child = line.split()
    began = time.perf_counter()
    kanban_db.claim_task(db, task)
    kanban_db.complete_task(db, task, result="Done.")
    took = time.perf_counter() - began
    assert kanban_db.get_task(db, child).status == "ready"
    print(took)
"""


def add_work(home, count):
    """Ready tasks, each with a child that its completion has to release."""
    with Board(home, write=True) as board, board.writing():

        def add(*parents):
            return creation.create(board, NewTask("Work", None, "coder", parents)).task.id

        return [(task, add(task)) for task in [add() for _ in range(count)]]


def ours(board, task, child):
    began = time.perf_counter()
    claims.claim(board, task)
    completion.complete(board, task, "Done.")
    took = time.perf_counter() - began
    assert reads.task(board, child).status == "ready"
    return took


def two_commits(board, task):
    began = time.perf_counter()
    for _ in range(2):
        with board.writing():
            workers.add_event(board, task, "edited")
    return time.perf_counter() - began


def measure(home, repeats):
    """Samples of ours, Hermes's and the disk's. Hermes has a copy, so each cache stays warm."""
    work = add_work(home, repeats + 1)
    hermes = Hermes(shutil.copytree(home.root, home.root.with_name("copy")))
    samples = []
    with Board(home, write=True) as board, hermes.start(IN_HERMES) as theirs:
        assert board.value("PRAGMA synchronous") == FULL
        assert theirs.stdout.readline() == "ready\n"
        for task, child in work:
            print(task, child, file=theirs.stdin, flush=True)
            other = float(theirs.stdout.readline())
            samples.append((ours(board, task, child), other, two_commits(board, task)))
    return zip(*samples[1:], strict=True)  # the first only warms the caches


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    boards.add_options(parser)
    parser.add_argument("--repeats", type=int, default=100, help="tasks that each finishes (100)")
    args = parser.parse_args()
    print(report.machine())
    rows = []
    for shape in args.shapes:
        for tasks in args.tasks:
            with boards.scratch_home(tasks, shape) as home:
                mine, theirs, floor = measure(home, args.repeats)
            gain, goal = median(theirs) / median(mine), 100 if tasks >= 100_000 else 2
            times = map(report.timing, (mine, theirs, floor))
            outcome = [f"{report.number(gain)}×", f"{goal}×", report.verdict(gain >= goal)]
            rows.append([boards.describe(tasks, shape), *times, *outcome])
    header = ["Board", "hermes-tui", "Hermes", "Two bare commits", "Faster", "Goal", "Result"]
    report.show("Claim + complete", header, rows)


if __name__ == "__main__":
    main()
