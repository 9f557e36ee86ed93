"""Our dispatcher beside Hermes's, and real Hermes workers on a stand-in for their model."""

import json
import os
from collections import Counter

import pytest

from hermes_tui.dispatch.tick import dispatch_once
from hermes_tui.model.swarm import Worker
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import completion, logs, reads, swarms
from hermes_tui.store.kanban.board import Board
from tests.support import dispatch
from tests.support.boards import add
from tests.support.chronos_rig import until
from tests.support.hermes import VERSIONS
from tests.support.worker_model import SUMMARY, model

rig = dispatch.rig


def home_for(hermes):
    """As with `--home`: nothing in the environment points at it."""
    env = hermes.env | {"HERMES_BIN": str(hermes.binary), "HERMES_KANBAN_CRASH_GRACE_SECONDS": "0"}
    del env["HERMES_HOME"]
    return find_home(hermes.root, env=env)


def log_of(rig, task):
    return logs.log_path(rig.board.paths, task).read_text()


@pytest.mark.parametrize("version", VERSIONS)
def test_a_real_worker_completes_what_we_dispatched(rig, hermes_version, version):
    hermes = hermes_version(version)
    rig.board.close()
    for file in hermes.root.glob("kanban.db*"):
        file.unlink()
    hermes.run("kanban", "init")
    rig.board = Board(rig.home, write=True)
    chosen = "other-model" if "model_override" in rig.board.columns["tasks"] else None
    with model(hermes) as server:
        task = add(rig.board, "Count", assignee="coder", model_override=chosen)
        dispatch_once(home_for(hermes))
        rig.wait_for_exit(task)
    assert rig.task(task).status == "done", log_of(rig, task)
    assert [run.summary for run in reads.runs(rig.board, task)] == [SUMMARY]
    asked = next(request for request in server.requests if request.get("tools"))
    assert asked["model"] == (chosen or "stand-in")
    assert task in json.dumps(asked["messages"][-1])
    assert "Goodbye." in log_of(rig, task)


@pytest.mark.parametrize(("status", "outcome"), [(402, "rate_limited"), (400, "crashed")])
def test_a_providers_refusal_is_no_protocol_violation(rig, hermes, status, outcome):
    with model(hermes, status=status):
        task = add(rig.board, "Count", assignee="coder")
        dispatch_once(home_for(hermes))
        rig.wait_for_exit(task)
    dispatch_once(home_for(hermes), max_spawn=0)
    assert rig.kinds(task)[-1] == outcome, log_of(rig, task)
    assert rig.task(task).consecutive_failures == (outcome == "crashed")


HERMES_TICKS = """
    import os, select, sys
    from hermes_cli import kanban_db
    os.environ["HERMES_BIN"] = sys.argv[1]
    db = kanban_db.connect()
    print("up")
    started = 0
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        started += len(kanban_db.dispatch_once(db).spawned)
    print(started)
"""


def test_side_by_side_no_task_starts_twice(rig, hermes, tmp_path, monkeypatch):
    script = tmp_path / "worker"
    script.write_text(f'#!/bin/sh\necho "$HERMES_KANBAN_TASK" >> {tmp_path}/starts\n')
    script.chmod(0o755)
    monkeypatch.setenv("HERMES_BIN", str(script))
    monkeypatch.setenv("HERMES_KANBAN_CRASH_GRACE_SECONDS", "600")  # the workers just end
    hermes.env["HERMES_KANBAN_CRASH_GRACE_SECONDS"] = "600"
    hermes.configure("kanban: {max_in_progress: 10000}\n")
    daemon, tasks = rig.daemon(), []

    def started_by_us():
        return sum(task.claim_lock.endswith(f":{daemon.pid}") for task in rig.running())

    with hermes.start(HERMES_TICKS, script) as theirs:
        assert theirs.stdout.readline() == "up\n"
        while len(tasks) < 1500 and min(started_by_us(), len(tasks) - started_by_us()) < 15:
            tasks.extend(add(rig.board, assignee="default") for _ in range(3))
            until(lambda: len(rig.starts()) >= len(tasks))
        by_hermes = int(theirs.communicate("\n")[0])
    assert Counter(rig.starts()) == Counter(tasks)
    assert by_hermes >= 15 <= started_by_us() == len(tasks) - by_hermes
    assert all(rig.kinds(task).count("claimed") == 1 for task in tasks)


def test_hermes_leaves_what_we_gave_up(rig, hermes):
    task = rig.add("exit 0")
    for _ in range(3):
        dispatch_once(rig.home)
        rig.wait_for_exit(task)
    dispatch_once(rig.home)
    assert hermes.json("kanban", "dispatch")["promoted"] == 0
    assert rig.task(task).status == "blocked"


def test_a_worker_that_hermes_lost_is_not_doubled(rig, hermes):
    """Hermes's `block` erases the pid of a running task and leaves its worker alive."""
    task = rig.add()
    [first] = dispatch_once(rig.home).started
    hermes.script(
        """
        import sys
        from hermes_cli import kanban_db
        db = kanban_db.connect()
        assert kanban_db.block_task(db, sys.argv[1], reason="Wait")
        assert kanban_db.unblock_task(db, sys.argv[1])
        """,
        task,
    )
    with rig.board.writing():
        rig.board.execute("UPDATE task_runs SET ended_at = ended_at - 60")
    report = dispatch_once(rig.home)
    assert (report.stopped, len(report.started)) == ([task], 1)
    with pytest.raises(ProcessLookupError):
        os.kill(first.pid, 0)


def test_the_json_of_a_pass_is_hermess(rig, hermes, cli, monkeypatch):
    monkeypatch.setenv("HERMES_BIN", str(hermes.binary))
    hermes.configure("kanban: {max_in_progress: 9, max_in_progress_per_profile: 1}\n")
    hermes.configure(profile="coder")
    for assignee in ("coder", "coder", "default", None, "codr"):
        add(rig.board, assignee=assignee)
    add(rig.board, status="todo")
    ours = json.loads(cli("kanban", "dispatch", "--dry-run", "--json").out)
    assert ours == hermes.json("kanban", "dispatch", "--dry-run")
    assert len(ours["spawned"]) == 2


def test_a_gate_that_hermes_failed_holds_the_synthesizer(rig, hermes):
    name = rig.profile("script")
    graph = swarms.create(rig.board, "Go", [Worker(name, "Look")], verifier=name, synthesizer=name)
    completion.complete(rig.board, graph.worker_ids[0], "Looked.")
    verdict = ("--summary", "No sources.", "--metadata", '{"gate": "fail"}')
    hermes.run("kanban", "complete", graph.verifier_id, *verdict)
    last = graph.synthesizer_id
    assert rig.task(last).status == "ready"
    assert not dispatch_once(rig.home).started
    hermes.run("kanban", "list")  # which sweeps
    assert rig.task(last).status == "blocked"
    hermes.run("kanban", "unblock", last)
    assert [each.task_id for each in dispatch_once(rig.home).started] == [last]
