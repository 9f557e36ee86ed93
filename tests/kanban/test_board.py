"""Opening, creating and reading boards, as they are found in the field."""

import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import get_args

import pytest

from hermes_tui.model.errors import Broken, Busy, Empty, Missing, Refused
from hermes_tui.model.task import Task
from hermes_tui.store import files
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import blocking, completion, edits, moves, reads, versions
from hermes_tui.store.kanban.board import TABLES, Board
from hermes_tui.store.kanban.schema import init_board
from tests.support.boards import add, dump, force, new_board

ODD_VALUES = (
    "NULL", "7", "1.5", "9e999", "'words'", "''", "'2026-05-01T10:00:00+00:00'", "x'00ff'",
    "CAST(x'66ff' AS TEXT)", "-9223372036854775808",
)  # fmt: skip


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.endswith("-shm") and path.stat().st_size
    }


@pytest.fixture
def path(home):
    return home.board().db


@pytest.fixture
def task(home):
    with new_board(home) as board:
        return add(board, status="blocked")


@pytest.mark.parametrize("kind", TABLES)
def test_any_value_in_any_column_reads_as_the_fields_type(home, kind):
    with new_board(home, newer=True) as board, board.writing():
        board.execute(f"DROP TABLE {TABLES[kind]}")
        board.execute(f"CREATE TABLE {TABLES[kind]} ({', '.join(kind._fields[:-1])})")
        for field in kind._fields[:-1]:
            for value in ODD_VALUES:
                board.execute(f"INSERT INTO {TABLES[kind]} ({field}) VALUES ({value})")
    with Board(home) as board:
        found = iter(board.select(kind))
    for field in kind._fields[:-1]:
        hint = kind.__annotations__[field]
        allowed = get_args(hint) or (hint,)
        for value, record in zip(ODD_VALUES, found, strict=False):
            assert isinstance(getattr(record, field), allowed), (field, value)
            fits = {"7": int, "-": int, "'": str}.get(value[0]) in allowed or value == "NULL"
            assert [flaw.split()[0] for flaw in record.flaws] == ([] if fits else [field])


def test_iso_times_and_bad_bytes_are_shown_and_a_write_keeps_them(home, task):
    odd = "SELECT created_at, hex(body) FROM tasks"
    with Board(home, write=True) as board:
        board.execute(
            "UPDATE tasks SET created_at = '2026-05-01T10:00:00Z', body = CAST(x'66ff' AS TEXT)"
        )
        before = board.rows(odd)
        after = blocking.unblock(board, task, "Yes").task
        assert (after.created_at, after.body, len(after.flaws)) == (1777629600, "f\ufffd", 2)
        assert board.rows(odd) == before


def test_no_odd_value_in_a_task_breaks_an_operation(home):
    with new_board(home, newer=True) as board, board.writing():
        for field in set(Task._fields[:-1]) - {"id", "status", "goal_mode", "completion_contract"}:
            for value in ODD_VALUES[1:]:
                task = add(board, status="running")
                board.execute(f"UPDATE tasks SET {field} = {value} WHERE id = ?", (task,))
                if field == "worker_pid":  # so that the number names no process here
                    force(board, task, claim_lock="elsewhere:7")
                seen = reads.seen(board, reads.task(board, task))
                blocking.block(board, task, "Why", seen=seen)
                blocking.unblock(board, task)
                assert completion.complete(board, task, "Done").task.status == "done"


def test_missing_empty_and_broken_are_told_apart_and_left_as_they_are(home, path, root):
    def fails(error, words):
        before = contents(root)
        for write in (False, True):
            with pytest.raises(error, match=words) as caught:
                Board(home, write=write)
            assert type(caught.value) is error and str(path) in str(caught.value)
        assert contents(root) == before

    fails(Missing, "no board")
    assert list(root.iterdir()) == []
    path.touch()
    fails(Empty, "empty file")
    run_sql(path, "CREATE TABLE a (b); DROP TABLE a")
    fails(Empty, "empty database")
    run_sql(path, "CREATE TABLE recipes (name)")
    fails(Broken, "not a Hermes board")
    path.write_text("Not SQLite. " * 100)
    fails(Broken, "damaged")
    with pytest.raises(Broken):
        init_board(home)
    assert path.read_text() == "Not SQLite. " * 100
    path.unlink()
    path.mkdir()
    fails(Broken, "Cannot use")


def test_damaged_pages_are_an_error_not_an_empty_board(home, path, task):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 8192)
    before = path.read_bytes()
    with Board(home, write=True) as board:
        for use in (lambda: board.select(Task), lambda: blocking.unblock(board, task)):
            with pytest.raises(Broken, match="damaged"):
                use()
    assert path.read_bytes() == before


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_looking_changes_nothing_and_writing_keeps_the_mode(home, path, root, task, mode):
    run_sql(path, f"PRAGMA journal_mode={mode}; UPDATE tasks SET status = 'todo'")
    before = contents(root)
    for write in (False, True):
        with Board(home, write=write) as board:
            assert reads.counts(board) == {"todo": 1}
    assert init_board(home) is False
    assert contents(root) == before
    with Board(home, write=True) as board:
        moves.archive(board, task)
        assert board.value("PRAGMA synchronous") == 2
    with Board(home) as board:
        assert (board.value("PRAGMA journal_mode"), reads.counts(board)) == (mode, {"archived": 1})


def test_the_main_file_alone_is_whole_after_a_command(home, path, task, tmp_path):
    (tmp_path / "backup").mkdir()
    (tmp_path / "backup" / "kanban.db").write_bytes(path.read_bytes())
    with Board(find_home(tmp_path / "backup")) as board:
        assert reads.task(board, task).status == "blocked"


def test_fewer_and_further_columns_work_and_nothing_is_migrated(home, path, task):
    later = ("branch_name", "model_override", "goal_mode", "goal_max_turns", "session_id",
             "project_id", "block_kind", "block_recurrences")  # fmt: skip
    run_sql(
        path,
        "DROP INDEX idx_tasks_session_id; DROP TABLE task_attachments;"
        + "".join(f"ALTER TABLE tasks DROP COLUMN {name};" for name in later)
        + """ALTER TABLE tasks ADD COLUMN "odd "" name" TEXT DEFAULT 'kept'""",
    )
    with Board(home, write=True) as board:
        version = board.value("PRAGMA schema_version")
        assert versions.features(board).version == "0.13"
        assert blocking.unblock(board, task, "Yes").task.block_recurrences == 0
        completion.complete(board, task, "Done")
        assert reads.unknown_columns(board, task) == {'odd " name': "kept"}
        assert reads.attachments(board, task) == []
        assert board.value("PRAGMA schema_version") == version


def test_an_upgrade_under_an_open_board_is_noticed(home, task):
    with Board(home, write=True) as board:
        reads.task(board, task)
        new_board(home, newer=True).close()
        assert reads.task(board, add(board)).completion_contract == "local-only"


def test_a_held_lock_is_busy_and_reads_go_on(home, task):
    with Board(home, write=True) as holder, Board(home, write=True, wait=0.01) as other:
        with holder.writing():
            edits.comment(holder, task, "Not yet committed")
            with pytest.raises(Busy, match="try again"):
                edits.comment(other, task, "Locked out")
            assert len(reads.comments(other, task)) == 1
        assert dump(other) == dump(holder)


def test_a_board_in_a_folder_that_cannot_be_written_can_be_read(
    home, path, root, task, monkeypatch
):
    run_sql(path, "SELECT * FROM tasks")  # a plain close removes the side files
    monkeypatch.setattr(os, "access", lambda *_: False)  # root could write whatever the mode
    before = set(root.iterdir())
    with Board(home) as board:
        assert reads.task(board, task).status == "blocked"
    assert set(root.iterdir()) == before


def test_init_is_refused_when_read_only_or_on_a_removed_board(home, root):
    with pytest.raises(Refused, match="--read-only"):
        init_board(find_home(read_only=True))
    assert list(root.iterdir()) == []
    files.replace(home.board("old").folder / "board.json", b'{"archived": true}')
    with pytest.raises(Refused, match="was removed"):
        init_board(home, "old")


def test_init_fills_an_empty_file_once_hermes_lets_go_of_its_lock(home, path):
    path.touch()
    with ThreadPoolExecutor() as pool:
        with files.locked(path.with_name("kanban.db.init.lock")):
            made = pool.submit(init_board, home)
            with pytest.raises(TimeoutError):
                made.result(0.1)
        assert made.result() is True


def test_of_many_inits_at_once_one_creates(home):
    code = (
        "from hermes_tui.store.home import find_home\n"
        "from hermes_tui.store.kanban.schema import init_board\n"
        "print(flush=True); input(); print(init_board(find_home()))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(6)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert sorted(racer.communicate()[0].strip() for racer in racers) == ["False"] * 5 + ["True"]
