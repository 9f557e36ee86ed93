import os
import signal
import subprocess
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from hermes_tui.cli.main import main
from hermes_tui.store.home import find_home
from tests.support.hermes import VERSIONS, Hermes

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Under `nohup` or `&` these two are ignored, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """A scratch Hermes home. No test can see the real one."""
    for name in list(os.environ):
        if name.startswith("HERMES_") or name == "NO_COLOR":
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HERMES_HOME", str(folder))
    return folder


@pytest.fixture
def home(root):
    return find_home()


@pytest.fixture
def cli(capsys):
    """Run `hermes-tui` in this process."""

    def run(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def command():
    """Run `hermes-tui` as a process of its own."""

    def run(*words, **options):
        argv = [sys.executable, "-m", "hermes_tui", *map(str, words)]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=120, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def hermes_version(root):
    """Gives the real Hermes of a version, on the scratch home."""

    def get(version):
        oracle = Hermes(root, version)
        if not oracle.binary.exists():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"Hermes {version} is not set up: run `python -m tests.support.hermes`")
        return oracle

    return get


@pytest.fixture
def hermes(hermes_version):
    return hermes_version(VERSIONS[0])
