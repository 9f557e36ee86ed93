import pytest

from tests.support import chronos_rig
from tests.support.chronos_rig import Agent, Jobs, Nas

keep = chronos_rig.keep


@pytest.fixture(autouse=True)
def no_hermes(root, monkeypatch):
    monkeypatch.setenv("HERMES_BIN", "")


@pytest.fixture
def jobs(home):
    return Jobs(home)


@pytest.fixture
def agent(root, keep):
    """Not started yet. It pauses less than a real one."""
    agent = keep(Agent(root))
    agent.prelude = """
from hermes_tui.chronos import arming, fire_queue, serve
arming._FIRST_WAIT = fire_queue._PROFILE_WAIT = 0.1
serve._SETTLE_SECONDS = 0.3
"""
    return agent


@pytest.fixture
def nas(tmp_path, agent, keep):
    """Not started yet. It is closed before the agent, so it never calls a port that was let go."""
    return keep(Nas(tmp_path / "nas"))
