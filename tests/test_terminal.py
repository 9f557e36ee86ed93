"""The pseudo-terminal driver, on which the terminal tests and the benchmarks rest."""

import signal
import sys

import pytest

from tests.benchmarks import empty_app
from tests.support.terminal import NotShown, Terminal


def test_keys_reach_an_app_and_a_clean_exit_restores_the_terminal():
    with Terminal([sys.executable, empty_app.__file__]) as terminal:
        terminal.wait_for("empty app")
        sent = terminal.press("j", "down")
        assert terminal.wait_for("empty app 2") > sent
        assert {"alternate screen", "line settings"} <= set(terminal.left_changed())
        terminal.press("ctrl+q")
        assert terminal.wait_for_exit() == 0
        assert terminal.left_changed() == []


def test_a_killed_app_is_seen_to_leave_the_terminal_changed():
    with Terminal([sys.executable, empty_app.__file__]) as terminal:
        terminal.wait_for("empty app")
        terminal.signal(signal.SIGKILL)
        assert terminal.wait_for_exit() == -signal.SIGKILL
        assert {"alternate screen", "hidden cursor"} <= set(terminal.left_changed())
        with pytest.raises(NotShown, match="the program ended"):
            terminal.wait_for("never")


def test_size_paste_and_hang_up_reach_the_program():
    script = "stty size; read line; echo got $line; stty size; exec sleep 600"
    with Terminal(["sh", "-c", script], size=(80, 24)) as terminal:
        terminal.wait_for("24 80")
        terminal.resize(45, 30)
        terminal.paste("this\n")
        terminal.wait_for("got this\n30 45")
        with pytest.raises(NotShown, match="timed out"):
            terminal.wait_for("never", timeout=0.05)
        terminal.hang_up()
        assert terminal.wait_for_exit() == -signal.SIGHUP
