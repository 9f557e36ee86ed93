"""Words each way that a run can end, with the events and payloads that Hermes writes for it."""

import re

from hermes_tui.model import dispatch_rules
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.facts import Worker
from hermes_tui.store.kanban.requeue import Ending
from hermes_tui.store.kanban.stopping import Termination

TRY_LATER = 75
MISCONFIGURED = 78

# Hermes up to 0.19 exits with 0 when its provider has failed, and says so only in its log.
_RUN_BEGINS = "Query: work kanban task "
_OUT_OF_QUOTA = re.compile(
    r"^❌ (Rate limited after|Billing or credits|.*error \(HTTP 402\))", re.M
)
_PROVIDER_FAILED = re.compile(r"^❌ (Non-retryable client error|API failed after)", re.M)

# No error here may hold a word that the respawn guard takes for a provider's refusal.


def never_ran(worker: Worker) -> Ending:
    payload = {"reason": "never_started", "prev_lock": worker.task.claim_lock}
    return Ending("reclaimed", "reclaimed", "the dispatcher died before the worker began", payload)


def exited(worker: Worker, code: int | None, log_end: str = "") -> Ending:
    """A worker that is gone. `code` is None if nobody saw how; a signal's number is negated."""
    last_words = log_end.rpartition(_RUN_BEGINS)[2] if code == 0 else ""
    pid = worker.task.worker_pid
    who = {"pid": pid, "claimer": worker.task.claim_lock}
    if code is None:
        return Ending("crashed", "crashed", f"pid {pid} not alive", who, "failure")
    who["exit_code"] = abs(code)
    if code == TRY_LATER or _OUT_OF_QUOTA.search(last_words):
        return Ending("rate_limited", "rate_limited", "the worker asked to be tried later", who)
    if _PROVIDER_FAILED.search(last_words):
        return Ending(
            "crashed", "crashed", "its model's provider failed; see the log", who, "failure"
        )
    if code == 0:
        error = (
            "protocol violation: the worker ended without completing or blocking its task. "
            "If the work is already done, check it and complete the task."
        )
        payload = who | {"protocol_violation": True}
        return Ending("protocol_violation", "crashed", error, payload, "violation")
    if code < 0:
        kind, error = "signaled", f"pid {pid} killed by signal {-code}"
    else:
        kind, error = "nonzero_exit", f"pid {pid} exited with code {code}"
    ending = Ending("crashed", "crashed", error, who | {"exit_kind": kind}, "failure")
    return ending._replace(penalty="fatal") if code == MISCONFIGURED else ending


def overdue(worker: Worker, action: str, stop: Termination, rules: Rules, now: int) -> Ending:
    """A run that has passed the deadline named by `action`."""
    ending = _overdue(worker, action, stop, rules, now)
    counts = dispatch_rules.counts_as_failure(action, rules)
    return ending._replace(penalty="failure") if counts else ending


def _overdue(worker: Worker, action: str, stop: Termination, rules: Rules, now: int) -> Ending:
    task, elapsed = worker.task, now - worker.started
    beat = task.last_heartbeat_at
    payload: dict[str, object]
    if action == "orphan":
        return Ending("reconciled", "reclaimed", "running with no claim", {"reason": "no_claim"})
    if action == "timeout":
        limit = task.max_runtime_seconds
        payload = {"pid": task.worker_pid, "elapsed_seconds": elapsed, "limit_seconds": limit}
        error = f"elapsed {elapsed}s > limit {limit}s"
        return Ending("timed_out", "timed_out", error, payload | {"sigkill": stop.sigkill})
    silence = f"no heartbeat for {now - (beat or worker.started)}s"
    if action == "stale":
        payload = {
            "elapsed_seconds": elapsed,
            "last_heartbeat_at": beat,
            "heartbeat_age_seconds": None if beat is None else now - beat,
            "timeout_seconds": rules.stale_timeout,
            "pid": task.worker_pid,
        }
        return Ending("stale", "stale", silence, payload | stop._asdict())
    payload = {
        "stale_lock": task.claim_lock,
        "worker_pid": task.worker_pid,
        "claim_expires": task.claim_expires,
        "last_heartbeat_at": beat,
        "now": now,
        "heartbeat_stale": action == "wedged",
    }
    error = silence if action == "wedged" else "its claim ran out"
    run_error = f"stale_lock={task.claim_lock}"
    return Ending("reclaimed", "reclaimed", error, payload | stop._asdict(), run_error=run_error)
