"""The built-in timer and `cron tick`."""

import json
import os
import signal
import time

from hermes_tui.store import files, presence
from hermes_tui.store.cron import tick_lock
from tests.support.chronos_rig import Jobs, until


def pretend_gateway(root, heartbeat_age=0):
    (root / "gateway.pid").write_text(json.dumps({"pid": os.getpid()}))
    for name in ("ticker_heartbeat", "ticker_last_success"):
        (root / "cron" / name).write_text(str(time.time() - heartbeat_age))


def test_a_tick_runs_what_is_due_in_every_profile_once(jobs, home, cli):
    work = Jobs(home, "work")
    jobs.add("late", due=-3 * 86400)
    jobs.add("future", due=600)
    jobs.add("paused", state="paused")
    jobs.add("timeless", next_run_at=None)
    work.add("once", once=True, due=-86400)
    assert cli("-p", "work", "cron", "tick") == (0, "once (once): ran.\n", "")
    assert cli("cron", "tick") == (0, "late (late): ran.\n", "")
    assert cli("cron", "tick").out == "Nothing is due.\n"
    assert [jobs.runs(name) for name in ("late", "future", "paused", "timeless")] == [1, 0, 0, 0]
    assert jobs.get("timeless").next_run > time.time()
    assert (work.runs("once"), work.get("once")) == (1, None)
    assert jobs.ledger()[0].source == "builtin"


def test_a_restored_jobs_file_repeats_no_slot(jobs, cli):
    jobs.add("a")
    jobs.add("once", once=True)
    path = jobs.folder / "cron" / "jobs.json"
    backup = path.read_bytes()
    cli("cron", "tick")
    files.replace(path, backup)
    cli("cron", "tick")
    assert (jobs.runs("a"), jobs.runs("once")) == (1, 1)
    assert jobs.get("a").next_run > time.time()
    assert jobs.get("once").state == "completed"


def test_a_tick_heeds_estop_the_tick_lock_and_a_gateway(jobs, root, cli, monkeypatch):
    monkeypatch.setattr(tick_lock, "WAIT", 0)
    jobs.add("a")
    (root / "ESTOP").touch()
    assert "ESTOP" in cli("cron", "tick").out
    (root / "ESTOP").unlink()
    with files.locked(root / "cron" / ".tick.lock"):
        assert ".tick.lock" in cli("cron", "tick").out
    pretend_gateway(root)
    assert "gateway ticks here" in cli("cron", "tick").out
    assert jobs.runs("a") == 0
    pretend_gateway(root, heartbeat_age=1000)
    cli("cron", "tick")
    assert jobs.runs("a") == 1


def test_one_bad_profile_or_job_stops_no_other(jobs, home, root, cli):
    work = Jobs(home, "work")
    work.add("unreadable", schedule="hourly")
    work.add("a")
    (root / "cron").mkdir()
    (root / "cron" / "jobs.json").write_text('{"jobs": [')
    result = cli("cron", "tick")
    assert (result.status, work.runs("a"), work.runs("unreadable")) == (2, 1, 0)
    assert "not valid JSON" in result.err
    assert "cannot be read" in result.out


def test_the_parallel_limit_is_kept(jobs, root, cli):
    (root / "config.yaml").write_text("cron: {max_parallel_jobs: 1}")
    for name in "abc":
        jobs.add(name, code="mkdir alone && sleep 0.05 && rmdir alone")
    assert cli("cron", "tick").status == 0
    assert [row.status for row in jobs.ledger()] == ["completed"] * 3


def test_the_timer_follows_edits_and_waits_out_a_gateway_and_estop(agent, jobs, home, root):
    agent.start("--exit-when-idle", 600)
    assert [one.pid for one in presence.alive(home, "cron-agent")] == [agent.process.pid]
    soon = jobs.add("a", due=0.3)
    assert jobs.finished("a").last_run >= soon.next_run

    pretend_gateway(root)
    jobs.add("b")
    until(lambda: "gateway ticks here" in agent.log)
    (root / "ESTOP").touch()
    (root / "gateway.pid").write_text("{}")
    until(lambda: "ESTOP" in agent.log)
    assert jobs.runs("b") == 0
    (root / "ESTOP").unlink()
    jobs.finished("b")
    assert agent.stop() == 0
    assert (jobs.runs("a"), jobs.runs("b")) == (1, 1)


def test_one_signal_lets_runs_end_and_a_second_stops_them(agent, jobs):
    jobs.add_held("a")
    jobs.add_held("b")
    agent.start()
    until(lambda: jobs.runs("a") and jobs.runs("b"))
    agent.process.send_signal(signal.SIGTERM)
    until(lambda: "Waiting for 2 runs" in agent.log)
    jobs.release("a")
    assert jobs.finished("a").last_status == "ok"
    assert agent.stop() == 0
    assert "stopped" in jobs.get("b").last_error
