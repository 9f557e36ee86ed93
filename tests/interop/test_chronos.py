"""Chronos with the real Hermes: against our NAS, and as the runner behind our agent."""

import json
import re
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from hermes_tui.chronos.hermes_runner import starts_side_by_side
from hermes_tui.chronos.run_now import run_now
from hermes_tui.store.cron import edits, slots
from hermes_tui.store.cron.edits import Draft
from tests.support import chronos_rig
from tests.support.chronos_rig import Agent, Jobs, Nas, dying, http, iso, until
from tests.support.hermes import VERSIONS
from tests.support.worker_model import model

keep = chronos_rig.keep


def test_hermes_arms_our_nas_and_takes_its_fires(hermes, home, root, tmp_path, keep, cli):
    nas = keep(Nas(tmp_path / "nas")).start()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    printed = cli("--home", nas.root, "nas", "agent", "add", "real", "--callback-url", url).out
    hermes.configure(re.search(r"\ncron:.*?\n\n", printed, re.S)[0])
    (root / "auth.json").write_text(printed[printed.index("\n{") :])
    token = json.loads((root / "auth.json").read_text())["providers"]["nous"]["access_token"]
    account = chronos_rig.Account(nas, "real", url, token)
    jobs = Jobs(home)
    jobs.add("a", due=3600)
    jobs.add("once", due=3600, once=True)

    words = [hermes.binary, "serve", "--host", "127.0.0.1", "--port", str(port)]
    with open(tmp_path / "hermes.log", "w") as log:
        server = subprocess.Popen(
            words, env=hermes.env, cwd=root, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )

    def is_up():
        assert server.poll() is None, (tmp_path / "hermes.log").read_text()
        with suppress(httpx.TransportError):
            return http.post(f"{url}/api/cron/fire").status_code == 401

    try:
        until(is_up, 120)
        for job_id in ("a", "once"):
            jobs.set(job_id, next_run_at=iso())
        hermes.run("cron", "create", "every 2h", "--script", "a.sh", "--no-agent", "--name", "new")
        done = jobs.finished("a")
        until(lambda: not jobs.get("once") and account.armed().get("a") == done.next_run_at)
        [new] = until(lambda: len(ids := account.armed().keys() - {"a"}) == 1 and ids)
        assert account.armed()[new] == jobs.get(new).next_run_at
        hermes.run("cron", "remove", new)
        assert account.armed() == {"a": done.next_run_at}
        assert (jobs.runs("a"), jobs.runs("once"), nas.failures("real")) == (1, 1, [])
    finally:
        nas.stop()
        server.kill()
        server.wait()


def test_our_agent_has_hermes_run_each_slot_once(hermes, home, root, tmp_path, keep):
    agent = keep(Agent(root))
    nas = keep(Nas(tmp_path / "nas")).start()
    account = agent.join(nas)
    hermes.configure(profile="work")
    (root / "active_profile").write_text("work")
    jobs, work = Jobs(home), Jobs(home, "work")
    first = jobs.add("a", code="echo hello")

    env = hermes.env | {"HERMES_BIN": str(hermes.binary)}
    # It dies with Hermes started and no claim made yet.
    agent.start(env=env, prelude=dying("chronos.attempt:Attempt", "note_child", "after"))
    assert agent.wait() == -9
    agent.start(env=env)
    work.add("once", once=True)
    assert jobs.finished("a").last_status == "ok"
    account.provision("a", first.next_run_at)
    until(lambda: not any(slots.unfinished(home, name) for name in ("default", "work")))
    until(lambda: not work.get("once") and account.armed() == {"a": jobs.get("a").next_run_at})
    assert agent.stop() == 0
    assert (jobs.runs("a"), work.runs("once")) == (1, 1)
    assert [row.status for row in jobs.ledger() + work.ledger()] == ["completed"] * 2


@pytest.mark.parametrize("version", VERSIONS)
def test_each_hermes_runs_a_job_for_us(hermes_version, home, version, monkeypatch, cli):
    hermes = hermes_version(version)
    monkeypatch.setenv("HERMES_BIN", str(hermes.binary))
    monkeypatch.setenv("HERMES_DISABLE_LAZY_INSTALLS", "1")
    jobs = Jobs(home)
    jobs.add("once", once=True, code="echo hello")
    jobs.add("bad", due=3600, code="exit 7")
    jobs.add("slow", code="sleep 0.3")
    assert cli("cron", "tick").status == 0
    slow = jobs.get("slow")
    assert (jobs.runs("slow"), slow.completed, slow.last_error) == (1, 1, "")
    assert starts_side_by_side(str(hermes.binary)) == (version >= "0.19")
    result = run_now(home, "default", "bad")
    assert (result.ok, "code 7" in result.error, "code 7" in result.output) == (False, True, True)
    assert (jobs.runs("once"), jobs.get("once"), jobs.runs("bad")) == (1, None, 1)
    assert (jobs.get("bad").completed, jobs.get("bad").next_run > time.time()) == (1, True)


def test_hermes_reads_our_history_and_heeds_our_claims(hermes, home, root, keep):
    jobs = Jobs(home)
    jobs.add_held("a")
    jobs.add_held("once", once=True)
    agent = keep(Agent(root)).start()
    until(lambda: jobs.runs("a") and jobs.runs("once"))
    hermes.run("cron", "tick")
    hermes.run("cron", "run", "a")
    assert jobs.get("once") is not None
    jobs.release("a"), jobs.release("once")
    assert agent.stop() == 0
    assert (jobs.runs("a"), jobs.runs("once")) == (1, 1)
    assert "completed" in hermes.run("cron", "runs", "a").stdout


def test_our_agent_has_hermes_run_a_prompt_job(hermes, home, root, tmp_path, keep):
    agent = keep(Agent(root))
    account = agent.join(keep(Nas(tmp_path / "nas")).start())
    jobs, target = Jobs(home, "coder"), tmp_path / "digest.txt"
    with model(hermes, tool=("write_file", {"path": str(target), "content": "news"})) as server:
        job = edits.create_job(home, "coder", Draft("every 1h", "Write the digest"), time.time())
        edits.make_due(home, job, time.time())
        agent.start(env=hermes.env | {"HERMES_BIN": str(hermes.binary)})
        done = jobs.finished(job.id)
        until(lambda: account.armed() == {job.id: done.next_run_at})
        assert agent.stop() == 0
    assert (done.last_status, done.completed, target.read_text()) == ("ok", 1, "news"), agent.log
    assert "Write the digest" in json.dumps([request["messages"] for request in server.requests])
    [saved] = (jobs.folder / "cron" / "output" / job.id).iterdir()
    assert "Goodbye." in saved.read_text() and f"{job.label}: ran." in agent.log
