import pytest

from tests.support.boards import new_board
from tests.support.model_server import add_profiles, model_server


@pytest.fixture(autouse=True)
def no_real_models(root, monkeypatch):
    monkeypatch.setenv("HERMES_BIN", "")
    for name in ("OPENAI_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def board(home):
    with new_board(home) as opened:
        yield opened


@pytest.fixture
def server(root):
    add_profiles(root)
    with model_server() as running:
        (root / "config.yaml").write_text(running.config())
        yield running
