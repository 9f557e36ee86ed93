"""The first half of a tick: renews live claims, and ends the runs that are over or overdue."""

import math
from collections.abc import Hashable
from contextlib import suppress
from functools import partial

from hermes_tui.dispatch import endings
from hermes_tui.dispatch.errands import Errands
from hermes_tui.dispatch.report import Ended, Report
from hermes_tui.model import dispatch_rules
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.errors import Failure
from hermes_tui.model.facts import Worker
from hermes_tui.model.task import Task
from hermes_tui.store import processes
from hermes_tui.store.kanban import claims, logs, past, queue, reads, requeue, stopping
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.requeue import Ending
from hermes_tui.store.kanban.traces import Trace, Traces

LINGER_SECONDS = 120
"""How long a worker may outlive its run."""
LINGER_IF_WANTED = 10
"""The same, when its task is to run again."""
_DEFER_SECONDS = 120
_EXCUSED_SECONDS = 600
_LOG_END_BYTES = 8192


class Runs:
    def __init__(self, board: Board, errands: Errands) -> None:
        self._board = board
        self._errands = errands
        self._traces = Traces(board)
        self._deferred: dict[int, int] = {}
        """When to try again to stop a pid that would not end."""
        self._watched: list[tuple[int | None, str | int | None]] = []
        self._excused_until = 0
        self.next_deadline = math.inf
        self.lingering: set[str] = set()
        """Tasks that must not start, since their last worker still lives."""

    def any_exited(self) -> bool:
        """Whether a process that was alive at the last `tend` has ended since."""
        return not all(processes.worker_alive(*each) for each in self._watched)

    def excuse_silence(self) -> None:
        """The clock has leapt, so live workers get time for a heartbeat before they are judged."""
        self._excused_until = self._board.now() + _EXCUSED_SECONDS

    def tend(self, rules: Rules, report: Report) -> None:
        board, now = self._board, self._board.now()
        with board.reading():
            workers = queue.running(board)
        traces = self._traces.read()
        self._watched, self.next_deadline, self.lingering = [], math.inf, set()
        self._deferred = {pid: at for pid, at in self._deferred.items() if at > now}
        for worker in workers:
            task, trace = worker.task, traces.get(worker.task.id)
            if trace and worker.alive is not None and trace.pid == task.worker_pid:
                del traces[task.id]
                worker = worker._replace(alive=trace.alive)  # the board may hold only the pid
                if worker.alive:  # its task may be back in the queue before this tick ends
                    self.lingering.add(task.id)
            else:
                trace = None
            if not self._is_caller(task.id):
                with report.about(task.id):
                    self._tend(worker, trace, rules, report)
        for task_id, trace in traces.items():
            with report.about(task_id):
                self._see_off(task_id, trace, report)

    def _is_caller(self, task_id: str) -> bool:
        """A worker that dispatches must not judge, or stop, itself."""
        return self._board.home.env.get("HERMES_KANBAN_TASK") == task_id

    def _tend(self, worker: Worker, trace: Trace | None, rules: Rules, report: Report) -> None:
        task, now = worker.task, self._board.now()
        if worker.alive is False and worker.started > now:  # the clock was set back
            worker = worker._replace(started=now - rules.crash_grace)
        plan = dispatch_rules.deadlines(task, worker.started, worker.alive, rules)
        if worker.alive:
            plan = [
                each._replace(at=max(each.at, self._excused_until))
                if each.action in ("wedged", "stale")
                else each
                for each in plan
            ]
        deadline = dispatch_rules.due(plan, now)
        if worker.alive:
            self._watched.append((task.worker_pid, task.worker_started_at))
        elif trace:
            trace = self._traces.final(task.id)
        if _stop_errand(task) in self._errands:
            self._after_stop(worker, rules, report)
        elif trace and not trace.ran:
            self._end(task, endings.never_ran(worker), rules, report)
        elif deadline is None:
            self._wake_at(min((each.at for each in plan), default=math.inf))
        elif worker.alive:
            self._act_on_live(worker, trace, deadline.action, rules, report)
        else:
            code = trace.code if trace else None
            self._end(
                task, ending_of(self._board, worker, deadline.action, code, rules), rules, report
            )

    def _act_on_live(
        self, worker: Worker, trace: Trace | None, action: str, rules: Rules, report: Report
    ) -> None:
        task = worker.task
        process = _process(trace) if trace else stopping.find_worker(self._board, task)
        if process is None:  # the pid is another program's by now
            self._end(task, endings.exited(worker, None), rules, report)
        elif action == "extend":
            self._extend(task)
        elif process.pid in self._deferred:
            self._wake_at(self._deferred[process.pid])
        else:
            self._errands.begin(_stop_errand(task), lambda: (action, stopping.stop(process)))

    def _extend(self, task: Task) -> None:
        self._look_again()
        until = self._board.now() + claims.claim_ttl(self._board)
        payload = {
            "reason": "pid_alive",
            "worker_pid": task.worker_pid,
            "claim_expires_was": task.claim_expires,
            "last_heartbeat_at": task.last_heartbeat_at,
        }
        requeue.renew(self._board, task, until, "claim_extended", payload)

    def _after_stop(self, worker: Worker, rules: Rules, report: Report) -> None:
        task, now = worker.task, self._board.now()
        if (outcome := self._errands.result(_stop_errand(task))) is None:
            return
        action, stop = outcome
        if stop.terminated:
            self._end(task, endings.overdue(worker, action, stop, rules, now), rules, report)
            return
        # Queueing it again would put a second worker beside this one.
        until = self._deferred[task.worker_pid or 0] = now + _DEFER_SECONDS
        self._look_again()
        report.problem(f"Cannot stop the worker of {task.id} (pid {task.worker_pid}); end it.")
        payload = {"reason": f"{action}_worker_alive", **stop._asdict()}
        requeue.renew(self._board, task, until, "reclaim_deferred", payload)

    def _end(self, task: Task, ending: Ending, rules: Rules, report: Report) -> None:
        self._look_again()
        status = requeue.end_run(self._board, task, ending, rules)
        report.ended.append(Ended(task.id, ending.event, ending.error, status))

    def _see_off(self, task_id: str, trace: Trace, report: Report) -> None:
        """A worker whose run is over: it is winding up, or Hermes took its task from under it."""
        board, errand = self._board, ("linger", trace.pid)
        if not trace.alive:
            self._traces.discard(task_id)
            return
        self.lingering.add(task_id)
        self._watched.append((trace.pid, trace.fingerprint))
        task, run = reads.find(board, task_id, brief=True), past.last_runs(board, [task_id])
        wanted = task is not None and task.status in ("ready", "review", "running")
        ended = (run[task_id].ended_at or 0) if run else 0
        due = ended + (LINGER_IF_WANTED if wanted else LINGER_SECONDS)
        due = max(due, self._deferred.get(trace.pid, 0))
        if due > board.now():
            self._wake_at(due)
        elif not self._is_caller(task_id):
            self._deferred[trace.pid] = board.now() + _DEFER_SECONDS
            self._errands.begin(errand, partial(stopping.stop, _process(trace)))
            report.stopped.append(task_id)

    def _look_again(self) -> None:
        """A write may lose to a heartbeat, and a heartbeat brings no tick."""
        self._wake_at(self._board.now() + 1)

    def _wake_at(self, moment: float) -> None:
        self.next_deadline = min(self.next_deadline, moment)


def ending_of(board: Board, worker: Worker, action: str, code: int | None, rules: Rules) -> Ending:
    """How a deadline ends a run, when no process is stopped for it."""
    if action != "crash" and code is None:
        return endings.overdue(worker, action, stopping.untouched(worker.task), rules, board.now())
    log_end = None
    with suppress(Failure):  # the run ends all the same
        log_end = logs.tail(logs.log_path(board.paths, worker.task.id), _LOG_END_BYTES)
    return endings.exited(worker, code, log_end or "")


def _stop_errand(task: Task) -> Hashable:
    return "stop", task.id, task.current_run_id, task.worker_pid


def _process(trace: Trace) -> stopping.Worker:
    return stopping.Worker(trace.pid, trace.fingerprint)
