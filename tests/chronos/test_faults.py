"""The agent and NAS on a full disk, a half-saved file, odd records and a clock that is set."""

import json
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from hermes_tui.chronos import attempt
from hermes_tui.chronos.run_now import run_now
from hermes_tui.model.errors import Broken, Busy
from hermes_tui.store import files
from hermes_tui.store.cron import tick_lock
from tests.support.chronos_rig import Stub, iso, until
from tests.support.cron_jobs import record, write_jobs


def movable_clock(path):
    """A server's prelude: its wall clock is off by the seconds in a file."""
    files.replace(path, b"0")
    return f"""
import pathlib, time
from hermes_tui.web import alarm
alarm.LONGEST_SLEEP = 0.05
real = time.time
time.time = lambda: real() + float(pathlib.Path({str(path)!r}).read_text())
"""


def test_a_disk_too_full_for_the_claim_costs_no_run(jobs, command, cli):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    jobs.add("a", once=True, prompt="x" * 5000)
    before = (jobs.folder / "cron" / "jobs.json").read_bytes()
    full = command("cron", "tick", preexec_fn=fill_disk)
    assert (full.status, "Cannot write" in full.err, jobs.runs("a")) == (2, True, 0)
    assert (jobs.folder / "cron" / "jobs.json").read_bytes() == before
    assert (cli("cron", "tick").status, jobs.runs("a")) == (0, 1)


def test_a_run_that_ends_while_the_jobs_file_is_half_saved_keeps_its_result(jobs, monkeypatch):
    jobs.add("a", code="cp ../cron/jobs.json whole; head -c 50 whole > ../cron/jobs.json")
    real = attempt.change_job

    def saved_after_the_first_try(*args):
        try:
            return real(*args)
        except Broken:
            (jobs.scripts / "whole").replace(jobs.folder / "cron" / "jobs.json")
            raise

    monkeypatch.setattr(attempt, "change_job", saved_after_the_first_try)
    monkeypatch.setattr(attempt, "_MARK_PAUSE", 0)
    assert run_now(jobs.home, "default", "a").ok
    assert (jobs.get("a").last_status, (jobs.scripts / "whole").exists()) == ("ok", False)


def test_a_fire_that_meets_a_half_saved_file_runs_once_it_is_whole(agent, nas, jobs):
    account = agent.join(nas.start())
    job = jobs.add("a")
    path = jobs.folder / "cron" / "jobs.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:50])
    account.provision("other", iso(3600))
    account.provision("a", job.next_run_at)
    agent.start()
    until(lambda: "Passed over a fire" in agent.log and "not valid JSON" in agent.log)
    assert "other" in account.armed() and path.read_bytes() == whole[:50]
    path.write_bytes(whole)
    done = jobs.finished("a")
    until(lambda: account.armed() == {"a": done.next_run_at})
    assert jobs.runs("a") == 1


def test_the_timer_follows_a_clock_that_is_set(agent, jobs, tmp_path):
    clock = tmp_path / "clock"
    jobs.add("ahead", due=3600)
    jobs.add("held", due=-3 * 86400, fire_claim={"at": iso(), "by": "elsewhere:1"})
    agent.start(prelude=movable_clock(clock))
    until(lambda: "being run by elsewhere" in agent.log)
    files.replace(clock, b"-86400")  # the pause before the next try must not grow by a day
    jobs.finished("held")
    assert jobs.runs("ahead") == 0
    files.replace(clock, b"864000")
    jobs.finished("ahead")
    assert (agent.stop(), jobs.runs("ahead")) == (0, 1)


def test_nas_follows_a_clock_that_is_set(nas, keep, tmp_path):
    clock, callback = tmp_path / "clock", keep(Stub())
    account = nas.start(prelude=movable_clock(clock)).add("one", callback.url)
    account.provision("ahead", iso(3600))
    files.replace(clock, b"-86400")
    account.provision("behind", iso(-86400))
    until(lambda: list(account.armed()) == ["ahead"])
    files.replace(clock, b"3600")
    until(lambda: not account.armed())
    assert [call.body["job_id"] for call in callback.calls] == ["behind", "ahead"]


ODD = [None, True, 1e308, "\x00\ud800\x1b[2J", [[1]], {"at": 1, "times": "2"}]
READ = "id name script no_agent schedule repeat state next_run_at last_run_at deliver workdir"


def test_no_odd_value_stops_the_agent_or_another_job(agent, jobs, root):
    jobs.add("good")
    odd = [
        record(
            f"{key}{n}", script="good.sh", no_agent=True, next_run_at=iso(-5), workdir="/nowhere"
        )
        | {key: value}
        for key in [*READ.split(), "fire_claim", "failure_streak"]
        for n, value in enumerate(ODD)
    ]
    write_jobs(root, *odd, record("last", script="absent.sh", no_agent=True, next_run_at=iso()))
    agent.start()
    jobs.finished("last")
    assert agent.stop() == 0
    assert "Traceback" not in agent.log and "\x1b" not in agent.log
    assert len(json.loads((root / "cron" / "jobs.json").read_text())["jobs"]) == len(odd) + 1


def test_a_warning_in_a_tick_obeys_no_escape(jobs, command):
    jobs.add("a", id="\x1b[2J")
    result = command("cron", "tick")
    assert "cannot name an output folder" in result.err and "\x1b" not in result.err + result.out


@pytest.mark.parametrize("may_share", [True, False])
def test_our_threads_share_the_tick_lock_only_if_they_may(home, monkeypatch, may_share):
    monkeypatch.setattr(tick_lock, "STARTS_AT_ONCE", 2)
    lock = tick_lock.tick_lock(home, "default")

    def second():
        with lock.held(lambda: may_share):
            return time.monotonic()

    with ThreadPoolExecutor() as pool:
        with lock.held(lambda: may_share):
            entered = pool.submit(second)
            with suppress(TimeoutError):
                entered.result(60 if may_share else 0.05)
            with pytest.raises(Busy), files.locked(lock.path):
                pass
            left = time.monotonic()
        assert (entered.result() < left) == may_share
    with files.locked(lock.path):
        pass
