"""The installed command, run outside the checkout in a real pseudo-terminal."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hermes_tui.store.drafts import read_drafts
from hermes_tui.store.kanban import reads
from tests.support.boards import add, dump
from tests.support.screen import said
from tests.support.terminal import Terminal

INSTALLED = Path(sys.executable).with_name("hermes-tui")


@pytest.fixture
def task(board):
    return add(board, "Migrate 数据库 billing", "blocked", reason="Sunday or Monday?")


def opened(size=(120, 36), **env):
    terminal = Terminal([INSTALLED], size, {**os.environ, **env}, cwd=Path.home())
    terminal.wait_for("Sunday or Monday?")
    return terminal


def test_answering_in_one_burst_and_quitting_leaves_the_terminal_as_it_was(board, task):
    with opened() as terminal:
        add(board, "Arrived later")
        terminal.wait_for("Arrived later")
        terminal.send("uSunday\nat noon\r")
        terminal.wait_for("Unblocked")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert not terminal.left_changed()
    assert reads.comments(board, task)[-1].body == "UNBLOCK: Sunday\nat noon"


@pytest.mark.parametrize("how", ["ctrl+c", "terminate", "hang up"])
def test_a_sudden_end_keeps_what_was_typed(home, task, how):
    with opened() as terminal:
        terminal.send("uHalf a thought")
        terminal.wait_for("Half a thought")
        if how == "hang up":
            terminal.hang_up()
        elif how == "terminate":
            terminal.signal(signal.SIGTERM)
        else:
            terminal.send("\x03")
        terminal.wait_for_exit()
        assert how == "hang up" or not terminal.left_changed()
    assert read_drafts(home)[f"unblock/default/{task}"]["answer"] == "Half a thought"


@pytest.mark.parametrize("signalled", [True, False])
def test_a_terminal_that_closes_during_a_paint_leaves_no_process(home, task, signalled):
    shell = f'trap "" HUP; "{INSTALLED}"; exit $?'  # which outlives the terminal and tells nobody
    command = [INSTALLED] if signalled else ["sh", "-c", shell]
    with Terminal(command, (200, 50), os.environ) as terminal:
        terminal.wait_for("Sunday or Monday?")
        terminal.send("uHalf")
        terminal.wait_for("Half")
        terminal.send("x" * 300)
        terminal.hang_up()
        terminal.wait_for_exit()
    assert read_drafts(home)[f"unblock/default/{task}"]["answer"].startswith("Half")


def place(terminal, words):
    terminal.wait_for(words)
    rows = enumerate(terminal.text.split("\n"), 1)
    return next((row.index(words) + 1, y) for y, row in rows if words in row)


def mouse(terminal, *steps):
    """Each step is an SGR report, such as `0M` for the button going down, and its place."""
    terminal.send("".join(f"\x1b[<{code[:-1]};{x};{y}{code[-1]}" for code, (x, y) in steps))


def click(terminal, words):
    at = place(terminal, words)
    mouse(terminal, ("0M", at), ("0m", at))


def test_the_mouse_clicks_scrolls_and_drags_in_dialogs_too(board, task):
    chores = [add(board, f"Chore {n:02}", priority=-n) for n in range(20)]
    with opened((160, 36)) as terminal:
        terminal.wait_for("No gateway")
        mouse(terminal, *[("65M", place(terminal, "Chore 01"))] * 30)
        click(terminal, "Chore 19")
        terminal.wait_for(f"{chores[19]}  Chore 19")
        click(terminal, "Events")
        terminal.wait_for("created  ")
        onto = place(terminal, "Scheduled")
        mouse(terminal, ("0M", place(terminal, "Chore 18")), ("32M", onto))
        mouse(terminal, ("0m", onto))
        terminal.wait_for(f"Schedule {chores[18]}")
        terminal.send("Later\r")
        terminal.wait_for("now scheduled")
        terminal.send("m")
        click(terminal, "Archived  ")
        terminal.wait_for("now archived")
        terminal.send("?")
        mouse(terminal, *[("65M", place(terminal, "Store an answer"))] * 40)
        terminal.wait_for("Discard the draft")
        terminal.send("q")
        terminal.wait_until_gone("Discard the draft")
        click(terminal, "2 Inbox")
        terminal.wait_for("Waiting on you 1")
    assert reads.task(board, chores[18]).status == "archived"


def test_a_click_in_the_grouped_list_moves_no_task(board, task):
    for n in range(9):
        add(board, f"Chore {n}")
        add(board, f"Asks {n}", "blocked", priority=-1)
    before = dump(board)
    with opened((45, 36)) as terminal:
        terminal.wait_for("No gateway")
        terminal.send("h")
        click(terminal, "Migrate")
        terminal.wait_for(f"{task}  Migrate")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert dump(board) == before


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_keeps_the_answer_until_there_is_room(board, task):
    with opened() as terminal:
        terminal.send("uSunday")
        terminal.wait_for("Keep draft")
        room = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(terminal.process.pid, resource.RLIMIT_FSIZE, (1, room[1]))
        terminal.send("\r")
        terminal.wait_for("kept.")
        assert reads.task(board, task).status == "blocked"
        resource.prlimit(terminal.process.pid, resource.RLIMIT_FSIZE, room)
        terminal.send("\r")
        terminal.wait_for("Unblocked")
    assert said(board, task).count("UNBLOCK: Sunday") == 1


def test_text_that_cannot_be_saved_is_printed(home, task):
    home.state_dir.write_text("a file where the folder should be")
    with opened() as terminal:
        terminal.send("uHalf a thought")
        terminal.wait_for("Half a thought")
        terminal.send("\x03")
        terminal.wait_for("Your unsent text follows")
        terminal.wait_for("Half a thought")
        assert terminal.wait_for_exit() == 2


def test_the_editor_and_an_editor_that_fails(board, task, tmp_path):
    editor = tmp_path / "my editor"
    editor.write_text('#!/bin/sh\ngrep -q twice "$1" && exit 1\nprintf " twice\\n" >> "$1"\n')
    editor.chmod(0o755)
    with opened(VISUAL=f"'{editor}'") as terminal:
        terminal.send("uThink\x0f")
        terminal.wait_for("Think twice")
        terminal.send("\x0f")
        terminal.wait_for("your text is as it was")
        terminal.send("\r")
        terminal.wait_for("Unblocked")
    assert reads.comments(board, task)[-1].body == "UNBLOCK: Think twice"


def test_shrinking_to_nothing_and_suspending(board, task):
    with opened() as terminal:
        terminal.resize(20, 5)
        terminal.wait_for(lambda text: "Blocked 1" in text and "Running" not in text)
        terminal.resize(120, 36)
        terminal.wait_for("Running")
        terminal.send("\x1a")
        os.waitid(os.P_PID, terminal.process.pid, os.WSTOPPED)
        terminal.catch_up(0.1)
        assert not terminal.left_changed()
        add(board, "While away")
        terminal.signal(signal.SIGCONT)
        terminal.wait_for("While away")


def test_no_color_sends_no_colour(task):
    with opened(NO_COLOR="1") as terminal:
        terminal.send("u")
        terminal.wait_for("Keep draft")
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
    assert {cell.fg for cell in cells} | {cell.bg for cell in cells} == {"default"}


def test_a_crash_report_shows_no_variables(task):
    code = """if True:
        from hermes_tui.cli.main import main
        from hermes_tui.ui.app import HermesApp
        def crash(app):
            token = "sec" + "ret-token"
            raise ValueError("on purpose")
        HermesApp.do_theme = crash
        raise SystemExit(main([]))
    """
    with Terminal([sys.executable, "-c", code], (120, 300), os.environ) as terminal:
        terminal.wait_for("Sunday or Monday?")
        terminal.press("T")
        terminal.wait_for("ValueError: on purpose")
        assert terminal.wait_for_exit() == 1
        assert "secret-token" not in terminal.text
        assert not terminal.left_changed()


def test_without_a_terminal_it_says_so(command):
    result = command(stdin=subprocess.DEVNULL)
    assert (result.status, "needs a terminal" in result.err) == (2, True)
