import time

import pytest

from tests.support.boards import new_board


@pytest.fixture
def board(home):
    """Another program's connection to the board that the app shows."""
    with new_board(home) as opened:
        yield opened


@pytest.fixture
def utc(monkeypatch):
    """The host's zone, for snapshots."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()
