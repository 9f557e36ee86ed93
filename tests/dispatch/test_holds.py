"""What our dispatcher holds back or puts off, and that `why` tells the same story."""

import json
from pathlib import Path

from hermes_tui.dispatch.report import Report
from hermes_tui.dispatch.tick import dispatch_once
from hermes_tui.dispatch.ticker import Ticker
from hermes_tui.model.swarm import Worker
from hermes_tui.store import files
from hermes_tui.store.kanban import advice, blocking, claims, completion, line, queue, swarms
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.rules import read_rules
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.settings import save_settings
from tests.support.boards import add, dump, force, new_board
from tests.support.chronos_rig import until
from tests.support.diagnosis import configure, dead_pid, ended_run, event, why_of


def test_a_gate_that_another_program_failed_holds_until_an_unblock(rig):
    board, name = rig.board, rig.profile("script")
    graph = swarms.create(board, "Go", [Worker(name, "Look")], verifier=name, synthesizer=name)
    completion.complete(board, graph.worker_ids[0], "Looked.")
    verdict = {"summary": "No sources.", "metadata": json.dumps({"gate": "fail"})}
    ended_run(board, graph.verifier_id, "completed", **verdict)
    force(board, graph.verifier_id, status="done")
    last = graph.synthesizer_id
    force(board, last, status="ready")
    assert why_of(board, last).cause == "failed_gate"
    before = dump(board)
    assert dispatch_once(rig.home, dry_run=True).held[last].reason == "failed_gate"
    assert dump(board) == before
    assert not dispatch_once(rig.home).started
    assert why_of(board, last).short == f"The gate {graph.verifier_id} failed: No sources."
    assert not advice.read_prospect(board, last, survey(rig.home)).facts.history.failed_gate
    blocking.unblock(board, last)
    assert [each.task_id for each in dispatch_once(rig.home).started] == [last]


def test_a_gate_in_the_metadata_of_an_ordinary_parent_holds_nothing(rig):
    parent = rig.add()
    child = rig.add(parents=[parent])
    completion.complete(rig.board, parent, "Boarded.", metadata={"gate": "B12"})
    assert [each.task_id for each in dispatch_once(rig.home).started] == [child]


def test_why_knows_that_the_daemon_has_no_program(rig, monkeypatch):
    save_settings(rig.home, "workers", lost={"command": ["./not-there"]})
    tasks = [add(rig.board, assignee=name) for name in ("lost", "default")]
    rig.daemon()
    monkeypatch.setenv("HERMES_BIN", "sh")  # this shell has one; the daemon's has none
    lost, default = (why_of(rig.board, task) for task in tasks)
    assert (lost.cause, default.cause) == ("no_program", "no_program")
    assert "not-there" in lost.sentence and "install Hermes" in default.sentence


def test_why_follows_the_daemons_flags(rig):
    with new_board(rig.home, "other") as other:
        here, there = rig.add(), rig.add(board=other)
        rig.daemon("--board", "other", "--max", 0, "--failure-limit", 7)
        assert why_of(other, there).cause == "board_cap"
    why, scene = why_of(rig.board, here), survey(rig.home)
    assert why.cause == "no_dispatcher" and "serves only other" in why.sentence
    assert scene.on("other").rules.failure_limit == 7
    assert scene.dispatcher.label == "dispatcher up: other"


def test_an_interrupted_review_is_forecast_as_a_review(rig):
    task = rig.add()
    force(rig.board, task, status="review")
    claims.claim(rig.board, task)
    force(rig.board, task, worker_pid=dead_pid())
    [decision] = queue.forecast(rig.board, read_rules(rig.home)).queue.decisions
    assert decision.task.status == "review"


def test_a_sweep_in_parts_finds_what_left_no_event(rig, monkeypatch):
    monkeypatch.setattr(line, "_PART", 2)
    tasks = [add(rig.board) for _ in range(12)]
    swept, whole = line.Line(rig.board), line.Line(rig.board)
    swept.read_all()
    for task in tasks[:5]:
        force(rig.board, task, status="todo")
    force(rig.board, tasks[5], status="done")
    force(rig.board, tasks[11], priority=9)
    assert [task for some in swept.sweep_in_parts() for task in some] == tasks[:5]
    whole.read_all()
    assert swept.lanes == whole.lanes


def test_a_leap_of_the_clock_stops_no_live_worker_at_once(rig):
    task, rules = rig.add(), read_rules(rig.home)
    dispatch_once(rig.home)
    claims.heartbeat(rig.board, task)
    now = [rig.board.clock() + 86400]
    ticker = Ticker(Board(rig.home, write=True, clock=lambda: now[0]))
    ticker.runs.excuse_silence()
    ticker.tick(rules, 0, Report())
    assert not ticker.errands and "claim_extended" in rig.kinds(task)
    now[0] += 601
    ticker.tick(rules, 0, Report())
    assert ticker.errands
    ticker.errands.wait()
    ticker.close()


def test_a_crash_is_recorded_after_the_clock_was_set_back(rig):
    task = rig.add("exit 1", max_retries=1)
    dispatch_once(rig.home)
    rig.wait_for_exit(task)
    rig.age(task, -3600)
    dispatch_once(rig.home)
    assert rig.outcomes(task) == ["crashed"]
    why = why_of(rig.board, task)
    assert why.short == "gave up: exit code 1"
    assert " ".join((why.sentence, *why.notes)).count("exited with code 1") == 1


def test_the_daemon_goes_on_when_the_clock_is_set_back(rig, tmp_path):
    task, put_right = rig.add(), tmp_path / "put-right"
    prelude = (
        "import os, time; real = time.time\n"
        f"time.time = lambda: real() + (0 if os.path.exists({str(put_right)!r}) else 86400)"
    )
    with files.locked(Path(f"{rig.board.paths.db}.dispatch.lock")):  # so it plans a retry
        rig.daemon(prelude=prelude)
        until(lambda: "Dispatching." in rig.log())
        assert why_of(rig.board, task).cause == "starting"
        put_right.touch()
    rig.wait_for(task, "running")


def test_a_worker_that_leaves_its_run_during_a_tick_is_not_doubled(rig, monkeypatch):
    task = rig.add()
    dispatch_once(rig.home)
    until(rig.starts)
    ticker = Ticker(Board(rig.home, write=True))
    tend = ticker.runs.tend

    def tend_then_requeue(*arguments):
        tend(*arguments)
        force(rig.board, task, status="ready", claim_lock=None, worker_pid=None)
        event(rig.board, task, "reclaimed")

    monkeypatch.setattr(ticker.runs, "tend", tend_then_requeue)
    ticker.tick(read_rules(rig.home), 0, report := Report())
    ticker.close()
    assert report.held[task].reason == "lingering" and not report.started


def test_a_running_card_shows_the_last_heartbeats_note(rig):
    configure(rig.home, "coder")
    task = add(rig.board, status="running", assignee="coder")
    claims.heartbeat(rig.board, task, "reading")
    claims.heartbeat(rig.board, task, "counting")
    why = why_of(rig.board, task, full=False)
    assert why.short.endswith(" ago: counting") and "“counting”" in why.sentence
