"""Eight processes, four of ours and four of Hermes, race for the same tasks."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

from tests.support.boards import add, new_board

TASKS = 1000
RACER = """
import json, sys
{}
print(flush=True)
for line in sys.stdin:
    print(json.dumps([task_id for task_id in json.loads(line) if claim(task_id)]), flush=True)
"""
OURS = """
from hermes_tui.model.errors import Refused
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import claims
from hermes_tui.store.kanban.board import Board
board = Board(find_home(), write=True, wait=120)
def claim(task_id):
    try:
        return claims.claim(board, task_id)
    except Refused:
        return None
"""
THEIRS = """
import sqlite3
from hermes_cli import kanban_db as kb
conn = kb.connect()
def claim(task_id):
    try:
        return kb.claim_task(conn, task_id)
    except sqlite3.DatabaseError as error:
        # After its commit Hermes measures the file, and can catch any checkpoint half done.
        assert "torn-extend" in str(error)
        return kb.get_task(conn, task_id).claim_lock == kb._claimer_id()
"""


def test_each_task_is_claimed_once(hermes, home):
    with new_board(home) as board, ExitStack() as stack:
        with board.writing():
            ids = [add(board, f"Task {number}") for number in range(TASKS)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        ours = [sys.executable, "-c", RACER.format(OURS)]
        racers = []
        for _ in range(4):
            racers.append(stack.enter_context(subprocess.Popen(ours, **pipes)))
            racers.append(stack.enter_context(hermes.start(RACER.format(THEIRS))))
        for racer in racers:
            assert racer.stdout.readline() == "\n"
        winners = []
        # Short heats, each started by another racer, so that no one runs away with the lock.
        for heat, start in enumerate(range(0, TASKS, 10)):
            order = racers[heat % 8 :] + racers[: heat % 8]
            for racer in order:
                print(json.dumps(ids[start : start + 10]), file=racer.stdin, flush=True)
            for racer in order:
                winners += [(task, racer.pid) for task in json.loads(racer.stdout.readline())]

        assert Counter(task for task, _ in winners) == Counter(ids)
        locks = board.rows("SELECT id, claim_lock FROM tasks WHERE status = 'running'")
        assert {task: int(lock.rpartition(":")[2]) for task, lock in locks} == dict(winners)
        assert board.value("SELECT count(*) FROM task_runs") == TASKS
        assert board.value("SELECT count(*) FROM task_events WHERE kind = 'claimed'") == TASKS
        assert board.value("PRAGMA integrity_check") == "ok"
        winning = {pid for _, pid in winners}
        assert winning & {racer.pid for racer in racers[0::2]}
        assert winning & {racer.pid for racer in racers[1::2]}
