"""What a dispatcher writes about a run: renew its claim, or end it and apply the breaker."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from hermes_tui.model import dispatch_rules
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.errors import Conflict
from hermes_tui.model.task import Task
from hermes_tui.store.kanban import past, reads, versions, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.situation import phase

VIOLATION_LIMIT = 3
_ERROR_LENGTH = 500
_LONGEST_STREAK = 1000
_STREAK_EVENTS = (
    "protocol_violation", "crashed", "timed_out", "stale", "reclaimed", "spawn_failed", "gave_up",
    "unblocked", "completed", "dependency_wait", "review_requested", "changes_requested",
)  # fmt: skip


class Ending(NamedTuple):
    """How a run ended without its worker's word."""

    event: str
    outcome: str
    error: str
    payload: Mapping[str, Any]
    penalty: Literal["failure", "violation", "fatal"] | None = None
    """`violation` has a limit of its own, and `fatal` trips the breaker at once."""
    run_error: str | None = None
    """The run's error, where Hermes words that differently from the task's."""


class _Verdict(NamedTuple):
    failures: int
    gave_up: dict[str, Any] | None = None


@contextmanager
def unchanged(board: Board, task: Task) -> Iterator[None]:
    """A transaction in which the row is still the one that was decided on."""
    with board.writing():
        if reads.find(board, task.id, brief=True) != task:
            raise Conflict(f"{task.id} changed meanwhile.")
        yield


def renew(board: Board, task: Task, until: int, event: str, payload: Mapping[str, Any]) -> None:
    with unchanged(board, task):
        writes.update(board, "tasks", task.id, {"claim_expires": until})
        if task.current_run_id:
            writes.update(board, "task_runs", task.current_run_id, {"claim_expires": until})
        claim = {"claim_lock": task.claim_lock, "claim_expires_now": until}
        writes.append_event(board, task.id, event, {**payload, **claim}, task.current_run_id)


def end_run(board: Board, task: Task, ending: Ending, rules: Rules) -> str:
    """Queue the task again or give it up, in one transaction. Returns its new status."""
    error = ending.error[:_ERROR_LENGTH]
    with unchanged(board, task):
        queue, verdict = phase(board, task), _judge(board, task, ending, rules)
        status = "blocked" if verdict.gave_up else queue
        values = {"status": status, "current_run_id": None, "last_heartbeat_at": None}
        values |= {"last_failure_error": error} if ending.penalty else {}
        counted = {"consecutive_failures": verdict.failures}
        writes.update(board, "tasks", task.id, {**writes.RELEASED, **values, **counted})
        run_error = ending.run_error or error
        run = writes.close_run(
            board, task, ending.outcome, error=run_error, metadata=ending.payload
        )
        retry = {"retry_status": queue}
        writes.append_event(board, task.id, ending.event, {**ending.payload, **retry}, run)
        if verdict.gave_up:
            cause = {
                "failures": verdict.failures,
                "error": error,
                "trigger_outcome": ending.outcome,
            }
            writes.append_event(board, task.id, "gave_up", cause | verdict.gave_up | retry, run)
    return status


def gives_up(board: Board, task: Task, ending: Ending, rules: Rules) -> bool:
    """Whether `end_run` would block the task."""
    return _judge(board, task, ending, rules).gave_up is not None


def _judge(board: Board, task: Task, ending: Ending, rules: Rules) -> _Verdict:
    failures, limit = task.consecutive_failures, dispatch_rules.breaker_limit(task, rules)
    source = "dispatcher" if task.max_retries is None else "task"
    reached: dict[str, Any] = {"effective_limit": limit, "limit_source": source}
    if ending.penalty is None:
        return _Verdict(failures)
    if ending.penalty == "failure":
        return _Verdict(failures + 1, reached if failures + 1 >= limit else None)
    if ending.penalty == "violation":
        streak = _violations(board, task) + 1
        most = VIOLATION_LIMIT if task.max_retries is None else task.max_retries
        if streak < most:
            return _Verdict(failures)
        reached |= {"protocol_violations": streak, "protocol_violation_limit": most}
    if versions.is_newer(board):
        reached["sticky"] = True
    # With a count below the limit, Hermes's next sweep would undo the block.
    return _Verdict(max(failures + 1, limit), reached)


def _violations(board: Board, task: Task) -> int:
    """How many runs in a row ended well as processes but left the task running."""
    newest = reversed(past.newest_events(board, [task.id], _STREAK_EVENTS, _LONGEST_STREAK))
    return sum(1 for _ in takewhile(lambda event: event.kind == "protocol_violation", newest))
