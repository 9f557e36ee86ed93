import os
from contextlib import closing

import pytest

from tests.support import chronos_rig
from tests.support.chronos_rig import Nas, Stub

keep = chronos_rig.keep


@pytest.fixture(scope="session")
def nas(tmp_path_factory):
    """One running NAS, for the tests that keep to agents of their own."""
    with closing(Nas(tmp_path_factory.mktemp("nas") / "home")) as server:
        yield server.start("--max-timers", 40)


@pytest.fixture
def own_nas(root, keep):
    """A NAS on the scratch home, not started yet."""
    return keep(Nas(root))


@pytest.fixture
def callback(keep):
    return keep(Stub())


@pytest.fixture
def account(nas, callback):
    account = nas.add(os.urandom(6).hex(), callback.url)
    yield account
    for job_id in account.armed():  # or NAS would go on calling a port that is no longer ours
        account.post("cancel", job_id=job_id)
