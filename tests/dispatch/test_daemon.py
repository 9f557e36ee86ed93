"""The daemon as a real process: what wakes it, what it survives, and the swarm that proves it."""

import os
import random
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from hermes_tui.dispatch.daemon import Daemon
from hermes_tui.dispatch.report import Report
from hermes_tui.dispatch.ticker import Ticker
from hermes_tui.model.swarm import Worker
from hermes_tui.store import processes
from hermes_tui.store.kanban import blocking, boards, claims, completion, reads, swarms
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.rules import Limits
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.settings import save_settings
from tests.support.boards import add, force, live_worker, new_board
from tests.support.chronos_rig import dying, until
from tests.support.diagnosis import configure, fake_gateway
from tests.support.dispatch import COMPLETE

BRISK = "import hermes_tui.dispatch.daemon as daemon; daemon._QUIET = 0.1"
DEAF_TO_TIME = "import hermes_tui.dispatch.daemon as daemon; daemon._QUIET = 600"


def test_commits_exits_and_deadlines_wake_it(rig):
    asked = rig.add(COMPLETE, "blocked", assignee="quick")
    child = rig.add("exit 1", assignee="crashing", parents=[asked])
    slow = rig.add(assignee="slow", parents=[asked], max_runtime_seconds=1, max_retries=1)
    rig.daemon(prelude=DEAF_TO_TIME)
    assert survey(rig.home).dispatcher.kind == "ours"
    until(lambda: "Dispatching." in rig.log())
    blocking.unblock(rig.board, asked)
    rig.wait_for(child, "blocked")
    rig.wait_for(slow, "blocked")
    assert (rig.outcomes(child), rig.outcomes(slow)) == (["crashed"] * 2, ["timed_out"])
    assert f"Gave up {slow}" in until(lambda: rig.log().count("Gave up") == 2 and rig.log())


@pytest.mark.parametrize("status", ["ready", "todo"])
def test_a_change_with_no_event_is_found(rig, status):
    first, parked = rig.add(), rig.add(status="scheduled")
    no_sweep = "\nimport hermes_tui.dispatch.ticker as ticker; ticker._LEAST_PAUSE = 600"
    rig.daemon(prelude=DEAF_TO_TIME + no_sweep * (status == "ready"))
    until(lambda: f"Started {first}" in rig.log())
    force(rig.board, parked, status=status)
    rig.wait_for(parked, "running")


def test_new_boards_profiles_and_the_end_of_a_pause_wake_it(rig):
    (rig.home.root / "ESTOP").touch()
    paused, stranger = rig.add(), add(rig.board, assignee="later")
    rig.daemon(prelude=DEAF_TO_TIME)
    until(lambda: "paused" in rig.log())
    assert rig.starts() == []
    (rig.home.root / "ESTOP").unlink()
    rig.wait_for(paused, "running")
    rig.profile("later")
    rig.wait_for(stranger, "running")
    for slug in ("second", "third"):
        with new_board(rig.home, slug) as board:
            rig.wait_for(add(board, assignee="later"), "running", board)


def test_boards_take_turns_at_the_one_slot(rig):
    configure(rig.home, max_in_progress=1)
    with new_board(rig.home, "other") as other:
        here, there = [rig.add() for _ in range(2)], [rig.add(board=other) for _ in range(2)]
        rig.daemon(prelude=DEAF_TO_TIME)
        order = [here[0], there[0], here[1], there[1]]
        for number, task in enumerate(order, 1):
            until(lambda number=number: len(rig.starts()) >= number)
            assert rig.starts() == order[:number]
            completion.complete(rig.board if task in here else other, task, "Done.")


def test_one_board_can_be_named(rig):
    left = rig.add()
    with new_board(rig.home, "other") as other:
        rig.daemon("--board", "other")
        for _ in range(2):
            rig.wait_for(rig.add(board=other), "running", other)
    assert rig.task(left).status == "ready"


def test_it_stands_by_for_a_gateway_and_for_an_older_daemon(rig):
    task = rig.add()
    with fake_gateway(rig.home) as gateway:
        first = rig.daemon(prelude=BRISK)
        until(lambda: f"gateway (pid {gateway.pid})" in rig.log())
        assert rig.starts() == []
    rig.wait_for(task, "running")
    rig.daemon(prelude=BRISK)
    until(lambda: f"another daemon (pid {first.pid})" in rig.log())
    first.kill()
    rig.wait_for(rig.add(), "running")
    with fake_gateway(rig.home) as gateway:  # its lifetime lock was left free
        until(lambda: f"gateway (pid {gateway.pid})" in rig.log())


def test_bad_rows_boards_and_settings_do_not_stop_it(rig):
    broken = rig.home.board("broken")
    broken.folder.mkdir(parents=True)
    broken.db.write_bytes(b"no database" * 100)
    odd = [
        {"id": b"\xff"},
        {"assignee": b"\xff", "priority": "high", "created_at": "yesterday"},
        {"skills": "{", "max_retries": "many", "max_runtime_seconds": 2**63 - 1},
        {"status": "running", "worker_pid": -1, "claim_lock": processes.claimer()},
        {
            "status": "running",
            "claim_expires": "soon",
            "current_run_id": 404,
            "claim_lock": b"\xff",
        },
    ]
    for columns in odd:
        force(rig.board, rig.add(), **columns)
    process = rig.daemon(prelude=BRISK)
    rig.wait_for(rig.add(), "running")
    until(lambda: "broken: " in rig.log())
    (rig.home.root / "config.yaml").write_text("kanban: [")
    until(lambda: "not valid YAML" in rig.log())
    task = rig.add()
    configure(rig.home, max_in_progress=50)
    rig.wait_for(task, "running")
    broken.db.unlink()
    with new_board(rig.home, "broken") as mended:
        rig.wait_for(rig.add(board=mended), "running", mended)
    assert process.poll() is None
    assert (rig.log().count("is damaged"), rig.log().count("Traceback")) == (1, 0), rig.log()


def test_a_locked_board_holds_up_no_other(rig):
    waiting = rig.add()
    with closing(sqlite3.connect(rig.board.paths.db)) as writer, new_board(rig.home, "b") as other:
        writer.execute("BEGIN IMMEDIATE")
        rig.daemon()
        rig.wait_for(rig.add(board=other), "running", other)
    rig.wait_for(waiting, "running")
    assert until(lambda: len(rig.starts()) >= 2 and rig.starts()).count(waiting) == 1


def test_a_removed_board_is_not_revived(rig):
    with new_board(rig.home, "gone") as board:
        task = rig.add(COMPLETE, board=board)
        rig.daemon()
        rig.wait_for(task, "done", board)
    boards.remove(rig.home, "gone")
    rig.wait_for(rig.add(), "running")
    assert rig.home.board_slugs() == ["default"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_workers_go_on_without_it_and_are_adopted(rig, tmp_path, number):
    task = rig.add("trap 'exit 75' USR1; touch set; sleep 600 & wait")
    first = rig.daemon("--pidfile", tmp_path / "pid")
    until((rig.board.paths.workspaces / task / "set").exists)
    assert (tmp_path / "pid").read_text() == f"{first.pid}\n"
    first.send_signal(number)
    killed = number == signal.SIGKILL
    assert (first.wait(60), (tmp_path / "pid").exists()) == (-number * killed, killed)
    assert survey(rig.home).dispatcher.kind == "none"
    rig.daemon(prelude=DEAF_TO_TIME)
    rig.wait_for(rig.add(assignee="other"), "running")
    os.kill(rig.task(task).worker_pid, signal.SIGUSR1)
    rig.wait_for(task, "ready")
    assert (rig.outcomes(task), rig.starts().count(task)) == (["rate_limited"], 1)


def test_the_end_of_a_worker_that_hermes_started_is_noticed(rig):
    task = rig.add(status="running")
    with live_worker(rig.board, task):
        rig.daemon(prelude=BRISK)
        rig.wait_for(rig.add(), "running")
    until(lambda: task in rig.starts())
    assert rig.outcomes(task) == ["crashed", None]


@pytest.mark.parametrize(
    ("module", "function", "when"),
    [
        ("store.kanban.traces", "identify", "before"),
        ("store.kanban.claims", "claim", "after"),
        ("store.kanban.spawns", "record_start", "after"),
        ("dispatch.launch:Gate", "open", "after"),
    ],
)
def test_a_kill_at_any_step_of_a_start_loses_and_doubles_nothing(
    rig, monkeypatch, module, function, when
):
    monkeypatch.setenv("HERMES_KANBAN_CRASH_GRACE_SECONDS", "600")
    task = rig.add(COMPLETE, max_retries=1)
    assert rig.daemon(prelude=dying(module, function, when)).wait(60) == -signal.SIGKILL
    rig.daemon()
    rig.wait_for(task, "done")
    assert rig.starts() == [task]
    assert "crashed" not in rig.outcomes(task)


def test_a_slow_stop_keeps_no_other_task_waiting(rig):
    stubborn = rig.add("trap 'touch asked' TERM; touch set; while :; do sleep 1; done")
    rig.daemon(prelude="import hermes_tui.store.kanban.stopping as s; s.GRACE_SECONDS = 600")
    until((rig.board.paths.workspaces / stubborn / "set").exists)
    force(rig.board, stubborn, max_runtime_seconds=1)
    until((rig.board.paths.workspaces / stubborn / "asked").exists)
    rig.wait_for(rig.add(assignee="other"), "running")
    assert rig.outcomes(stubborn) == [None]


def test_its_work_follows_the_change_and_not_the_board(rig):
    rig.profile("script")
    rules, now = Limits().rules(rig.home), time.time()

    def steps_for_a_round():
        """SQLite's, from a heartbeat and a parent's end to the start of its child."""
        parent = add(rig.board, status="running")
        child, steps = rig.add(parents=[parent]), []
        with closing(Ticker(Board(rig.home, write=True, clock=lambda: now))) as ticker:
            ticker.look()
            ticker.tick(rules, 0, Report())
            ticker.board._connection.set_progress_handler(lambda: steps.append(1), 50)
            claims.heartbeat(rig.board, parent)
            ticker.look()
            assert ticker.due > now
            completion.complete(rig.board, parent, "Done.")
            ticker.look()
            ticker.tick(rules, 0, report := Report())
            assert [each.task_id for each in report.started] == [child]
        completion.complete(rig.board, child, "Done.")
        return len(steps)

    few = steps_for_a_round()
    with rig.board.writing():
        rig.board.execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) "
            "INSERT INTO tasks (id, title, status, assignee, created_at) "
            "SELECT 'x' || i, 'Waits', iif(i % 2, 'ready', 'todo'), 'nobody', i FROM n"
        )
        rig.board.execute("INSERT INTO task_links SELECT 'x1', id FROM tasks WHERE status = 'todo'")
    assert steps_for_a_round() <= 2 * few


def test_it_runs_on_a_thread_and_refuses_to_run_read_only(rig, cli):
    assert cli("--read-only", "kanban", "daemon").status == 1
    daemon = Daemon(rig.home)
    thread = threading.Thread(target=daemon.run)
    thread.start()
    try:
        rig.wait_for(rig.add(), "running")
    finally:
        daemon.stop()
        thread.join()
    assert survey(rig.home).dispatcher.kind == "none"


SWARM_WORKER = """
import fcntl, os, sys, time
task, kind = os.environ["HERMES_KANBAN_TASK"], os.environ["HERMES_PROFILE"]
with open(sys.argv[1], "a") as starts:
    print(task, file=starts)
alone = open(f"{sys.argv[1]}.{task}", "a")
first = alone.tell() == 0
try:
    fcntl.flock(alone, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    open(f"{sys.argv[1]}.doubled", "w")
print("ran", file=alone, flush=True)
if kind == "hopeless" or first and kind == "crashing":
    os.kill(os.getpid(), 9)
if first and kind == "hanging":
    time.sleep(600)
if first and kind == "forgetful":
    sys.exit(0)
from hermes_tui.cli.main import main
if first and kind == "asking":
    sys.exit(main(["kanban", "block", "--kind", "needs_input", "Which one?"]))
main(["kanban", "post", task, task, "found"])
main(["kanban", "complete", "--summary", "Done.", "--metadata", '{"gate": "pass"}'])
"""
FATES = {
    "steady": (8, ["completed"]),
    "crashing": (4, ["crashed", "completed"]),
    "hanging": (2, ["timed_out", "completed"]),
    "asking": (3, ["blocked", "completed"]),
    "forgetful": (2, ["crashed", "completed"]),
    "hopeless": (1, ["crashed", "crashed", "completed"]),
}


def test_a_swarm_of_twenty_ends_correctly_while_the_daemon_is_killed(rig, tmp_path):
    configure(rig.home, max_in_progress=5)
    command = {"command": [sys.executable, "-c", SWARM_WORKER, str(tmp_path / "starts")]}
    save_settings(rig.home, "workers", **dict.fromkeys(FATES, command))
    dice = random.Random(7)
    kinds = [kind for kind, (count, _) in FATES.items() for _ in range(count)]
    dice.shuffle(kinds)
    workers = [Worker(kind, f"Part {n}") for n, kind in enumerate(kinds)]
    made = swarms.create(rig.board, "Survey", workers, verifier="steady", synthesizer="steady")
    fates = dict(zip(made.worker_ids, kinds, strict=True))

    def see_to_people_and_clocks():
        for task, kind in fates.items():
            row, ran = rig.task(task), tmp_path / f"starts.{task}"
            if row.status == "blocked" and kind == "asking":
                blocking.unblock(rig.board, task, "The first.")
            elif row.status == "blocked":
                assert (kind, rig.task(made.verifier_id).status) == ("hopeless", "todo")
                completion.complete(rig.board, task, "Done by hand.")
            elif kind == "hanging" and ran.exists() and ran.read_text() and task not in hung:
                hung.add(task)  # only its first run is to be late, however slow the machine
                rig.age(task, 600)
                force(rig.board, task, max_runtime_seconds=600)

    def finished():
        return rig.task(made.synthesizer_id).status == "done"

    hung, kills = set(), 0
    while not finished():
        process, enough = rig.daemon(), len(rig.starts()) + dice.randint(1, 4)
        until(lambda n=enough: see_to_people_and_clocks() or len(rig.starts()) >= n or finished())
        process.kill()
        process.wait()
        kills += 1
    assert kills >= 3
    assert not (tmp_path / "starts.doubled").exists()
    starts = Counter(rig.starts())
    for task, kind in fates.items():
        outcomes = [each for each in rig.outcomes(task) if each != "reclaimed"]  # never began
        assert starts[task] == len(outcomes) - (kind == "hopeless")
        if kind == "hanging":  # a daemon that dies as it stops a worker leaves a crash behind
            outcomes[0] = outcomes[0].replace("crashed", "timed_out")
        assert outcomes == FATES[kind][1]
    assert starts[made.verifier_id] == starts[made.synthesizer_id] == 1
    assert rig.starts()[-2:] == [made.verifier_id, made.synthesizer_id]
    posts = [each for each in reads.comments(rig.board, made.root_id) if "found" in each.body]
    assert len(posts) == 21
