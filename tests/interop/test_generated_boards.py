"""The boards that the benchmarks measure on are what they claim to be, to the real Hermes too."""

from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board
from tests.benchmarks.boards import make_home


def test_a_seed_gives_the_same_lived_in_board(tmp_path):
    def tasks(folder):
        with Board(make_home(tmp_path / folder, 200)) as board:
            assert reads.counts(board)["done"] == 160
            assert board.value("SELECT count(*) / 200 FROM task_events") == 10
            return board.rows("SELECT id, title, status, body FROM tasks")

    first = tasks("first")
    assert len({title for _, title, _, _ in first}) == 200
    assert first == tasks("second")


def test_hermes_finds_nothing_to_repair_or_promote(root, hermes):
    make_home(root, 200)
    tick = hermes.json("kanban", "dispatch", "--dry-run")
    assert (tick["reclaimed"], tick["promoted"], tick["crashed"]) == (0, 0, [])
    assert tick["spawned"]
    assert not tick["skipped_nonspawnable"]
