"""Which tasks one pass starts, and what their workers are given."""

import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from hermes_tui.dispatch.tick import dispatch_once
from hermes_tui.model.errors import Refused
from hermes_tui.store import files, processes
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import blocking, claims, completion, links, logs, reads, writes
from hermes_tui.store.settings import save_settings, settings_path
from tests.support.boards import add, dump, force, new_board
from tests.support.chronos_rig import until
from tests.support.diagnosis import configure, dead_pid, why_of

TELL = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ), os.getcwd()]))"


def started(report):
    return [each.task_id for each in report.started]


def tree(folder):
    """Every file but SQLite's side files, which even a reader needs."""
    paths = (path for path in folder.rglob("*") if not path.name.endswith(("-wal", "-shm")))
    return {path: path.is_dir() or files.fingerprint(path) for path in paths}


@pytest.fixture
def told(rig, tmp_path, monkeypatch):
    """Stands in for Hermes. Gives the arguments, environment and folder of a task's worker."""
    program = tmp_path / "hermes"
    program.write_text(f"#!{sys.executable} -S\n{TELL}\n")
    program.chmod(0o755)
    monkeypatch.setenv("HERMES_BIN", str(program))

    def read(task, board=rig.board):
        log = logs.log_path(board.paths, task)
        until(lambda: log.read_text().endswith("\n"))
        return json.loads(log.read_text())

    return read


def test_hermes_is_given_stored_text_only_as_values(rig, told):
    configure(rig.home, "coder")
    task = add(rig.board, assignee="coder", tenant="$(touch x)", max_runtime_seconds=630)
    skills = json.dumps(["--yolo", "a b; c"])
    force(rig.board, task, skills=skills, model_override="-p", goal_mode=1, goal_max_turns=4)
    dispatch_once(rig.home)
    argv, env, folder = told(task)
    assert argv == [
        *("-p", "coder", "--cli", "--accept-hooks", "chat", "-q", f"work kanban task {task}"),
        *("--model=-p", "--skills=--yolo", "--skills=a b; c", "-Q"),
    ]
    row = rig.task(task)
    assert folder == row.workspace_path == str(rig.board.paths.workspaces / task)
    assert env.items() >= {
        "HERMES_HOME": str(rig.home.profile_dir("coder")),
        "HERMES_PROFILE": "coder",
        "HERMES_TENANT": "$(touch x)",
        "HERMES_KANBAN_TASK": task,
        "HERMES_KANBAN_RUN_ID": str(row.current_run_id),
        "HERMES_KANBAN_CLAIM_LOCK": row.claim_lock,
        "HERMES_KANBAN_WORKSPACE": folder,
        "HERMES_KANBAN_GOAL_MODE": "1",
        "HERMES_KANBAN_GOAL_MAX_TURNS": "4",
        "TERMINAL_CWD": folder,
        "TERMINAL_TIMEOUT": "600",
    }.items()  # fmt: skip


def test_a_newer_board_gets_its_options_and_the_workers_fingerprint(rig, told):
    with new_board(rig.home, "next", newer=True) as board:
        task = add(board, status="review", assignee="default", skills=["own"])
        force(board, task, provider_override="p", reasoning_effort="high", worker_started_at="old")
        [start] = dispatch_once(rig.home, "next").started
        argv, env, _ = told(task, board)
        recorded = reads.task(board, task).worker_started_at
        assert recorded == board.value("SELECT worker_started_at FROM task_runs") != "old"
        assert reads.events(board, task)[-1].data == {"pid": start.pid, "started_at": recorded}
    assert {"--provider=p", "--reasoning=high", "--skills=sdlc-review"} < set(argv)
    assert {"-Q", "--skills=own"}.isdisjoint(argv)
    assert env["HERMES_SESSION_SOURCE"] == "kanban"


def test_nothing_of_the_callers_own_task_or_home_reaches_a_worker(rig, told, tmp_path):
    names = ["HOME", "DB", "BOARD", "BRANCH", "GOAL_MODE", "WORKSPACES_ROOT", "TASK", "RUN_ID"]
    names = [f"HERMES_KANBAN_{name}" for name in names]
    names += ["HERMES_HOME", "HERMES_TENANT", "HERMES_SESSION_ID", "HERMES_PROFILE_NAME"]
    foreign = dict.fromkeys(names, str(tmp_path / "foreign")) | {"KEPT": "yes"}
    with new_board(rig.home, "side") as board:
        task = add(board, assignee="default")
        dispatch_once(find_home(rig.home.root, env=os.environ | foreign), "side")
        _, env, _ = told(task, board)
        assert find_home(env=env).board() == board.paths
    assert not [name for name, value in env.items() if value.endswith("foreign")]
    assert (env["KEPT"], env["HERMES_KANBAN_CRASH_GRACE_SECONDS"]) == ("yes", "0")


def test_a_command_is_found_beside_the_settings_and_never_in_the_workspace(rig, tmp_path):
    for folder in (settings_path(rig.home).parent, tmp_path):
        folder.mkdir(exist_ok=True)
        (folder / "agent").write_text(f'#!/bin/sh\necho {folder.name} "$1"\n')
        (folder / "agent").chmod(0o755)
    save_settings(rig.home, "workers", own={"command": ["./agent", "$HOME *"]})
    task = add(rig.board, assignee="own", workspace_kind="dir", workspace_path=str(tmp_path))
    dispatch_once(rig.home)
    rig.wait_for_exit(task)
    assert logs.log_path(rig.board.paths, task).read_text() == "hermes-tui $HOME *\n"


def test_a_missing_program_costs_no_task_anything(rig, cli):
    lost, served = add(rig.board, assignee="default", priority=1), rig.add()
    before = rig.task(lost), rig.kinds(lost)
    result = cli("kanban", "dispatch", "--max", 1)
    assert (result.status, rig.task(served).status) == (1, "running")
    assert "Nothing can work as default" in result.err
    assert (rig.task(lost), rig.kinds(lost)) == before


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"workspace_kind": "dir", "workspace_path": "relative"}, "absolute path"),
        ({"workspace_kind": "cloud"}, "unknown kind"),
        ({"tenant": "a\0b"}, "NUL"),
        ({"tenant": "x" * 3_000_000}, "Cannot run"),
    ],
    ids=["relative", "kind", "nul", "huge"],
)
def test_a_start_that_fails_counts_and_leaves_its_slot_to_the_next(rig, columns, said):
    bad, good = rig.add(priority=1), rig.add()
    force(rig.board, bad, **columns)
    assert started(dispatch_once(rig.home, max_spawn=1)) == [good]
    assert said in rig.event(bad, "spawn_failed")["error"]
    until(lambda: dispatch_once(rig.home).ended)
    assert (rig.task(bad).status, rig.outcomes(bad)) == ("blocked", ["spawn_failed"] * 2)


def test_an_id_cannot_lead_out_of_the_home(rig, tmp_path):
    force(
        rig.board, rig.add(), id="../../../out", workspace_kind="dir", workspace_path=str(tmp_path)
    )
    assert [each.event for each in dispatch_once(rig.home).ended] == ["spawn_failed"]
    assert not list(tmp_path.glob("out*"))


def test_worktrees_are_made_side_by_side(rig, tmp_path):
    repository = tmp_path / "repository"
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", "-C", repository]
    subprocess.run(["git", "init", "-q", repository], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    script = 'test "$(git branch --show-current)" = "$HERMES_KANBAN_BRANCH" && exit 75'
    place = {"workspace_kind": "worktree", "workspace_path": str(repository)}
    plain, named, odd = (rig.add(script, **place) for _ in range(3))
    force(rig.board, named, branch_name="fix/$(it)")
    force(rig.board, odd, branch_name="--detach")
    assert sorted(started(dispatch_once(rig.home))) == sorted([plain, named])
    for task, branch in ((plain, f"wt/{plain}"), (named, "fix/$(it)")):
        row = rig.task(task)
        assert (row.branch_name, row.workspace_path) == (branch, f"{repository}/.worktrees/{task}")
        until(lambda task=task: dispatch_once(rig.home) and rig.outcomes(task) != [None])
        assert rig.outcomes(task) == ["rate_limited"]
    assert rig.outcomes(odd)[0] == "spawn_failed"


@pytest.mark.parametrize(
    ("backups", "left"), [(0, ["new"]), (1, ["new", "old"]), (2, ["new", "old", "older"])]
)
def test_a_long_log_is_rotated(rig, backups, left):
    configure(rig.home, worker_log_rotate_bytes=2, worker_log_backup_count=backups)
    task = rig.add("printf new")
    log = logs.log_path(rig.board.paths, task)
    log.parent.mkdir(parents=True)
    log.write_text("old")
    if backups:
        Path(f"{log}.1").write_text("older")
    dispatch_once(rig.home)
    rig.wait_for_exit(task)
    assert [path.read_text() for path in sorted(log.parent.iterdir())] == left


def test_the_default_cap_spans_the_boards(rig, monkeypatch):
    configure(rig.home)
    monkeypatch.setattr("hermes_tui.model.dispatch_rules.default_cap", lambda _: 3)
    with new_board(rig.home, "other") as other:
        add(other, status="running")
    tasks = [rig.add(priority=n) for n in range(5)]
    report = dispatch_once(rig.home)
    assert started(report) == [tasks[4], tasks[3]]
    assert {held.reason for held in report.held.values()} == {"board_cap"}
    assert started(dispatch_once(rig.home, max_spawn=4)) == [tasks[2]]


@pytest.mark.parametrize(("level", "starts"), [("low", 1), ("critical", 0)])
def test_little_memory_slows_or_stops_the_starts(rig, monkeypatch, level, starts):
    monkeypatch.setattr("hermes_tui.store.kanban.rules._memory_level", lambda _: level)
    for _ in range(3):
        rig.add()
    report = dispatch_once(rig.home)
    assert len(report.started) == starts
    assert [held.reason for held in report.held.values()] == ["memory"] * (3 - starts)


def test_the_last_slot_is_kept_for_a_review(rig):
    first, _, review = rig.add(), rig.add(), rig.add(status="review")
    assert started(dispatch_once(rig.home, max_spawn=2)) == [first, review]


def test_a_host_that_cannot_write_logs_costs_no_task_anything(rig):
    for _ in range(5):
        rig.add()
    rig.board.paths.logs.parent.mkdir(exist_ok=True)
    rig.board.paths.logs.touch()
    before = dump(rig.board)
    report = dispatch_once(rig.home, max_spawn=2)
    assert (len(report.problems), report.started, dump(rig.board)) == (2, [], before)


def test_both_caps_count_a_running_task_once(rig):
    configure(rig.home, max_spawn=4, max_in_progress=4)
    for status in ("running", "running", None, None, None):
        rig.add(status=status)
    assert len(dispatch_once(rig.home).started) == 2


def test_the_default_assignee_takes_what_has_none(rig):
    configure(rig.home, default_assignee=rig.profile("helper"))
    task = add(rig.board)
    assert dispatch_once(rig.home).assigned == [task]
    assert rig.task(task).assignee == reads.runs(rig.board, task)[0].profile == "helper"
    assert rig.event(task, "assigned")["source"] == "kanban.default_assignee"


def test_a_ready_task_with_an_open_parent_goes_back_to_todo(rig):
    task = rig.add(status="ready", parents=[add(rig.board)])
    assert (dispatch_once(rig.home).started, rig.task(task).status) == ([], "todo")


@pytest.mark.parametrize("has_parent", [False, True])
def test_a_dependency_on_nothing_goes_to_a_person(rig, has_parent):
    """Hermes 0.19's own block leaves such a task in todo."""
    task = rig.add()
    row = claims.claim(rig.board, task).task
    with rig.board.writing():
        run = writes.close_run(rig.board, row, "blocked", summary="Needs the schema")
        writes.release(rig.board, row, status="todo")
        writes.append_event(rig.board, task, "dependency_wait", {"kind": "dependency"}, run)
    if has_parent:
        links.link(rig.board, parent := add(rig.board), task)
        completion.complete(rig.board, parent, "Done.")
    else:
        assert dispatch_once(rig.home).started == []
        assert "Needs the schema" in why_of(rig.board, task).sentence
        blocking.unblock(rig.board, task)
    assert started(dispatch_once(rig.home)) == [task]


@pytest.mark.parametrize("seed", [*range(8), 39, 40, 49])
def test_a_dry_run_writes_nothing_and_foretells_the_pass(rig, seed):
    dice = random.Random(seed)
    configure(
        rig.home,
        max_in_progress=dice.choice([3, 5, 8]),
        max_in_progress_per_profile=dice.choice([None, 1, 2]),
        default_assignee=dice.choice(["", "a"]),
    )
    people = [rig.profile("a"), rig.profile("b"), rig.profile("c"), "default", "nobody", None]
    for _ in range(25):
        status = dice.choice([None, None, None, "todo", "review", "blocked", "triage", "running"])
        task = add(rig.board, status=status, assignee=dice.choice(people))
        columns = {"priority": dice.choice([0, 0, 1, -1, None]), "created_at": dice.randrange(5)}
        if status == "running":
            columns |= {"worker_pid": dead_pid(), "consecutive_failures": dice.randrange(2)}
        elif dice.random() < 0.2:
            columns["last_failure_error"] = "403 Forbidden"
        force(rig.board, task, **columns)
    before = dump(rig.board), tree(rig.home.root)
    foretold = dispatch_once(find_home(read_only=True), dry_run=True)
    assert (dump(rig.board), tree(rig.home.root)) == before
    done = dispatch_once(rig.home)
    assert started(done) == started(foretold) != []
    assert (done.ended, sorted(done.promoted)) == (foretold.ended, sorted(foretold.promoted))
    assert done.held.keys() == foretold.held.keys()


def test_read_only_a_pause_and_hermess_tick_each_stop_a_pass(rig):
    rig.add(status="todo")
    before = dump(rig.board)
    with pytest.raises(Refused, match="read-only"):
        dispatch_once(find_home(read_only=True))
    with files.locked(Path(f"{rig.board.paths.db}.dispatch.lock")):
        assert "Another dispatcher" in dispatch_once(rig.home).sentences()[0]
    (rig.home.root / "ESTOP").write_text('{"reason": "audit"}')
    assert "paused (audit)" in dispatch_once(rig.home).sentences()[0]
    assert dump(rig.board) == before


def test_a_thread_may_dispatch_and_is_left_with_no_child_or_open_file(rig):
    tasks, me = [rig.add() for _ in range(3)], psutil.Process()
    dispatch_once(rig.home, dry_run=True)  # SQLite keeps a closed file for the next connection
    dispatch_once(rig.home, max_spawn=0)
    before = me.children(), me.num_fds()
    with ThreadPoolExecutor() as pool:
        report = pool.submit(dispatch_once, rig.home).result()
    assert started(report) == tasks
    assert (me.children(), me.num_fds()) == before
    assert all(os.getsid(each.pid) == each.pid for each in report.started)


def test_workers_outlive_the_command(rig, command):
    task = rig.add()
    shape = json.loads(command("kanban", "dispatch", "--json").out)
    row = rig.task(task)
    assert shape["spawned"] == [
        {"task_id": task, "assignee": "script", "workspace": row.workspace_path}
    ]
    assert processes.alive(row.worker_pid)
