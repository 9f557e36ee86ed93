"""What the reasons on the cards, the survey and the inbox cost.

python -m tests.benchmarks.diagnosis --shapes lived-in chain queue comments boards
"""

import argparse
import statistics
import time

from hermes_tui.model.dispatch_rules import QUEUE_ORDER
from hermes_tui.model.task import Task
from hermes_tui.store.kanban import diagnostics
from hermes_tui.store.kanban.advice import read_prospect
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.inbox import read_inbox
from hermes_tui.store.kanban.inbox_follower import Follower
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.kanban.why import explain
from tests.benchmarks import boards

COLUMNS = ("todo", "ready", "running", "blocked", "review", "done")


def cpu_ms(work, repeats):
    taken = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        taken.append((time.process_time() - start) * 1000)
    return statistics.median(taken)


def measure(home):
    read_inbox(home, None)
    time.sleep(1.1)  # a board that was written within the last second is counted anew every time
    scene = survey(home)
    capped = scene._replace(rules=scene.rules._replace(dialect="ours", max_in_progress=8))
    with Board(home) as board:
        clause = f"WHERE t.status = ? ORDER BY {QUEUE_ORDER} LIMIT 10"
        tops = {status: board.select(Task, clause, (status,), brief=True) for status in COLUMNS}
        cards = [task for column in tops.values() for task in column]
        last = board.select(Task, "WHERE t.status = 'todo' ORDER BY t.rowid DESC LIMIT 1")
        follower = Follower()
        measures = {
            "survey": (lambda: survey(home), 200),
            "60 cards, no scene": (lambda: explain(board, cards, None), 20),
            "60 cards": (lambda: explain(board, cards, scene), 20),
            "60 cards, capped": (lambda: explain(board, cards, capped), 20),
            "in full: blocked": (lambda: explain(board, tops["blocked"][:1], scene, full=True), 5),
            "in full: last todo": (lambda: explain(board, last, scene, full=True), 5),
            "in full: ready, capped": (
                lambda: explain(board, tops["ready"][-1:], capped, full=True),
                5,
            ),
            "advice, capped": (lambda: read_prospect(board, tops["blocked"][0].id, capped), 5),
            "inbox": (lambda: read_inbox(home, scene), 5),
            "inbox, followed": (lambda: follower.follow(board, scene), 20),
            "diagnostics": (lambda: diagnostics.of_board(board, scene), 1),
        }
        return {name: cpu_ms(*how) for name, how in measures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    boards.add_options(parser)
    args = parser.parse_args()
    columns = {}
    for tasks in args.tasks:
        for shape in args.shapes:
            with boards.scratch_home(tasks, shape) as home:
                columns[f"{tasks:,} {shape}"] = measure(home)
    print(f"| CPU ms, median | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(f'{each[name]:.2f}' for each in columns.values())} |")


if __name__ == "__main__":
    main()
