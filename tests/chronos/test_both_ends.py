"""Our agent and our NAS together, and each killed at every step of a fire."""

import time

import pytest

from hermes_tui.store import processes
from hermes_tui.store.cron import slots
from tests.support.chronos_rig import dying, iso, until


def is_settled(jobs, account):
    """The recurring job is armed for a time to come, and nothing else is armed."""
    job = jobs.get("a")
    to_come = job.next_run > time.time() and not job.claim
    return to_come and account.armed() == {"a": job.next_run_at}


def test_jobs_are_armed_fired_and_rearmed_until_they_end(agent, nas, jobs):
    nas.start(wait=False)
    agent.start()  # with the built-in timer, until the settings come
    account = agent.join(nas.ready())
    until(lambda: "NAS at" in agent.log)
    account.provision("orphan", iso(3600))
    jobs.add("a", due=0.2)
    jobs.add("once", due=0.2, once=True)
    jobs.add("twice", times=2, schedule={"kind": "cron", "expr": "* * * * * *"})
    until(lambda: not jobs.get("once") and not jobs.get("twice") and is_settled(jobs, account))
    assert [jobs.runs(name) for name in ("a", "once", "twice")] == [1, 1, 2]
    assert {(row.source, row.status) for row in jobs.ledger()} == {("chronos", "completed")}
    jobs.set("a", enabled=False, state="paused")
    until(lambda: account.armed() == {})
    assert account.token not in agent.log


def test_the_agent_scales_to_zero_under_socket_activation(agent, nas, jobs):
    account = agent.join(nas.start())
    job = jobs.add("a", due=3600)
    agent.start("--exit-when-idle", 0)
    assert agent.wait() == 0
    assert account.armed() == {"a": job.next_run_at}

    # NAS's call now waits on the socket that we hold, and we do what systemd would.
    account.provision("a", jobs.set("a", next_run_at=iso()).next_run_at)
    as_systemd = f"""
import os, sys
os.dup2({agent.socket.fileno()}, 3)
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS="1")
at = sys.argv.index("--fd")
del sys.argv[at : at + 2]
"""
    agent.start("--exit-when-idle", 0.5, prelude=as_systemd)
    assert agent.wait() == 0
    assert jobs.runs("a") == 1
    assert is_settled(jobs, account)


def test_a_failed_reconcile_is_tried_again_and_keeps_the_agent_awake(agent, nas, jobs):
    account = agent.join(nas.start("--max-timers", 0))
    job = jobs.add("a", due=3600)
    agent.start("--exit-when-idle", 0)
    until(lambda: "limit of 0 timers" in agent.log)
    nas.kill()
    nas.start()
    assert agent.wait() == 0
    assert account.armed() == {"a": job.next_run_at}


@pytest.mark.parametrize(
    ("step", "runs"),
    [
        (("chronos.serve:_Agent", "accept", "before"), 1),
        (("chronos.survey", "fires_for", "before"), 1),
        (("store.cron.slots", "save_record", "after"), 0),
        (("store.cron.ledger", "begin_execution", "after"), 0),
        (("store.cron.ledger", "save_output", "before"), 1),
        (("chronos.attempt:Attempt", "mark", "after"), 1),
    ],
    ids=["unanswered", "answered", "slot recorded", "claimed", "script ended", "marked"],
)
def test_the_agent_is_killed(agent, nas, jobs, step, runs):
    nas.start(wait=False)
    account = agent.join(nas)
    jobs.add("a")
    agent.start(prelude=dying(*step))
    assert agent.wait() == -9
    agent.start()
    until(lambda: jobs.get("a").last_run and is_settled(jobs, account))
    until(lambda: slots.unfinished(jobs.home, "default") == [])
    assert (jobs.runs("a"), jobs.get("a").completed) == (runs, 1)
    assert not any(row.open for row in jobs.ledger())


def test_the_agent_is_killed_in_mid_run_and_its_successor_waits_for_the_script(agent, nas, jobs):
    nas.start(wait=False)
    account = agent.join(nas)
    jobs.add_held("a")
    jobs.add_held("once", once=True)
    agent.start()

    def script(job_id):
        running = slots.read_record(jobs.home, "default", job_id).running
        return running and running.pid

    pid = until(lambda: script("once") and script("a"))
    agent.kill()
    agent.start()
    until(lambda: f"goes on as process {pid}" in agent.log)
    assert processes.alive(pid)
    jobs.release("a"), jobs.release("once")
    until(lambda: jobs.get("once").state == "completed" and is_settled(jobs, account))
    assert "not repeated" in jobs.get("once").last_error
    assert (jobs.runs("a"), jobs.runs("once")) == (1, 1)
    assert [row.status for row in jobs.ledger()] == ["unknown"] * 2


@pytest.mark.parametrize(
    "step",
    [
        ("store.nas.timers", "arm", "after"),
        ("nas.scheduler:Scheduler", "expect", "before"),
        ("nas.courier:Courier", "_mint", "after"),
        ("store.nas.timers", "record_delivery", "before"),
    ],
    ids=["arming", "armed", "sending", "delivered"],
)
def test_nas_is_killed(agent, nas, jobs, step):
    nas.start(prelude=dying(*step), wait=False)
    account = agent.join(nas)
    jobs.add("a")
    agent.start()
    assert nas.wait() == -9
    nas.start()
    until(lambda: jobs.get("a").last_run and is_settled(jobs, account))
    assert jobs.runs("a") == 1
