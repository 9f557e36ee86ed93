"""`hermes-tui cron`, as a person and a script use it."""

import json
import subprocess
import sys

import pytest

from tests.support.cron_jobs import add_run, iso, record, snapshot, stored, tick, write_jobs
from tests.support.faulty_nas import TOKEN, Fault

READING = (["list"], ["status"], ["drift"], ["runs"], ["show", "a"], ["reconcile", "--dry-run"])


def test_a_jobs_life_keeps_nas_in_step(cli, root, nas):
    status, out, _ = cli("cron", "add", "0 9 * * MON-FRI", "Write", "--name", "Digest")
    (job,) = stored(root)
    assert status == 0 and "at 09:00 on Monday to Friday" in out and "by NAS" in out
    assert nas.timers == {job["id"]: job["next_run_at"]}
    assert cli("cron", "pause", "digest", "--reason", "holiday").status == 0 and nas.timers == {}
    assert "1 paused or finished job not shown" in cli("cron").out
    assert "paused" in cli("cron", "list", "--all").out
    assert cli("cron", "resume", job["id"]).status == 0 and nas.timers
    edited = json.loads(cli("cron", "edit", "Digest", "--schedule", "every 2h", "--json").out)
    assert (
        nas.timers == {job["id"]: edited["next_run_at"]} and edited["drift"]["state"] == "in sync"
    )
    assert cli("cron", "run", "Digest", "--queue").status == 0
    assert nas.timers[job["id"]] < edited["next_run_at"]
    assert cli("cron", "rm", "Digest").status == 0 and (stored(root), nas.timers) == ([], {})


def test_every_edit_flag(cli, root):
    write_jobs(root, record(skills=["one", "two"]))

    def after(*flags):
        assert cli("cron", "edit", "a", *flags).status == 0
        return stored(root)[0]

    assert after("--add-skill", "three", "--remove-skill", "one")["skills"] == ["two", "three"]
    assert after("--skill", "x", "--skill", "x", "--skill", "y")["skills"] == ["x", "y"]
    assert after("--clear-skills")["skill"] is None
    job = after("--script", root / "scripts" / "a.sh", "--no-agent", "--workdir", root)
    assert (job["script"], job["no_agent"], job["workdir"]) == ("a.sh", True, str(root.resolve()))
    job = after("--agent", "--script", "", "--workdir", "", "--deliver", "slack", "--repeat", "3")
    assert (job["script"], job["no_agent"], job["workdir"]) == (None, False, None)
    assert (job["deliver"], job["repeat"]["times"]) == ("slack", 3)
    assert after("--repeat", "0", "--prompt", "New")["repeat"]["times"] is None


@pytest.mark.parametrize("refusal", [403, 500])
def test_a_job_that_nas_refuses_is_saved_and_shown_as_missing(cli, root, nas, refusal):
    nas.fail("provision", Fault(refusal, {"error": "invalid_client"}))
    status, out, err = cli("cron", "create", "every 1h", "Write")
    assert status == 1 and len(stored(root)) == 1 and "missing" in out
    assert f"answered {refusal} (invalid_client)" in err and "The change is saved" in err
    status, out, _ = cli("cron", "reconcile", "--json")
    assert status == 1 and f"answered {refusal}" in json.loads(out)["steps"][0]["error"]


def test_drift_exits_by_what_it_found(cli, root, nas):
    write_jobs(root, record("a"), record("b"))
    nas.timers.update(b=iso(9), gone=iso(9))
    status, out, _ = cli("cron", "drift")
    assert status == 1 and "NAS drift" in out and "1 missing, 1 wrong time, 1 orphan" in out
    assert "3 steps planned" in cli("cron", "reconcile", "--dry-run").out
    assert "3 steps done" in cli("cron", "reconcile").out and cli("cron", "drift").status == 0
    nas.fail("list", Fault(403))
    status, out, err = cli("cron", "drift")
    assert status == 2 and "2 unknown" in out and "answered 403" in err
    (root / "auth.json").unlink()
    for verb in ("drift", "reconcile"):
        status, _, err = cli("cron", verb)
        assert status == 2 and "no Nous login" in err


def test_looking_changes_nothing(cli, root, nas):
    for has_jobs in (False, True):
        if has_jobs:
            write_jobs(root, record())
            add_run(root, "a", iso(-9), iso(-8))
        before = snapshot(root)
        for words in READING:
            assert TOKEN not in "".join(cli("cron", *words)[1:])
            out = cli("cron", *words, "--json").out
            assert TOKEN not in out and (not has_jobs or json.loads(out))
        cli("cron", "pause", "nobody")
        assert snapshot(root) == before
    assert {call.verb for call in nas.calls} == {"list", "jwks"}


def test_read_only_refuses_every_change(cli, root, nas):
    write_jobs(root, record())
    before = snapshot(root)
    changes = [[verb, "a"] for verb in ("pause", "resume", "run", "repair", "remove")]
    for words in (*changes, ["create", "1h", "x"], ["edit", "a", "--name", "x"], ["reconcile"]):
        status, _, err = cli("--read-only", "cron", *words)
        assert status == 1 and "--read-only" in err
    assert snapshot(root) == before and nas.calls == []


def test_jobs_are_found_by_id_anywhere_and_by_name_only_at_home(cli, root):
    work = root / "profiles" / "work"
    write_jobs(root, record("a", name="twin"), record("b", name="Twin"))
    write_jobs(work, record("c", name="theirs"))
    assert "fits several jobs" in cli("cron", "remove", "twin").err
    assert cli("cron", "remove", "theirs").status == 1
    assert cli("-p", "default", "cron", "remove", "c").status == 1
    assert cli("cron", "pause", "c").status == 0 and not stored(work)[0]["enabled"]
    listed = json.loads(cli("-p", "work", "cron", "list", "--all", "--json").out)
    assert [(job["id"], job["profile"]) for job in listed["jobs"]] == [("c", "work")]


def test_stored_text_cannot_act_on_the_terminal(cli, root):
    nasty = "see [/tmp]\x1b]0;x\x07\u202e\ud800"
    write_jobs(root, record(name=nasty, prompt=nasty, last_status="error", last_error=nasty))
    add_run(root, "a", iso(-9), iso(-8), "failed", error="\x1b[2J")
    for words in (["list"], ["status"], ["show", "a"], ["runs"], ["pause", "a"]):
        out = cli("cron", *words).out
        assert "␛" in out and "\x1b" not in out and "\u202e" not in out


def test_run_waits_for_the_result_and_rearms(cli, root, nas, monkeypatch):
    monkeypatch.setenv("HERMES_BIN", "")
    (root / "scripts").mkdir()
    (root / "scripts" / "a.sh").write_text("echo hello")
    (root / "scripts" / "b.sh").write_text("exit 3")
    write_jobs(root, *(record(name, script=f"{name}.sh", no_agent=True) for name in "ab"))
    status, out, _ = cli("cron", "run", "a")
    assert status == 0 and "hello" in out and nas.timers["a"] == stored(root)[0]["next_run_at"]
    assert cli("cron", "run", "b").status == 1
    runs = json.loads(cli("cron", "history", "--json").out)
    assert [(run["job_id"], run["status"]) for run in runs] == [("b", "failed"), ("a", "completed")]
    assert "hello" in cli("cron", "show", "a").out


@pytest.mark.parametrize(
    "words",
    [("run", "a", "--accept-hooks"), ("--accept-hooks", "tick"), ("tick", "--accept-hooks")],
)
def test_accept_hooks_reaches_hermes(cli, root, monkeypatch, words):
    stand_in = root / "hermes"
    stand_in.write_text(f"#!/bin/sh\necho $HERMES_ACCEPT_HOOKS > '{root}/accepted'")
    stand_in.chmod(0o700)
    monkeypatch.setenv("HERMES_BIN", str(stand_in))
    write_jobs(root, record(next_run_at=iso(-5)))
    cli("cron", *words)
    assert (root / "accepted").read_text() == "1\n"


def test_without_chronos_no_network_library_is_loaded(root):
    write_jobs(root, record())
    tick(root)
    code = (
        "import sys; from hermes_tui.cli.main import main;"
        "main(['cron', 'list']); main(['cron', 'pause', 'a']);"
        "print({'httpx', 'asyncio', 'croniter', 'starlette'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "will fire" in done.stdout and done.stdout.endswith("set()\n")
