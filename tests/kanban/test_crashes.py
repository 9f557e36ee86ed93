"""`kill -9` during writes leaves each operation whole or absent."""

import random
import signal
import subprocess
import sys
import time

from hermes_tui.model.task import Task
from hermes_tui.store.kanban import reads
from tests.support.boards import new_board

LIFE = """
import itertools, os, signal, sys
from hermes_tui.model.new_task import NewTask
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import blocking, claims, completion
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.creation import create

board = Board(find_home(), write=True)

def live():
    with board.writing():
        task = create(board, NewTask("Parent", body="x" * 20000)).task.id
        create(board, NewTask("Child", parents=[task]))
    claims.claim(board, task)
    blocking.block(board, task, "Which?")
    blocking.unblock(board, task, "That")
    claims.claim(board, task)
    completion.complete(board, task, "Done")
    return task
"""
UNTIL_KILLED = LIFE + "while True:\n    print(live(), flush=True)"
AT_EVERY_STATEMENT = (
    LIFE
    + """
board.close()
for fatal in itertools.count():
    if os.fork() == 0:
        board, counter = Board(find_home(), write=True), itertools.count()
        board._connection.set_trace_callback(
            lambda sql: next(counter) == fatal and os.kill(os.getpid(), signal.SIGKILL)
        )
        live()
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""
)
EVENTS = [
    "created", "claimed", "commented", "blocked", "commented", "unblocked", "claimed", "completed",
]  # fmt: skip
# By the number of events: the status, the runs' outcomes, the comments and the child's status.
WHOLE = {
    1: ("ready", [], 0, "todo"),
    2: ("running", [None], 0, "todo"),
    4: ("blocked", ["blocked"], 1, "todo"),
    6: ("ready", ["blocked"], 2, "todo"),
    7: ("running", ["blocked", None], 2, "todo"),
    8: ("done", ["blocked", "completed"], 2, "ready"),
}


def stages(board):
    """Check that every task is at a stage between two operations, and return those stages."""
    assert board.value("PRAGMA integrity_check") == "ok"
    found = {}
    for task in board.select(Task, "WHERE t.title = 'Parent'", brief=True):
        kinds = [event.kind for event in reads.events(board, task.id)]
        outcomes = [run.outcome for run in reads.runs(board, task.id)]
        [child] = reads.children(board, task.id)
        assert kinds == EVENTS[: len(kinds)]
        state = (task.status, outcomes, len(reads.comments(board, task.id)), child.status)
        assert state == WHOLE[len(kinds)]
        assert bool(task.claim_lock) == bool(task.current_run_id) == (task.status == "running")
        found[task.id] = len(kinds)
    assert board.value("SELECT count(*) FROM tasks") == 2 * len(found)
    return found


def test_killed_before_each_statement(home):
    with new_board(home) as board:
        subprocess.run([sys.executable, "-c", AT_EVERY_STATEMENT], check=True)
        assert set(stages(board).values()) == set(WHOLE)


def test_killed_at_random_moments_nothing_reported_is_lost(home):
    rng, reported = random.Random(9), []
    new_board(home).close()
    for _ in range(12):
        argv = [sys.executable, "-c", UNTIL_KILLED]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as writer:
            reported.append(writer.stdout.readline().strip())
            time.sleep(rng.uniform(0, 0.03))  # any moment will do
            writer.kill()
            reported += writer.stdout.read().split()
        assert writer.returncode == -signal.SIGKILL
    with new_board(home) as board:
        found = stages(board)
    assert {found[task] for task in reported} == {len(EVENTS)}
