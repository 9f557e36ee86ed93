"""The programs that are timed side by side, and how each is set up on a generated home."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.dispatch_rules import QUEUE_ORDER
from hermes_tui.store.kanban.board import Board
from tests.support.hermes import ENVS, Hermes
from tests.support.terminal import Terminal

OURS, EMPTY = "hermes-tui", "empty app"
COMMAND = Path(sys.executable).with_name("hermes-tui")
PEERS = {"hermesd": "2026.9.26", "kanban-tui": "0.21.2"}
SIZE = (200, 50)
# kanban-tui cannot read a Hermes board, so the same tasks are copied into its own file.
COPY_TO_KANBAN_TUI = """
import sqlite3, sys
from kanban_tui.backends.sqlite import database
database.init_new_db()
database.create_new_board_db("Benchmark", icon="")
db = sqlite3.connect(database.DATABASE_FILE, uri=True)
db.execute("ATTACH ? AS hermes", (sys.argv[1] + "?mode=ro",))
db.execute('''
    INSERT INTO main.tasks (title, column, description, creation_date, metadata, position)
    SELECT title, place, body, datetime(created_at, 'unixepoch'), '{}',
           row_number() OVER (PARTITION BY place ORDER BY priority DESC, created_at) - 1
    FROM (SELECT *, CASE status WHEN 'running' THEN 2 WHEN 'done' THEN 3 WHEN 'archived' THEN 4
                    ELSE 1 END AS place FROM hermes.tasks)
''')
db.commit()
"""


class Program(NamedTuple):
    name: str
    command: list
    env: dict
    ready: object
    """What is on the screen once it shows the board's data."""
    keys: str = "jk"
    """Pressed in turn; each repaints something."""
    answers: tuple = ()
    """What each key shows, for a program that also repaints on a timer."""

    def start(self):
        return Terminal(self.command, SIZE, self.env, cwd=self.env["HOME"])


def environment(home):
    """Nothing of the caller's but PATH, so no program can find a real home or a token."""
    return Hermes(home.root).env


def in_column(home, status, limit):
    """(id, title) of the first cards of a column, in dispatch order."""
    with Board(home) as board:
        return board.rows(
            f"SELECT id, title FROM tasks t WHERE status = ? ORDER BY {QUEUE_ORDER} LIMIT ?",
            (status, limit),
        )


def ours(home):
    [(_, title)] = in_column(home, "blocked", 1)
    return Program(OURS, [COMMAND, "--home", home.root], environment(home), title)


def empty(home):
    script = Path(__file__).with_name("empty_app.py")
    return Program(EMPTY, [sys.executable, script], environment(home), "empty app")


def peer(name, home):
    command, env = _folder(name) / "bin" / name, environment(home)
    if name == "hermesd":
        counted = re.compile(r"Tasks: [1-9]\d* +Runs")
        panels = (_only("[1] Gateway", "[2] Sessions"), _only("[2] Sessions", "[1] Gateway"))
        return Program(name, [command, "--hermes-home", home.root], env, counted, "12", panels)
    python = command.with_name("python")
    subprocess.run(
        [python, "-c", COPY_TO_KANBAN_TUI, home.board().db.as_uri()], env=env, check=True
    )
    return Program(name, [command], env, re.compile(r"[a-z] \d{6}"))


def is_installed(name):
    return os.path.exists(_folder(name) / "bin" / name)


def install(name):
    if not is_installed(name):
        subprocess.run([sys.executable, "-m", "venv", _folder(name)], check=True)
        pip = [_folder(name) / "bin" / "pip", "install", "--quiet", f"{name}=={PEERS[name]}"]
        subprocess.run(pip, check=True)


def _only(shown, gone):
    return lambda text: shown in text and gone not in text


def _folder(name):
    return ENVS / f"{name}-{PEERS[name]}"
