"""The commands on a locked, full, read-only, damaged or oddly filled board."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from hermes_tui.model.swarm import parse_worker
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import attachments, edits, reads, subscriptions, swarms, writes
from tests.support.boards import add, dump, new_board
from tests.support.diagnosis import configure, ended_run

NOBODY = 65534
ODD = ("NULL", "-9223372036854775808", "9223372036854775807", "1e999", "'\x1b[2J'", "x'00ff'",
       "CAST(x'ff' AS TEXT)")  # fmt: skip
OF_A_TASK = ("show", "why", "context", "runs", "attachments", "blackboard")
OF_A_BOARD = ("list", "stats", "assignees", "diagnostics", "notify-list", "boards list")
# Root may write anything, and another user may not be able to read this Python.
AS_A_USER = f"""
import os, sys, urllib.parse
from hermes_tui.cli.main import main
import hermes_tui.cli.kanban.editing, hermes_tui.cli.kanban.viewing, locale
if os.geteuid() == 0:
    os.setgid({NOBODY})
    os.setuid({NOBODY})
sys.exit(main())
"""


@pytest.fixture
def board(home):
    with new_board(home) as opened:
        yield opened


@pytest.fixture
def users_home():
    """Outside pytest's folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        yield find_home(folder)


def fill(board):
    """Rows in every table and tasks in most states. Returns some of the tasks."""
    configure(board.home, max_in_progress=1)
    with board.writing():
        made = swarms.create(board, "Goal", [parse_worker("a:b")], verifier="v", synthesizer="s")
        states = ("blocked", "running", None, "done", "scheduled", "review", "triage")
        ids = [add(board, status=status, assignee="default") for status in states]
        waiting = add(board, parents=[ids[0], ids[3]])
        for task in ids[:3]:
            ended_run(board, task, "crashed", error="Gone")
            edits.comment(board, task, "https://github.com/a/b/pull/1" if task == ids[0] else "Hm")
        writes.append_event(board, ids[0], "suspected_hallucinated_references")
        attachments.attach(board, ids[0], board.home.root / "config.yaml", by="me")
        subscriptions.subscribe(board, ids[0], subscriptions.Chat("a", "1"), notifier_profile="p")
    return [*ids[:3], waiting, made.root_id]


def reading_lines(ids):
    yield from (["kanban", *verb.split()] for verb in OF_A_BOARD)
    yield from (["kanban", verb, ids[-1 if verb == "blackboard" else 0]] for verb in OF_A_TASK)
    yield from (["kanban", "why", task] for task in ids[1:4])
    yield from (["kanban", "context", ids[3]], ["inbox"], ["doctor"])


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def spoil(board, table, columns, value):
    for column in columns:
        board.execute(f"UPDATE OR IGNORE {table} SET {column} = {value}")


def read_everything(cli, ids):
    for words in reading_lines(ids):
        for flags in ([], ["--json"]):
            status, out, err = cli(*words, *flags)
            assert status in (0, 1), (words, err)
            assert "\x1b" not in out + err
            if flags and out:
                strict_json(out)


@pytest.mark.parametrize("value", ODD)
@pytest.mark.parametrize("keys", ["", "status kind outcome run_id current_run_id", "id parent_id"])
def test_every_reading_verb_takes_an_odd_value_in_every_column(cli, board, value, keys):
    """The columns by which rows are found go last, or they would hide the rest."""
    ids = fill(board)
    finders = {"id", "task_id", "parent_id", "child_id", "status", "kind", "outcome", "run_id"}
    for table, columns in board.columns.items():
        chosen = columns & set(keys.split()) if keys else columns - finders - {"current_run_id"}
        if table != "sqlite_sequence":
            spoil(board, table, sorted(chosen - ({"id"} if table != "tasks" else set())), value)
    read_everything(cli, ids)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_page_gives_an_answer_or_one_sentence(cli, home, seed):
    with new_board(home) as board:
        ids = fill(board)
    chance, data = random.Random(seed), bytearray(board.path.read_bytes())
    for start in chance.sample(range(4096, len(data), 4096), 6):
        data[start : start + 4096] = chance.randbytes(4096)
    board.path.write_bytes(data)
    for words in reading_lines(ids):
        status, _, err = cli(*words)
        assert status == 0 or words == ["doctor"] or "is damaged" in err, words
    status, out, _ = cli("doctor")
    assert (status, "is damaged" in out, board.path.read_bytes()) == (1, True, data)


def test_a_wait_for_the_lock_is_told_and_ends_with_the_lock_or_ctrl_c(board):
    task = add(board)
    argv = [sys.executable, "-m", "hermes_tui", "kanban", "comment", task]
    with board.writing():
        patient, impatient = (
            subprocess.Popen([*argv, word], stderr=subprocess.PIPE, text=True)
            for word in ("Kept", "Dropped")
        )
        assert all("holds the lock" in each.stderr.readline() for each in (patient, impatient))
        impatient.send_signal(signal.SIGINT)
        assert (impatient.communicate(timeout=60)[1], impatient.returncode) == ("", 130)
    patient.communicate(timeout=60)
    assert [comment.body for comment in reads.comments(board, task)] == ["Kept"]


def test_the_wait_is_as_long_as_hermes_is_told(cli, board, monkeypatch):
    task = add(board)
    monkeypatch.setenv("HERMES_KANBAN_BUSY_TIMEOUT_MS", "50")
    with board.writing():
        status, _, err = cli("kanban", "comment", task, "Hello")
    assert (status, "holds the lock" in err) == (2, True)


@pytest.mark.parametrize("line", ["create Big --body-file FILE", "attach ID FILE"])
def test_a_full_disk_stores_nothing(command, board, tmp_path, line):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    task, file = add(board), tmp_path / "big.txt"
    file.write_text("x" * 2_000_000)
    before = dump(board)
    words = line.replace("ID", task).replace("FILE", str(file)).split()
    status, _, err = command("kanban", *words, preexec_fn=limit)
    assert (status, len(err.splitlines()), dump(board)) == (2, 1, before)
    assert not [path for path in board.paths.attachments.rglob("*") if path.is_file()]
    assert command("kanban", *words).status == 0


@pytest.mark.parametrize("side_files", [True, False])
def test_a_read_only_home_is_read_and_a_write_names_the_cause(users_home, side_files):
    def as_a_user(*words):
        argv = [sys.executable, "-c", AS_A_USER, "--home", users_home.root, "kanban", *words]
        return subprocess.run(argv, capture_output=True, text=True, timeout=120)

    with new_board(users_home) as board:
        task = add(board, "Still there")
    for suffix in () if side_files else ("-wal", "-shm"):
        Path(f"{board.path}{suffix}").unlink()
    for path in (*users_home.root.iterdir(), users_home.root):
        path.chmod(0o555)
    assert "Still there" in as_a_user("list").stdout
    refused = as_a_user("comment", task, "Hello")
    assert (refused.returncode, "check the permissions" in refused.stderr) == (2, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files for another user")
def test_what_root_makes_in_a_users_home_is_the_users(cli, users_home):
    def kanban(*words):
        status, out, err = cli("--home", users_home.root, "kanban", *words)
        assert status == 0, err
        return out

    for slug in ("old", "web"):
        kanban("boards", "create", slug, "--switch")
    task = json.loads(kanban("create", "A task", "--json"))["id"]
    kanban("claim", task)
    kanban("attach", task, __file__)
    kanban("boards", "rm", "old")
    kanban("--board", "default", "init")
    owners = {path: path.stat().st_uid for path in users_home.root.rglob("*")}
    assert len(owners) > 15
    assert [path for path, owner in owners.items() if owner != NOBODY] == []
