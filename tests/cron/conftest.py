import pytest

from tests.support.faulty_nas import FaultyNas


@pytest.fixture
def nas(root):
    """A NAS that the default profile uses."""
    with FaultyNas() as server:
        server.configure(root)
        yield server
