"""A scratch folder goes only when it is ours and nothing open needs it; named files are kept."""

from pathlib import Path

import pytest

from hermes_tui.model.errors import Refused
from hermes_tui.store.kanban import completion, links, moves, reads
from tests.support.boards import add, dump, force, new_board


@pytest.fixture
def board(home):
    with new_board(home) as opened:
        yield opened


def working(board, folder=None, **fields):
    task = add(board, status="running", **fields)
    folder = folder or board.paths.workspaces / task
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "notes.md").write_text("Findings")
    force(board, task, workspace_path=str(folder))
    return task, folder


def test_the_folder_waits_for_the_last_child(board):
    parent, folder = working(board)
    children = [add(board, parents=[parent]) for _ in range(2)]
    for task in (parent, *children):
        assert folder.exists()
        completion.complete(board, task)
    assert not folder.exists()


def test_a_child_does_not_remove_a_running_parents_folder(board):
    (parent, folder), (child, own) = working(board), working(board)
    links.link(board, parent, child)
    completion.complete(board, child)
    assert (folder.exists(), own.exists()) == (True, False)


def test_a_shared_folder_waits_for_its_last_user_and_their_children(board):
    owner, folder = working(board)
    guest, _ = working(board, folder)
    reader = add(board, parents=[guest])
    for task in (owner, guest, reader):
        assert folder.exists()
        completion.complete(board, task)
    assert not folder.exists()


def test_an_older_task_that_runs_in_the_folder_keeps_it(board):
    older = add(board, status="running")
    owner, folder = working(board)
    force(board, older, workspace_path=str(folder / "part" / older))
    completion.complete(board, owner)
    assert folder.exists()


def test_folders_that_are_not_ours_stay(board, tmp_path):
    root = board.paths.workspaces
    places = [working(board, place) for place in (tmp_path / "mine", root, root / "by-hand")]
    places.append(working(board, workspace_kind="dir"))
    linked = add(board, status="running")
    (root / linked).symlink_to(tmp_path / "mine")
    force(board, linked, workspace_path=str(root / linked))
    for task, _ in [*places, (linked, None)]:
        completion.complete(board, task)
    assert all((folder / "notes.md").exists() for _, folder in places)


@pytest.mark.parametrize("relative", [False, True])
def test_an_artifact_outlives_the_folder_and_goes_with_the_task(board, relative):
    task, folder = working(board)
    name = "notes.md" if relative else str(folder / "notes.md")
    completion.complete(board, task, metadata={"artifacts": [name, "https://example.org/a"]})
    [kept] = reads.attachments(board, task)
    assert (Path(kept.stored_path).read_text(), folder.exists()) == ("Findings", False)
    artifacts = reads.runs(board, task)[-1].data["artifacts"]
    assert artifacts == [kept.stored_path, "https://example.org/a"]
    moves.archive(board, task)
    moves.delete(board, task)
    assert not any(rows for table, rows in dump(board).items() if table != "sqlite_sequence")
    assert not Path(kept.stored_path).exists()


def test_a_missing_artifact_refuses_the_completion_and_leaves_no_copy(board):
    task, folder = working(board)
    before = dump(board)
    named = [str(folder / "notes.md"), str(folder / "gone.md")]
    with pytest.raises(Refused, match=r"gone\.md"):
        completion.complete(board, task, metadata={"artifacts": named})
    assert dump(board) == before
    assert (list(board.paths.attachments.iterdir()), folder.exists()) == ([], True)
