"""Each side reads, changes and runs the jobs that the other wrote."""

import json
import time

import pytest

from hermes_tui.chronos.overview import look
from hermes_tui.store.cron import edits
from hermes_tui.store.cron.edits import Draft
from hermes_tui.store.cron.jobs import read_jobs
from tests.support.cron_jobs import instant, snapshot, stored
from tests.support.faulty_nas import FaultyNas
from tests.support.hermes import VERSIONS

ZONE = "timezone: Asia/Kolkata\nmodel: {default: small}\n"


@pytest.fixture
def script(root):
    (root / "scripts").mkdir()
    (root / "scripts" / "a.sh").write_text(f"echo ran >> '{root}/ran'; echo hello")
    return "--script", "a.sh", "--no-agent"


def test_we_write_the_records_that_hermes_writes(hermes, cli, root):
    hermes.configure(ZONE)
    schedules = ["0 9 1 1 *", "2099-01-31T09:00", "0 9 1 1 * 30"]
    hermes.script(
        """
        import sys
        from cron.jobs import create_job
        for schedule in sys.argv[1:]:
            create_job("Write", schedule, skills=["notes"], deliver="telegram", provider="p")
        """,
        *schedules,
    )
    for schedule in schedules:
        cli("cron", "create", schedule, "Write", "--skill", "notes", "--deliver", "telegram")
    jobs = [{**job, "id": "", "created_at": "", "provider": None} for job in stored(root)]
    assert [list(job.items()) for job in jobs[3:]] == [list(job.items()) for job in jobs[:3]]


def test_hermes_finds_the_same_next_five_times_for_every_form_that_we_store(hermes, home, root):
    hermes.configure(ZONE)
    forms = [
        *("+90s", "in 30m", "every hour", "@daily", "@weekly", "weekdays at 9am"),
        *("0 9 * * MON-FRI", "0 9 * * SAT-SUN", "0 9 * * 7", "0 9-9 * * *", "0 0 30 2 1"),
        *("0 9 */2 * 1", "0 9 1 * */2", "0 22-2 * * *", "0 0 L * *", "0 0 * * fri#2"),
        *("0 0 * * L5", "5/15 3 * jan-mar *", f"0 9 * * * 30 {time.gmtime().tm_year + 2}"),
    ]
    for form in forms:
        edits.create_job(home, "default", Draft(form, "Write"), time.time())
    theirs = hermes.script(
        """
        from cron.jobs import compute_next_run, list_jobs
        for job in list_jobs():
            since = None if job["schedule"]["kind"] == "once" else job["created_at"]
            times = [compute_next_run(job["schedule"], since)]
            while since and len(times) < 5:
                times.append(compute_next_run(job["schedule"], times[-1]))
            print(*times)
        """
    ).splitlines()
    for form, row, times in zip(forms, look(home, time.time()).rows, theirs, strict=True):
        assert row.next_times() == pytest.approx([*map(instant, times.split())], abs=0.001), form


@pytest.mark.parametrize("version", VERSIONS)
def test_hermes_runs_our_job_and_we_read_its_result(hermes_version, cli, root, script, version):
    hermes = hermes_version(version)
    assert cli("cron", "create", "every hour", "--name", "ours", *script).status == 0
    assert cli("cron", "run", "ours", "--queue").status == 0
    hermes.run("cron", "tick")
    assert (root / "ran").read_text() == "ran\n"
    before = snapshot(root)
    shown = json.loads(cli("cron", "show", "ours", "--json").out)
    assert (shown["result"], shown["warnings"]) == ("ok", []) and "hello" in shown["output"]
    (entry,) = shown["history"]
    assert (entry["run"] and entry["run"]["status"]) == ("completed" if version >= "0.19" else None)
    changed = {path.name for path, _ in snapshot(root).items() ^ before.items()}
    assert changed <= {"executions.db-wal", "executions.db-shm"}  # SQLite makes these to read


def test_we_run_the_job_of_hermes_and_it_reads_our_result(hermes, cli, root, script, monkeypatch):
    hermes.run("cron", "create", "every 1h", "--name", "theirs", *script)
    monkeypatch.setenv("HERMES_DISABLE_LAZY_INSTALLS", "1")
    for binary in ("", hermes.binary):
        monkeypatch.setenv("HERMES_BIN", str(binary))
        status, out, _ = cli("cron", "run", "theirs")
        assert status == 0 and "hello" in out
    assert (root / "ran").read_text() == "ran\n" * 2 and stored(root)[0]["repeat"]["completed"] == 2
    assert hermes.run("cron", "runs").stdout.count("completed") == 2
    cli("cron", "pause", "theirs")
    assert "[paused]" in hermes.run("cron", "list", "--all").stdout


def test_neither_side_rearms_what_the_other_armed(hermes, cli, home, root):
    with FaultyNas() as nas:
        nas.configure(root)
        cli("cron", "create", "every 2h", "Ours")
        hermes.run("cron", "create", "every 1h", "Theirs")
        assert cli("cron", "reconcile").out == "NAS is in sync.\n"
        assert [row.verdict.by for row in look(home, time.time()).rows] == ["NAS"] * 2
        ours, theirs = (call for call in nas.calls if call.verb != "list")
        assert (ours.token, ours.body.keys()) == (theirs.token, theirs.body.keys())


HERMES_EDITS = """
    import sys
    from cron import jobs
    print("ready")
    for line in sys.stdin:
        n = int(line)
        made = jobs.create_job(f"theirs {n}", "every 1h", script="a.sh", no_agent=True)
        jobs.update_job(made["id"], {"name": f"theirs {n} edited"})
        jobs.mark_job_run(sys.argv[1], True)
        jobs.pause_job(made["id"])
        jobs.remove_job(made["id"]) if n % 2 else jobs.resume_job(made["id"])
        print("done")
"""


def test_500_concurrent_edits_lose_none(hermes, home, root):
    """Both sides make five edits a round, one of them to a job that they share."""
    shared = edits.create_job(home, "default", Draft("every 1h", "Shared"), time.time()).id

    def our_round(n):
        job = edits.create_job(home, "default", Draft("every 1h", f"ours {n}"), time.time())
        job = edits.edit_job(home, job, Draft(name=f"ours {n} edited"), time.time())
        seen = read_jobs(home, "default").get(shared)
        edits.edit_job(home, seen, Draft(skills=[*seen.skills, f"s{n}"]), time.time())
        job = edits.pause_job(home, job, time.time())
        edits.remove_job(home, job) if n % 2 else edits.resume_job(home, job, time.time())

    with hermes.start(HERMES_EDITS, shared) as theirs:
        assert theirs.stdout.readline() == "ready\n"
        for n in range(50):
            print(n, file=theirs.stdin, flush=True)
            our_round(n)
            assert theirs.stdout.readline() == "done\n"
    first, *rest = stored(root)
    assert first["repeat"]["completed"] == 50 and first["skills"] == [f"s{n}" for n in range(50)]
    kept = [f"{side} {n} edited" for side in ("ours", "theirs") for n in range(0, 50, 2)]
    assert sorted(job["name"] for job in rest) == sorted(kept)
    assert all(job["enabled"] for job in rest)
