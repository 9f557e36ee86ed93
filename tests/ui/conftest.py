import pytest

from tests.support.boards import new_board


@pytest.fixture
def board(home):
    """Another program's connection to the board that the app shows."""
    with new_board(home) as opened:
        yield opened
