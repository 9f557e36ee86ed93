"""Stops a task's worker, and only that: a stored pid may by now be another program's."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from hermes_tui.model.task import Task
from hermes_tui.store import processes
from hermes_tui.store.kanban.board import Board

GRACE_SECONDS = 5.0
"""How long a worker has between SIGTERM and SIGKILL."""
_DIES_WITHIN = 10.0
_STARTS_EARLY, _STARTS_LATE = 10, 2
"""Seconds by which a process's start may miss its run's, given how both are rounded."""


class Worker(NamedTuple):
    pid: int
    fingerprint: str
    """`processes.UNVERIFIED` if it may be the worker but that cannot be proved."""


class Termination(NamedTuple):
    """`_asdict()` gives the keys that Hermes puts in an event."""

    prev_pid: int | None
    host_local: bool = False
    termination_attempted: bool = False
    terminated: bool = False
    sigkill: bool = False


def find_worker(board: Board, task: Task) -> Worker | None:
    """The task's live worker on this host, unless that is this process or one above it."""
    if (pid := task.worker_pid) is None:
        return None
    # Hermes records the pid after the claim, and so without one if the task moved in between.
    elsewhere = task.claim_lock is not None and not processes.is_local(task.claim_lock)
    if elsewhere or not processes.worker_alive(pid, task.worker_started_at):
        return None
    import psutil

    if pid in (1, os.getpid(), *(parent.pid for parent in psutil.Process().parents())):
        return None
    if task.worker_started_at == processes.UNVERIFIED:
        return Worker(pid, processes.UNVERIFIED)
    found = Worker(pid, processes.fingerprint(pid))
    if task.worker_started_at:
        return found
    try:
        process = psutil.Process(pid)
        with suppress(psutil.AccessDenied):
            if named := process.environ().get("HERMES_KANBAN_TASK"):
                return found if named == task.id else None
        began_with_run = task.claim_lock and _began_with_run(board, task, process.create_time())
    except psutil.Error:
        return Worker(pid, processes.UNVERIFIED) if processes.alive(pid) else None
    return found if began_with_run else None


def stop(worker: Worker) -> Termination:
    """SIGTERM, then SIGKILL. It can take seconds, so never call it inside a transaction."""
    import signal

    if worker.fingerprint == processes.UNVERIFIED:
        return Termination(worker.pid, True)
    try:
        if _signal(worker, signal.SIGTERM):
            _wait(worker, GRACE_SECONDS)
    finally:  # Ctrl+C shortens the grace; it does not spare the worker
        if killed := _signal(worker, signal.SIGKILL):
            _wait(worker, _DIES_WITHIN)
    return Termination(worker.pid, True, True, not is_running(worker), killed)


def untouched(task: Task) -> Termination:
    """The record for a task in which `find_worker` found nobody to stop."""
    local = bool(task.worker_pid) and processes.is_local(task.claim_lock)
    gone = local and not processes.alive(task.worker_pid)
    return Termination(task.worker_pid or None, local, gone, gone)


def is_running(worker: Worker) -> bool:
    return processes.worker_alive(worker.pid, worker.fingerprint)


def _began_with_run(board: Board, task: Task, started: float) -> bool:
    """A process that was given the worker's number later began after the spawn was recorded."""
    [(claimed, spawned)] = board.rows(
        "SELECT (SELECT started_at FROM task_runs WHERE task_id = :id ORDER BY +id DESC LIMIT 1), "
        "(SELECT max(created_at) FROM task_events WHERE task_id = :id AND kind = 'spawned')",
        {"id": task.id},
    )
    if not isinstance(claimed, int):
        return False
    latest = max(claimed, spawned) if isinstance(spawned, int) else claimed
    return claimed - _STARTS_EARLY <= started <= latest + _STARTS_LATE


def _signal(worker: Worker, number: int) -> bool:
    """Signal the worker, with the processes that it leads. False if it is gone or not ours."""
    if not is_running(worker):
        return False
    try:
        leads = os.getpgid(worker.pid) == worker.pid != os.getpgrp()
        (os.killpg if leads else os.kill)(worker.pid, number)
    except OSError:
        return False
    return True


def _wait(worker: Worker, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while is_running(worker) and time.monotonic() < deadline:
        time.sleep(0.01)
