"""The lock that puts off checkpoints gets in the way of nothing else."""

import subprocess
import sys
import time

import pytest

from hermes_tui.store.kanban.board import Board
from tests.support.boards import add, new_board


@pytest.fixture
def board(home):
    with new_board(home) as board:
        yield board


# From another process: to close the file in this one would drop SQLite's locks on it.
TEAR_HEADER = "import os, sys; os.pwrite(os.open(sys.argv[1], os.O_RDWR), b'x', 56)"


def test_the_log_is_emptied_once_a_read_has_ended(home, board, monkeypatch):
    read = board.reading()
    with Board(home, write=True) as writer:
        add(writer)
        read.__enter__()
        monkeypatch.setattr(time, "sleep", lambda _: read.__exit__(None, None, None))
    assert home.board().db.with_name("kanban.db-wal").stat().st_size == 0


def test_a_read_recovers_the_log_of_a_killed_writer(home, board):
    task_id = add(board)
    with Board(home) as reader:
        subprocess.run([sys.executable, "-c", TEAR_HEADER, f"{reader.path}-shm"], check=True)
        with reader.reading():
            assert reader.value("SELECT id FROM tasks") == task_id
