"""Opening and closing a board beside Hermes loses nothing; a plain connection does."""

import gc

import pytest

from hermes_tui.store.kanban import edits, reads
from hermes_tui.store.kanban.board import Board
from tests.support.lost_commits import AFFECTED, HermesWriter, plain_read


@pytest.fixture(params=AFFECTED)
def affected(request, hermes_version):
    return hermes_version(request.param)


def test_control_a_plain_connection_loses_commits(affected):
    with HermesWriter(affected) as writer:
        plain_read(writer.path)
    assert len(writer.lost()) == 3


def test_one_shot_commands_lose_nothing(affected, command, home):
    with HermesWriter(affected) as writer:
        for words, status in (
            (["list"], 0),
            (["block", writer.first, "Which one?"], 0),
            (["unblock", writer.first, "--reason", "That one."], 0),
            (["unblock", writer.first], 1),
            (["init"], 0),
        ):
            result = command("kanban", *words)
            assert result.status == status, result.err
            writer.commit()
    assert writer.lost() == []
    with Board(home) as board:
        said = [comment.body for comment in reads.comments(board, writer.first)]
        assert said == ["BLOCKED: Which one?", "UNBLOCK: That one."]
        assert board.value("PRAGMA integrity_check") == "ok"


def test_a_long_lived_board_loses_nothing(affected, home):
    with HermesWriter(affected) as writer:
        with Board(home, write=True) as board:
            for number in range(60):  # enough to pass several automatic checkpoints
                edits.comment(board, writer.commit(), f"Note {number}")
                if number % 20 == 0:
                    Board(home).close()
                    Board(home, write=True).close()
        writer.commit()
        edits.comment(Board(home, write=True), writer.first, "From a board that nobody closes")
        gc.collect()
    assert writer.lost() == []
    with Board(home) as board:
        assert board.value("SELECT count(*) FROM task_comments") == 61
        assert board.value("PRAGMA integrity_check") == "ok"
