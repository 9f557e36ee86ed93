"""The frame of every operation on a task: lock, compare, check the rules, write, report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from hermes_tui.model.errors import Conflict, Failure, Refused
from hermes_tui.model.task import Seen, Task
from hermes_tui.model.transitions import Action, listed, refusal
from hermes_tui.store import processes
from hermes_tui.store.kanban import promotion, reads, stopping, versions, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.conflicts import change_since
from hermes_tui.store.kanban.situation import situation


class Moved(NamedTuple):
    """What an operation did."""

    task: Task
    """As the operation left it."""
    previous_status: str
    notes: list[str]
    """Sentences for the person. Inside a larger transaction, more may follow its commit."""


class Change:
    """An operation under way. `task` is the task as it was."""

    moved: Moved
    """Set when the `changing` block ends."""

    def __init__(self, board: Board, task: Task, *, by_worker: bool) -> None:
        self.board = board
        self.task = task
        self.situation = situation(board, task)
        self.notes: list[str] = []
        self.on_stopped: Callable[[stopping.Termination], object] | None = None
        """Runs in the later transaction that follows the end of a worker."""
        self._by_worker = by_worker
        self._changed: dict[str, Any] = {}

    @cached_property
    def worker(self) -> stopping.Worker | None:
        """The live process that this change would have to stop."""
        return None if self._by_worker else stopping.find_worker(self.board, self.task)

    def require(self, action: Action) -> None:
        if reason := refusal(action, self.task, self.situation):
            raise Refused(reason)

    def set(self, **values: Any) -> None:
        stored = versions.storable(self.board, "tasks", values)
        writes.update(self.board, "tasks", self.task.id, stored)
        self._changed.update(stored)

    def go_on_if_free(self) -> None:
        """Promote the task if nothing holds it any longer."""
        if promotion.promote_free(self.board, [self.task.id]):
            self._changed["status"] = reads.task(self.board, self.task.id, brief=True).status

    def event(
        self, kind: str, payload: dict[str, Any] | None = None, run: int | None = None
    ) -> int:
        return writes.append_event(self.board, self.task.id, kind, payload, run)

    def comment(self, body: str, author: str | None) -> None:
        name = (author or "").strip() or self.board.home.author
        writes.add_comment(self.board, self.task.id, name, body)

    def land(self, status: str, **values: Any) -> None:
        """Set the status, let go of the run and the claim, and stop a live worker.

        The worker is stopped after the commit, so a change that fails stops nobody. Until it has
        ended the task keeps its claim, and no dispatcher starts a task that has one.
        """
        task, worker = self.task, self.worker
        self.set(
            status=status, current_run_id=None, **values, **({} if worker else writes.RELEASED)
        )
        if worker:
            self.set(claim_lock=task.claim_lock or processes.claimer())
            self.board.after_commit(lambda: self._stop(worker))
        elif task.claim_lock and not self._by_worker:
            if not processes.is_local(task.claim_lock):
                self.notes.append(
                    f"It was claimed elsewhere ({task.claim_lock}); stop that worker."
                )
            elif processes.alive(task.worker_pid):
                self.notes.append(f"Left pid {task.worker_pid} alone: it is not a worker to stop.")
        if status == "todo" and self.situation.open_parents:
            self.notes.append(f"Waits on {listed(self.situation.open_parents)}.")

    def finish(self) -> None:
        self.moved = Moved(self.task._replace(**self._changed), self.task.status, self.notes)

    def _stop(self, worker: stopping.Worker) -> None:
        try:
            ending = stopping.stop(worker)
        except KeyboardInterrupt:
            self._release(worker)
            raise
        self.notes.append(
            f"Stopped its worker (pid {worker.pid})."
            if ending.terminated
            else f"Could not stop its worker (pid {worker.pid}); end that, then reclaim the task."
        )
        try:
            with self.board.writing():
                self._release(worker)
                if self.on_stopped:
                    self.on_stopped(ending)
        except Failure as failure:  # the change itself is committed, and must be reported so
            self.notes.append(f"Its claim is still set; reclaim it. {failure}")

    def _release(self, worker: stopping.Worker) -> None:
        if not stopping.is_running(worker):
            held = {"worker_pid": worker.pid, "current_run_id": None}
            writes.update(self.board, "tasks", self.task.id, writes.RELEASED, held)
            self.moved = self.moved._replace(task=self.moved.task._replace(**writes.RELEASED))


@contextmanager
def changing(
    board: Board, task_id: str, action: Action, seen: Seen | None, run_id: int | None = None
) -> Iterator[Change]:
    """A transaction in which `action` applies to the task, and `seen` and `run_id` still hold."""
    with board.writing():
        require_unchanged(board, task_id, seen)
        task = reads.task(board, task_id)
        if run_id is not None and task.current_run_id != run_id:
            since = (
                f"run {task.current_run_id} has it"
                if task.current_run_id
                else f"it is {task.status}"
            )
            raise Conflict(
                f"Run {run_id} of {task_id} is over, and {since} now; stop working on it."
            )
        change = Change(board, task, by_worker=run_id is not None)
        change.require(action)
        yield change
        change.finish()


def require_unchanged(board: Board, task_id: str, seen: Seen | None) -> None:
    if seen and (story := change_since(board, task_id, seen)):
        raise Conflict(story)
