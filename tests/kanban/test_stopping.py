"""A person who takes a task from its worker stops that worker, and never another process."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_tui.model.errors import Conflict, Refused
from hermes_tui.store import processes
from hermes_tui.store.kanban import blocking, claims, completion, moves, promotion, reads, stopping
from hermes_tui.store.kanban.board import Board
from tests.support.boards import SLEEPER, STUBBORN, add, force, live_worker, new_board

BLOCKER = """
import sys
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import blocking, stopping
from hermes_tui.store.kanban.board import Board
stopping.GRACE_SECONDS = 200
blocking.block(Board(find_home(), write=True), sys.argv[1], "Stop")
"""


@pytest.fixture
def board(home):
    with new_board(home) as opened:
        yield opened


@pytest.fixture
def task(board):
    return add(board, status="running")


@pytest.mark.parametrize(
    "operation",
    [
        blocking.block,
        blocking.schedule,
        completion.complete,
        moves.archive,
        claims.reclaim,
        lambda board, task: claims.reassign(board, task, "writer"),
        lambda board, task: moves.delete(board, task, any_status=True),
        lambda board, task: moves.move(board, task, "triage"),
    ],
)
def test_the_worker_is_stopped_and_the_claim_released(board, task, operation):
    with live_worker(board, task) as worker:
        moved = operation(board, task)
        assert worker.poll() == -signal.SIGTERM
    assert moved.notes == [f"Stopped its worker (pid {worker.pid})."]
    assert board.rows("SELECT id FROM tasks WHERE coalesce(claim_lock, worker_pid) NOT NULL") == []


def test_a_stubborn_worker_is_killed_and_the_event_says_so(board, task, monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0.05)
    with live_worker(board, task, STUBBORN) as worker:
        claims.reclaim(board, task)
        assert worker.poll() == -signal.SIGKILL
    ending = stopping.Termination(worker.pid, True, True, True, True)._asdict()
    assert reads.runs(board, task)[-1].data == ending
    assert reads.events(board, task)[-1].data.items() >= ending.items()


def test_what_the_worker_started_ends_with_it(board, task):
    code = f"import subprocess; print(); print(subprocess.Popen(['sleep', '90']).pid); {SLEEPER}"
    with live_worker(board, task, code) as worker:
        child = int(worker.stdout.readline())
        blocking.block(board, task)
    deadline = time.monotonic() + 60
    while processes.alive(child):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_during_the_wait_others_can_write_but_not_start_it(board, task, home, monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 200)
    other = Board(home, write=True, wait=0)
    with other, ThreadPoolExecutor() as pool, live_worker(board, task, STUBBORN) as worker:
        reclaimed = pool.submit(claims.reclaim, board, task)
        worker.stdout.readline()
        add(other, "Written meanwhile")
        promotion.sweep(other)
        with pytest.raises(Refused, match="still claimed"):
            claims.claim(other, task)
        worker.kill()
        reclaimed.result()
        assert claims.claim(other, task).task.status == "running"


def test_a_claim_left_by_a_killed_command_goes_when_the_worker_does(board, task):
    with live_worker(board, task, STUBBORN) as worker:
        with subprocess.Popen([sys.executable, "-c", BLOCKER, task]) as command:
            worker.stdout.readline()
            command.kill()
        force(board, task, status="ready")  # as an unblock in Hermes leaves it
        promotion.sweep(board)
        assert reads.task(board, task).claim_lock
    promotion.sweep(board)
    assert claims.claim(board, task).task.status == "running"


def test_ctrl_c_during_the_wait_still_ends_the_worker(board, task):
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    argv = [sys.executable, "-c", handler + BLOCKER, task]
    with live_worker(board, task, STUBBORN) as worker:
        with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as command:
            worker.stdout.readline()
            command.send_signal(signal.SIGINT)
        assert worker.poll() == -signal.SIGKILL
    assert reads.task(board, task).claim_lock is None


def test_a_change_that_fails_stops_nobody(board, task):
    with live_worker(board, task) as worker:
        stale = reads.seen(board, reads.task(board, task))._replace(title="Before")
        with pytest.raises(Conflict):
            blocking.block(board, task, seen=stale)
        with pytest.raises(ZeroDivisionError), board.writing():
            blocking.block(board, task)
            raise ZeroDivisionError
        add(board)  # the next commit does not inherit the stop
        assert worker.poll() is None


def test_a_worker_that_reports_is_not_stopped(board, task):
    with live_worker(board, task) as worker:
        run_id = reads.task(board, task).current_run_id
        assert completion.complete(board, task, run_id=run_id).notes == []
        assert worker.poll() is None


def test_the_caller_and_those_above_it_are_not_workers_to_stop(board, task):
    for pid in (os.getpid(), os.getppid()):
        running = reads.task(board, task)._replace(
            worker_pid=pid, worker_started_at=processes.fingerprint(pid)
        )
        assert stopping.find_worker(board, running) is None


def test_a_pid_from_another_host_means_nothing_here(board, task):
    with live_worker(board, task) as process:
        force(board, task, claim_lock="elsewhere:7")
        assert "elsewhere:7" in blocking.block(board, task).notes[0]
        assert process.poll() is None


def test_the_worker_of_another_task_is_left_alone(board, task):
    with live_worker(board, add(board, status="running")) as process:
        force(board, task, worker_pid=process.pid)
        assert "alone" in claims.reclaim(board, task).notes[0]
        assert process.poll() is None


@pytest.mark.parametrize(("shift", "stopped"), [(0, True), (-3600, False), (3600, False)])
def test_without_a_name_a_process_must_have_begun_with_the_run(board, task, shift, stopped):
    with live_worker(board, task, named=False) as process:
        board.execute("UPDATE task_runs SET started_at = started_at - 100 + ?", (shift,))
        board.execute("UPDATE task_events SET created_at = created_at + ?", (shift,))
        assert blocking.block(board, task).task.claim_lock is None
        assert (process.poll() is not None) == stopped


def test_a_worker_recorded_after_the_block_is_stopped_by_the_unblock(board):
    task = add(board, status="blocked")
    with live_worker(board, task) as worker:
        blocking.unblock(board, task)
        assert worker.poll() == -signal.SIGTERM
    assert claims.claim(board, task).task.worker_pid is None
