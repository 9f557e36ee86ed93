"""How runs end: exit codes, deadlines and the breaker."""

import os
import signal
import time

import pytest

from hermes_tui.dispatch.tick import dispatch_once
from hermes_tui.store import processes
from hermes_tui.store.kanban import blocking, stopping
from hermes_tui.store.kanban.traces import Traces
from tests.support.boards import STUBBORN, force, live_worker, new_board
from tests.support.chronos_rig import until
from tests.support.diagnosis import configure, dead_pid, why_of


def run_to_its_end(rig, task, **options):
    """One run, and the pass that records its end without starting the next."""
    assert [each.task_id for each in dispatch_once(rig.home, **options).started] == [task]
    rig.wait_for_exit(task)
    return dispatch_once(rig.home, max_spawn=0, **options)


def ago(seconds):
    return int(time.time()) - seconds


@pytest.mark.parametrize(
    ("script", "event", "outcome", "failures", "payload"),
    [
        ("exit 3", "crashed", "crashed", 1, {"exit_kind": "nonzero_exit", "exit_code": 3}),
        ("kill -9 $$", "crashed", "crashed", 1, {"exit_kind": "signaled", "exit_code": 9}),
        ("exit 75", "rate_limited", "rate_limited", 0, {"exit_code": 75}),
        ("exit 0", "protocol_violation", "crashed", 0, {"protocol_violation": True}),
    ],
)
def test_a_later_pass_learns_the_exit_status(rig, script, event, outcome, failures, payload):
    task = rig.add(script)
    run_to_its_end(rig, task)
    row = rig.task(task)
    assert (row.status, row.consecutive_failures) == ("ready", failures)
    assert (row.claim_lock, row.worker_pid, row.current_run_id) == (None, None, None)
    assert rig.outcomes(task) == [outcome]
    assert payload.items() <= rig.event(task, event).items()


@pytest.mark.parametrize(
    ("config", "option", "retries", "runs"),
    [(None, None, None, 2), (3, None, None, 3), (3, 1, None, 1), (1, None, 3, 3)],
)
def test_crashes_trip_the_breaker_at_its_limit(rig, config, option, retries, runs):
    configure(rig.home, failure_limit=config)
    task = rig.add("exit 1", max_retries=retries)
    ends = [run_to_its_end(rig, task, failure_limit=option).ended[0].status for _ in range(runs)]
    assert ends == ["ready"] * (runs - 1) + ["blocked"]
    assert rig.event(task, "gave_up")["effective_limit"] == runs
    assert dispatch_once(rig.home).promoted == []
    assert "blocked" not in rig.kinds(task)


def test_three_silent_ends_give_up_and_an_unblock_starts_afresh(rig):
    configure(rig.home, failure_limit=10)
    task = rig.add("exit 0")
    ends = [run_to_its_end(rig, task).ended[0].status for _ in range(3)]
    assert ends == ["ready", "ready", "blocked"]
    assert rig.task(task).consecutive_failures == 10  # or Hermes's sweep would free it
    blocking.unblock(rig.board, task)
    assert run_to_its_end(rig, task).ended[0].status == "ready"


def test_a_rate_limit_in_the_log_counts_for_its_own_run_only(rig, monkeypatch):
    monkeypatch.setenv("HERMES_KANBAN_RATE_LIMIT_COOLDOWN_SECONDS", "0")
    begin = "echo Query: work kanban task $HERMES_KANBAN_TASK"
    task = rig.add(f"{begin}; echo '❌ Rate limited after 3 retries'")
    assert run_to_its_end(rig, task).ended[0].event == "rate_limited"
    rig.profile("script", begin)
    assert run_to_its_end(rig, task).ended[0].event == "protocol_violation"


def test_a_misconfigured_worker_is_given_up_at_once(rig):
    task = rig.add("exit 78")
    assert run_to_its_end(rig, task).ended[0].status == "blocked"


def test_a_rate_limit_holds_for_the_cooldown_only(rig, monkeypatch):
    task = rig.add("exit 75")
    run_to_its_end(rig, task)
    for _ in range(2):
        assert dispatch_once(rig.home).held[task].reason == "rate_limit_cooldown"
    assert why_of(rig.board, task).cause == "rate_limit_cooldown"
    assert rig.kinds(task).count("respawn_guarded") == 1
    monkeypatch.setenv("HERMES_KANBAN_RATE_LIMIT_COOLDOWN_SECONDS", "0")
    assert len(dispatch_once(rig.home).started) == 1


def test_the_grace_counts_from_the_start_of_each_run(rig, monkeypatch):
    monkeypatch.setenv("HERMES_KANBAN_CRASH_GRACE_SECONDS", "600")
    task = rig.add(status="running")
    force(rig.board, task, worker_pid=dead_pid(), started_at=ago(9000))
    assert dispatch_once(rig.home).ended == []
    rig.age(task, 600)
    assert [each.event for each in dispatch_once(rig.home).ended] == ["crashed"]


def test_a_failed_worker_takes_its_children_with_it(rig):
    task = rig.add("sleep 600 & echo $! > child; exit 1")
    run_to_its_end(rig, task)
    child = int((rig.board.paths.workspaces / task / "child").read_text())
    until(lambda: not processes.alive(child))


def test_a_claim_from_another_host_ends_only_when_it_expires(rig):
    task = rig.add(status="running")
    force(rig.board, task, claim_lock="billing-auth:7", worker_pid=os.getpid())
    assert dispatch_once(rig.home).ended == []
    force(rig.board, task, claim_expires=ago(5))
    report = dispatch_once(rig.home)
    assert [each.task_id for each in (*report.ended, *report.started)] == [task, task]
    assert rig.event(task, "reclaimed")["stale_lock"] == "billing-auth:7"
    assert rig.task(task).consecutive_failures == 1


def test_a_live_worker_has_its_claim_renewed(rig):
    task = rig.add()
    [start] = dispatch_once(rig.home).started
    force(rig.board, task, claim_expires=ago(5), last_heartbeat_at=ago(3000))
    assert dispatch_once(rig.home).ended == []
    assert rig.task(task).claim_expires > time.time() + 600
    assert rig.event(task, "claim_extended")["worker_pid"] == start.pid


@pytest.mark.parametrize(
    ("columns", "age", "event", "failures"),
    [
        ({"claim_expires": 1, "last_heartbeat_at": 1}, 0, "reclaimed", 1),
        ({}, 14400, "stale", 0),
        ({"max_runtime_seconds": 60}, 60, "timed_out", 1),
    ],
)
def test_an_overdue_worker_is_stopped_before_the_next_starts(rig, columns, age, event, failures):
    task = rig.add()
    [first] = dispatch_once(rig.home).started
    force(rig.board, task, priority=0, **columns)
    rig.age(task, age)
    report = dispatch_once(rig.home)
    assert not processes.alive(first.pid)
    assert ([each.event for each in report.ended], len(report.started)) == ([event], 1)
    row = rig.task(task)
    assert (row.consecutive_failures, row.last_heartbeat_at) == (failures, None)


def test_a_worker_that_ignores_sigterm_is_killed(rig, monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0.1)
    task = rig.add(status="running", max_runtime_seconds=1)
    with live_worker(rig.board, task, STUBBORN) as process:
        rig.age(task, 5)
        dispatch_once(rig.home, max_spawn=0)
        assert process.wait() == -signal.SIGKILL
    assert rig.event(task, "timed_out")["sigkill"] is True


def test_a_pid_that_became_anothers_is_not_signalled(rig):
    task, other = rig.add(status="running", max_runtime_seconds=1), rig.add(status="running")
    with live_worker(rig.board, other) as process:
        force(rig.board, task, worker_pid=process.pid)
        rig.age(task, 5)
        assert [each.event for each in dispatch_once(rig.home, max_spawn=0).ended] == ["crashed"]
        assert process.poll() is None


def test_a_worker_that_cannot_be_stopped_keeps_its_task(rig):
    new_board(rig.home, newer=True).close()
    task = rig.add(status="running", max_runtime_seconds=1)
    with live_worker(rig.board, task) as process:
        force(rig.board, task, worker_started_at=processes.UNVERIFIED)
        rig.age(task, 5)
        report = dispatch_once(rig.home)
        assert process.poll() is None
    assert (rig.task(task).status, report.started) == ("running", [])
    assert rig.kinds(task)[-1] == "reclaim_deferred"
    assert "Cannot stop the worker" in report.problems[0]


def test_a_running_task_with_no_claim_is_queued_again(rig):
    task = rig.add(status="running")
    force(rig.board, task, claim_lock=None, claim_expires=None)
    assert [each.task_id for each in dispatch_once(rig.home).started] == [task]
    assert rig.task(task).consecutive_failures == 0


def test_a_crashed_review_goes_back_to_review(rig):
    task = rig.add('test "$HERMES_KANBAN_REVIEW" = 1 && exit 4', status="review")
    assert run_to_its_end(rig, task).ended[0].status == "review"
    assert rig.event(task, "crashed")["exit_code"] == 4


def test_the_next_run_waits_for_a_worker_that_is_winding_up(rig):
    task = rig.add("hermes-tui kanban block Why; exec sleep 600")
    [first] = dispatch_once(rig.home).started
    rig.wait_for(task, "blocked")
    blocking.unblock(rig.board, task)
    rig.board.execute("UPDATE task_runs SET ended_at = ended_at + 600")  # however slow this test is
    assert dispatch_once(rig.home).held[task].reason == "lingering"
    os.killpg(first.pid, signal.SIGKILL)
    rig.wait_for_exit(task)
    assert len(dispatch_once(rig.home).started) == 1


def test_nothing_is_kept_about_a_worker_that_is_done(rig):
    task = rig.add("hermes-tui kanban complete --summary Done.")
    assert run_to_its_end(rig, task).ended == []
    assert (rig.task(task).status, Traces(rig.board).read()) == ("done", {})
