"""One run with no Hermes: the script, its history and the job's record."""

import os
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from hermes_tui.chronos import attempt, script_runner
from hermes_tui.chronos.run_now import run_now
from hermes_tui.model.errors import Missing, Refused
from hermes_tui.store import files, processes
from hermes_tui.store.cron import slots
from hermes_tui.store.hermes_binary import find_hermes
from hermes_tui.store.home import find_home
from hermes_tui.store.settings import save_settings
from tests.support.chronos_rig import Jobs, iso, until


def run(jobs, job_id="a", **options):
    return run_now(jobs.home, jobs.profile, job_id, **options)


def outputs(jobs, job_id="a"):
    return sorted((jobs.folder / "cron" / "output" / job_id).iterdir())


def test_a_run_is_saved_where_hermes_saves_it(jobs):
    before = jobs.add("a", due=600, code=r"printf 'caf\303\251 \377\n'", mine={"kept": True})
    result = run(jobs)
    assert (result.ok, result.output) == (True, "café \ufffd")
    job = jobs.get("a")
    assert (job.last_status, job.completed, job.claim, job.flaws) == ("ok", 1, None, ())
    assert job.next_run == pytest.approx(job.last_run + 3600, abs=1)
    assert job.raw["mine"] == before.raw["mine"]
    assert [(row.source, row.status) for row in jobs.ledger()] == [("direct", "completed")]
    [saved] = outputs(jobs)
    assert saved.read_text().startswith("# Cron Job: a\n")
    assert saved.read_text().endswith("---\n\ncafé \ufffd\n")
    for path in (saved, jobs.folder / "cron" / "executions.db"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_failure_keeps_its_code_and_output_within_bounds(jobs):
    jobs.add("a", code="echo broke >&2; yes | head -c 5000000; exit 3")
    assert run(jobs).error.startswith("The script exited with code 3.\nstderr:\nbroke\nstdout:")
    assert jobs.get("a").last_status == "error"
    assert len(jobs.get("a").last_error) < 5000
    assert jobs.ledger()[0].status == "failed"
    assert outputs(jobs)[0].read_text().endswith("[cut at 1 MiB]\n")


def test_only_scripts_inside_the_scripts_folder_run(jobs, tmp_path):
    outside = tmp_path / "outside.sh"
    outside.write_text(f"touch {tmp_path}/ran")
    (jobs.scripts / "link.sh").symlink_to(outside)
    for n, script in enumerate(["../../outside.sh", str(outside), "~/outside.sh", "link.sh"]):
        jobs.add(f"j{n}", script=script)
        assert "is outside" in run(jobs, f"j{n}").error
    assert not (tmp_path / "ran").exists()
    jobs.add("a", script="absent.sh")
    assert "There is no script" in run(jobs).error


def test_a_time_out_kills_the_process_group(jobs, root):
    (root / "config.yaml").write_text("cron: {script_timeout_seconds: 1}")
    jobs.add("a", code="(trap '' TERM; exec sleep 100) & echo $! > child; wait")
    assert run(jobs).error == "The script timed out after 1 s."
    until(lambda: not processes.alive(int((jobs.scripts / "child").read_text())))


def test_a_script_may_leave_a_process_behind(jobs):
    jobs.add("a", code="sleep 100 & echo $!")
    pid = int(run(jobs).output)
    assert processes.alive(pid)
    os.kill(pid, 9)


def test_python_workdir_profile_and_secrets(home, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-scripts")
    monkeypatch.setenv("BACKUP_PASSWORD", "correct-horse")
    jobs = Jobs(home, "work")
    (jobs.scripts / "a b.py").write_text(
        "import os\nprint(os.getcwd(), *map(os.environ.get, "
        "['HERMES_HOME', 'OPENAI_API_KEY', 'BACKUP_PASSWORD']))"
    )
    jobs.add("a", script="a b.py", workdir=str(tmp_path))
    assert run(jobs).output == f"{tmp_path} {jobs.folder} None [secret]"


def test_a_prompt_job_fails_clearly_and_a_failed_one_shot_is_kept(jobs):
    jobs.add("a", once=True, no_agent=False, prompt="Summarise the news")
    assert "only Hermes can run" in run(jobs).error
    job = jobs.get("a")
    assert (job.enabled, job.state, job.next_run, jobs.runs("a")) == (False, "completed", None, 0)
    assert "only Hermes can run" in job.last_error


def test_output_that_cannot_be_delivered_says_so(jobs):
    jobs.add("a", code="echo news", deliver="telegram")
    jobs.add("quiet", code="""echo news; echo '{"wakeAgent": false}'""", deliver="telegram")
    assert run(jobs).ok and run(jobs, "quiet").ok
    assert "Not delivered to telegram" in jobs.get("a").last_delivery_error
    assert jobs.get("quiet").last_delivery_error == ""


def test_the_last_run_removes_a_job_unless_newer_hermes_wrote_it(jobs):
    jobs.add("a", times=2)
    jobs.add("newer", once=True, failure_streak=3, pending_slot="x")
    run(jobs), run(jobs), run(jobs, "newer")
    assert (jobs.get("a"), jobs.runs("a")) == (None, 2)
    newer = jobs.get("newer").raw
    assert (newer["state"], newer["failure_streak"], newer["next_run_at"]) == ("completed", 0, None)
    assert "pending_slot" not in newer


def test_old_outputs_are_pruned(jobs, root):
    (root / "config.yaml").write_text("cron: {output_retention: 2}")
    jobs.add("a")
    folder = jobs.folder / "cron" / "output" / "a"
    folder.mkdir(parents=True)
    for year in (2001, 2002):
        (folder / f"{year}-01-01_00-00-00.md").touch()
    run(jobs)
    assert len(outputs(jobs)) == 2
    assert outputs(jobs)[0].name.startswith("2002")


def test_what_may_not_run_is_refused(jobs, root):
    jobs.add("paused", state="paused")
    jobs.add("claimed", fire_claim={"at": iso(), "by": "elsewhere:1"})
    jobs.add("a")
    for job_id, why in [("paused", "paused"), ("claimed", "elsewhere:1"), ("gone", "no job")]:
        with pytest.raises(Refused, match=why):
            run(jobs, job_id)
    with pytest.raises(Refused, match="read-only"):
        run_now(find_home(read_only=True), "default", "a")
    (root / "ESTOP").touch()
    with pytest.raises(Refused, match="ESTOP"):
        run(jobs)
    assert list(jobs.scripts.glob("*.runs")) == []


def test_a_long_run_renews_its_claim_admits_no_other_and_keeps_edits(jobs, monkeypatch):
    monkeypatch.setattr(script_runner, "RENEW_SECONDS", 0)
    jobs.add_held("a", once=True)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, jobs)
        claim = until(lambda: jobs.get("a").claim)
        until(lambda: jobs.get("a").claim.at > claim.at)
        with pytest.raises(Refused, match="running already"):
            run(jobs)
        later = iso(7200)
        jobs.set("a", schedule={"kind": "once", "run_at": later}, next_run_at=later)
        jobs.release("a")
    job = jobs.get("a")
    assert first.result().ok
    assert (job.next_run_at, job.used_up, job.active, jobs.runs("a")) == (later, False, True, 1)


def test_a_run_that_ends_while_the_jobs_file_is_locked_is_still_marked(jobs, monkeypatch):
    jobs.add("a")
    real, calls = attempt.change_job, []

    def locked_at_first(*args):
        calls.append(args)
        with ExitStack() as stack:
            if len(calls) == 1:
                stack.enter_context(files.locked(jobs.folder / "cron" / ".jobs.lock"))
            return real(*args)

    monkeypatch.setattr("hermes_tui.store.cron.jobs.LOCK_WAIT", 0)
    monkeypatch.setattr(attempt, "change_job", locked_at_first)
    assert run(jobs).ok
    assert (len(calls), jobs.get("a").last_status) == (2, "ok")


def test_an_interrupted_run_is_marked(jobs):
    jobs.add_held("a")
    interrupt = threading.Event()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run, jobs, interrupt=interrupt)
        until(lambda: jobs.runs("a"))
        interrupt.set()
    assert "stopped" in result.result().error
    assert (jobs.get("a").last_status, jobs.get("a").claim) == ("error", None)


def test_a_damaged_ledger_does_not_stop_the_job(jobs):
    jobs.add("a")
    (jobs.folder / "cron" / "executions.db").write_text("not a database" * 100)
    assert run(jobs).ok


def test_a_slot_record_of_a_newer_format_stops_its_job(jobs, cli, monkeypatch):
    jobs.add("a")
    with monkeypatch.context() as patch:
        patch.setattr(slots, "FORMAT", 2)
        slots.save_record(jobs.home, "default", slots.Record("a"))
    result = cli("cron", "tick")
    assert (result.status, jobs.runs("a")) == (2, 0)
    assert "format version 2" in result.err


def test_a_hermes_that_fails_to_start_fails_the_run(jobs, tmp_path, monkeypatch):
    broken = tmp_path / "hermes"
    broken.write_text("#!/bin/sh\necho 'No module named hermes_cli' >&2; exit 1")
    broken.chmod(0o700)
    monkeypatch.setenv("HERMES_BIN", str(broken))
    before = jobs.add("a")
    assert "No module named hermes_cli" in run(jobs).error
    assert jobs.get("a").last_status == "error"
    assert jobs.get("a").next_run > before.next_run


def test_a_run_that_hermes_leaves_to_its_gateway_is_asked_for_once(
    jobs, tmp_path, monkeypatch, cli
):
    newer = tmp_path / "hermes"
    newer.write_text(f"""#!{sys.executable}
import datetime, json
open("calls", "a").write("x")
document = json.load(open("cron/jobs.json"))
now = datetime.datetime.now().astimezone().isoformat()
document["jobs"][0].update(next_run_at=now, manual_run_at=now)
json.dump(document, open("cron/jobs.json", "w"))
""")
    newer.chmod(0o700)
    monkeypatch.setenv("HERMES_BIN", str(newer))
    jobs.add("a")
    assert "left this run to its gateway" in cli("cron", "tick").out
    cli("cron", "tick")
    assert ((jobs.folder / "calls").read_text(), jobs.get("a").completed) == ("x", 0)


def test_finding_hermes(home, tmp_path, monkeypatch):
    binary = tmp_path / "hermes"
    binary.touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_hermes(home) is None
    monkeypatch.delenv("HERMES_BIN")
    assert find_hermes(home) == str(binary)
    save_settings(home, "hermes", binary="")
    assert find_hermes(home) is None
    monkeypatch.setenv("HERMES_BIN", "~/hermes")
    assert find_hermes(home) == str(binary)
    monkeypatch.setenv("HERMES_BIN", "hermse")
    with pytest.raises(Missing, match="HERMES_BIN"):
        find_hermes(home)
