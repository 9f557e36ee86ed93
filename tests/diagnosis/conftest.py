import time

import pytest

from hermes_tui.store.kanban import rules
from tests.support.boards import new_board
from tests.support.diagnosis import configure


class Clock:
    def __init__(self):
        self.now = int(time.time())

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def ample_memory(monkeypatch):
    """No verdict may depend on what else the machine is running."""
    monkeypatch.setattr(rules, "_memory_level", lambda total: "ample")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(home, clock):
    configure(home, "coder")
    with new_board(home, clock=clock) as board:
        yield board


@pytest.fixture
def newer(home, clock):
    configure(home, "coder")
    with new_board(home, newer=True, clock=clock) as board:
        yield board
