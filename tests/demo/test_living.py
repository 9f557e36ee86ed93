"""The demo as a newcomer meets it, in a real terminal."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from hermes_tui.store import processes
from hermes_tui.store.cron.history import read_runs
from hermes_tui.store.cron.jobs import read_jobs
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import logs, reads
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.traces import Traces
from tests.support.terminal import Terminal

DEMO = [sys.executable, "-m", "hermes_tui", "demo"]


@pytest.fixture
def temp(tmp_path, monkeypatch):
    folder = tmp_path / "temp é"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def home_in(temp):
    (root,) = temp.iterdir()
    return Home(root, env={})


@contextmanager
def leaving_nothing(terminal, temp):
    """The block ends the app, while its services and some workers run."""
    with Board(home_in(temp)) as board:
        workers = wait_until(lambda: [t.pid for t in Traces(board).read().values() if t.alive])
    pids = workers + [child.pid for child in psutil.Process(terminal.process.pid).children(True)]
    yield
    wait_until(lambda: not any(map(processes.alive, pids)) and not any(temp.iterdir()))


def test_the_tour(temp, root, tmp_path, monkeypatch):
    """With variables that would mislead it, a broken real home, and a proxy that nobody calls."""
    real = tmp_path / ".hermes"
    real.mkdir()
    (real / "active_profile").write_text("gone")
    monkeypatch.delenv("HERMES_HOME")
    for name in ("HERMES_KANBAN_DB", "HERMES_KANBAN_HOME", "HERMES_KANBAN_TASK", "HERMES_BIN"):
        monkeypatch.setenv(name, str(real / "other"))
    proxy = socket.create_server(("127.0.0.1", 0))
    proxy.setblocking(False)
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    with proxy, Terminal(DEMO, (200, 50)) as terminal:
        terminal.wait_for("Needs your input for 2h: Take 20 minutes")
        for shown in ("scripted · dispatcher up", "no profile codr", "gave up", "heartbeat"):
            terminal.wait_for(shown)
        home = home_in(temp)
        terminal.press("u")
        terminal.wait_for("Your answer")
        terminal.send("Sunday {id} it is\r")
        with Board(home) as board:
            task_id = board.value("SELECT id FROM tasks WHERE title LIKE 'Migrate the billing%'")
            log = logs.log_path(board.paths, task_id)
            wait_until(lambda: "going by your answer: Sunday {id} it is" in log.read_text())
            assert "Scripted demo worker" in log.read_text()
            assert reads.comments(board, task_id)[-1].author == "you"

        terminal.press("3")
        terminal.wait_for("per_second: 21000")

        pulse = read_jobs(home, "default").jobs[0]
        wait_until(lambda: read_jobs(home, "default").get(pulse.id).completed > 3)
        fired = read_runs(home, "default", pulse.id)[-4]
        assert (fired.source, fired.status) == ("chronos", "completed")
        terminal.press("4")
        for drift in ("missing", "wrong time", "orphan"):
            terminal.wait_for(f"! {drift}")
        terminal.press("R")
        terminal.wait_for(lambda screen: not re.search("! (missing|wrong time|orphan)", screen))

        with leaving_nothing(terminal, temp):
            terminal.press("q")
            assert terminal.wait_for_exit() == 0
            assert not any(temp.iterdir())
        assert terminal.left_changed() == []
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert os.listdir(real) == ["active_profile"]


def kill_backstage_and_quit(terminal):
    (backstage,) = psutil.Process(terminal.process.pid).children()
    backstage.kill()
    terminal.press("q")


ENDINGS = {
    "ctrl+c": lambda terminal: terminal.press("ctrl+c"),
    "SIGTERM": lambda terminal: terminal.signal(signal.SIGTERM),
    "closed terminal": Terminal.hang_up,
    "kill -9": lambda terminal: terminal.signal(signal.SIGKILL),
    "backstage killed": kill_backstage_and_quit,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_is_left_behind(temp, ending):
    with Terminal(DEMO) as terminal:
        terminal.wait_for("dispatcher up")
        with leaving_nothing(terminal, temp):
            ENDINGS[ending](terminal)
            terminal.process.wait(40)


def test_nothing_is_left_when_it_is_killed_as_it_starts(temp):
    with Terminal(DEMO) as terminal:
        wait_until(lambda: any(temp.glob("hermes-demo-*")))
        with_it = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.signal(signal.SIGKILL)
        wait_until(lambda: not any(processes.alive(child.pid) for child in with_it))
    assert not any(temp.iterdir())


def test_it_says_why_it_cannot_run(temp, command):
    piped = command("demo", stdin=subprocess.DEVNULL)
    assert piped.status == 2 and "needs a terminal" in piped.err
    elsewhere = command("--home", temp, "demo")
    assert elsewhere.status == 2 and "leave out --home" in elsewhere.err
    assert not any(temp.iterdir())
