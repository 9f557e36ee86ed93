"""What a board keeps beside its database: attachments, workspaces and named boards, and gc."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from hermes_tui.model.errors import Broken, Refused
from hermes_tui.model.task import Task
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import attachments, boards, gc, logs, reads, workspaces
from hermes_tui.store.kanban.board import Board
from tests.support.boards import add, dump, new_board

LONG_AGO = time.time() - 40 * 86400


@pytest.fixture
def board(home):
    with new_board(home) as board:
        yield board


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "report.tar.gz"
    path.write_bytes(b"data")
    return path


def test_a_taken_name_is_numbered_and_a_path_is_cut_to_its_leaf(board, source):
    task_id = add(board)
    names = [None, None, "../../.\x1bescape", "語" * 300]
    stored = [attachments.attach(board, task_id, source, by="me", name=name) for name in names]
    assert [file.filename for file in stored[:3]] == [
        "report.tar.gz",
        "report (1).tar.gz",
        "escape",
    ]
    assert stored == reads.attachments(board, task_id)
    for file in stored:
        assert Path(file.stored_path).parent == board.paths.attachments / task_id
        assert Path(file.stored_path).read_bytes() == b"data"


def test_a_refused_or_undone_attachment_leaves_no_file(board, source, tmp_path):
    task_id, huge = add(board), tmp_path / "huge"
    huge.touch()
    os.truncate(huge, attachments.MAX_BYTES + 1)
    before = dump(board)
    for target, path in ((task_id, huge), (task_id, tmp_path), ("t_nothing", source)):
        with pytest.raises(Refused):
            attachments.attach(board, target, path, by="me")
    with pytest.raises(ZeroDivisionError), board.writing():
        attachments.attach(board, task_id, source, by="me")
        raise ZeroDivisionError
    assert dump(board) == before
    assert list(board.paths.attachments.rglob("*")) == []


def test_detaching_deletes_the_copy_but_never_a_file_elsewhere(board, source):
    task_id = add(board)
    ours, foreign = (attachments.attach(board, task_id, source, by="me") for _ in range(2))
    board.execute("UPDATE task_attachments SET stored_path = ? WHERE id = 2", (str(source),))
    attachments.detach(board, ours.id)
    attachments.detach(board, foreign.id)
    assert not Path(ours.stored_path).exists() and source.exists()
    assert reads.attachments(board, task_id) == []


def test_gc_takes_only_what_finished_tasks_left_long_ago(home, tmp_path):
    with new_board(home, clock=lambda: LONG_AGO) as board:
        done, blocked, archived, needed = (
            add(board, status=status) for status in ("done", "blocked", "archived", "archived")
        )
        add(board, parents=[needed])
        outside = tmp_path / "mine"
        outside.mkdir()
        add(board, status="archived", workspace_path=str(outside))
    with Board(home, write=True) as board:
        recent = add(board, status="done")
        board.paths.logs.mkdir(parents=True)
        for task_id in (done, blocked, archived, needed, recent):
            (board.paths.workspaces / task_id).mkdir(parents=True)
            log = logs.log_path(board.paths, task_id)
            log.touch()
            if task_id != recent:
                os.utime(log, (LONG_AGO, LONG_AGO))
        events = board.value("SELECT count(*) FROM task_events")
        gone = gc.collect(board)
        assert gone == (1, events - board.value("SELECT count(*) FROM task_events"), 3)
        assert not reads.events(board, done)
        assert reads.events(board, blocked) and reads.events(board, recent)
        assert {path.stem for path in board.paths.logs.iterdir()} == {blocked, recent}
        assert set(os.listdir(board.paths.workspaces)) == {done, blocked, needed, recent}
        assert outside.exists()


def test_board_settings_keep_unknown_keys_and_a_broken_file(home):
    assert boards.create(home, "Web-Shop", description="Sales")
    path = home.board("web-shop").folder / "board.json"
    path.write_text("\ufeff" + json.dumps(json.loads(path.read_text()) | {"future": [1]}))
    assert not boards.create(home, "web-shop", icon="x")
    stored = json.loads(path.read_text())
    assert (stored["name"], stored["description"], stored["future"]) == ("Web Shop", "Sales", [1])
    path.write_text('{"name": "Sho')
    with pytest.raises(Broken, match="not valid JSON"):
        boards.update(home, "web-shop", name="Shop")
    assert path.read_text() == '{"name": "Sho'
    assert [bool(each.problem) for each in boards.list_boards(home)] == [False, True]


def test_removing_a_board_keeps_it_and_resets_the_current_one(home):
    boards.create(home, "old")
    boards.switch(home, "old")
    with Board(home, write=True) as board:
        add(board)
    kept = boards.remove(home, "old")
    assert (kept / "kanban.db").exists() and home.board_slugs() == ["default"]
    boards.create(home, "old")
    assert home.current_board() == "default"
    assert boards.remove(home, "old", delete=True) is None
    assert list(kept.parent.iterdir()) == [kept]


@pytest.mark.parametrize("slug", ["busy", "default", "absent", "", "../busy"])
def test_some_boards_are_not_removed(home, slug):
    with new_board(home, "busy") as board:
        add(board, status="running")
    boards.switch(home, "busy")
    with pytest.raises(Refused):
        boards.remove(home, slug, delete=True)
    assert home.board_slugs() == ["default", "busy"]


def test_a_pinned_database_does_not_stand_for_every_board(home, board, monkeypatch):
    add(board)
    monkeypatch.setenv("HERMES_KANBAN_DB", str(board.path))
    boards.create(find_home(), "other")
    assert [each.counts for each in boards.list_boards(find_home())] == [{"ready": 1}, {}]


def git(folder, *words):
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return subprocess.check_output(["git", "-C", folder, *who, *words], text=True).strip()


def test_a_worktree_is_made_once_on_its_own_branch(home, tmp_path):
    repository = (tmp_path / "repo").resolve()
    git(tmp_path, "init", "-q", "repo")
    git(repository, "commit", "-q", "--allow-empty", "-m", "Start")
    task = Task("t_1", workspace_kind="worktree", workspace_path=str(repository))
    made = workspaces.prepare(home.board(), task)
    assert made == (repository / ".worktrees" / "t_1", "wt/t_1")
    assert git(made.path, "branch", "--show-current") == "wt/t_1"
    assert workspaces.prepare(home.board(), task) == made
    assert workspaces.prepare(home.board(), task._replace(workspace_path=str(made.path))) == made
    boards.update(home, "default", default_workdir=str(repository))
    inherited = Task("t_2", workspace_kind="worktree", branch_name="fix")
    assert workspaces.prepare(home.board(), inherited) == (made.path.with_name("t_2"), "fix")
    (repository / "src").mkdir()
    (repository / "src" / "main.py").touch()
    with pytest.raises(Refused, match="already exists"):
        workspaces.prepare(
            home.board(),
            Task("t_3", workspace_kind="worktree", workspace_path=str(repository / "src")),
        )


@pytest.mark.parametrize(
    ("kind", "path"), [("dir", None), ("dir", "relative"), ("worktree", None), ("cloud", None)]
)
def test_a_workspace_that_cannot_be_made_is_refused(home, kind, path):
    with pytest.raises(Refused):
        workspaces.prepare(home.board(), Task("t_1", workspace_kind=kind, workspace_path=path))
