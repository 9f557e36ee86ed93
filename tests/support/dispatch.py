"""Scripted workers and real daemons for the dispatcher's tests."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from hermes_tui.model.errors import Failure
from hermes_tui.model.task import Task
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.traces import Traces
from hermes_tui.store.settings import save_settings
from tests.support.boards import add, new_board
from tests.support.chronos_rig import until
from tests.support.diagnosis import configure

COMPLETE = "hermes-tui kanban complete --summary Done."
SLEEP = "exec sleep 600"


class Rig:
    """A board whose workers are shell scripts. Each start is noted in one file."""

    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self.board = new_board(home)
        self.daemons = []

    def profile(self, name, script=SLEEP):
        note = 'echo "$HERMES_KANBAN_TASK" >> "$0"'
        words = ["sh", "-c", f"{note}\n{script}", str(self.folder / "starts")]
        save_settings(self.home, "workers", **{name: {"command": words}})
        return name

    def add(self, script=SLEEP, status=None, *, board=None, assignee="script", **fields):
        return add(
            board or self.board, "Work", status, assignee=self.profile(assignee, script), **fields
        )

    def starts(self):
        path = self.folder / "starts"
        return path.read_text().split() if path.exists() else []

    def task(self, task_id):
        return reads.task(self.board, task_id)

    def kinds(self, task_id):
        return [event.kind for event in reads.events(self.board, task_id)]

    def event(self, task_id, kind):
        return [event.data for event in reads.events(self.board, task_id) if event.kind == kind][-1]

    def outcomes(self, task_id):
        return [run.outcome for run in reads.runs(self.board, task_id)]

    def wait_for(self, task_id, status, board=None):
        until(lambda: reads.task(board or self.board, task_id).status == status)

    def wait_for_exit(self, task_id):
        until(lambda: Traces(self.board).read()[task_id].code is not None)

    def age(self, task_id, seconds):
        """Move the open run's start into the past."""
        with self.board.writing():
            sql = "UPDATE task_runs SET started_at = started_at - ? WHERE task_id = ?"
            self.board.execute(sql, (seconds, task_id))

    def running(self, board=None):
        return (board or self.board).select(Task, "WHERE t.status = 'running'")

    def daemon(self, *words, prelude=""):
        code = f"{prelude}\nimport sys, hermes_tui.cli.main as cli\nsys.exit(cli.main())"
        with (self.folder / "daemon.log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", code, "kanban", "daemon", *map(str, words)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.daemons.append(process)
        assert "serves" in process.stdout.readline(), self.log()
        return process

    def log(self):
        return (self.folder / "daemon.log").read_text()

    def close(self):
        """End the daemons, and the workers of this scratch home."""
        for process in self.daemons:
            with process:
                process.kill()
        for slug in self.home.board_slugs():
            with suppress(Failure), Board(self.home, slug) as board:
                for trace in Traces(board).read().values():
                    if trace.alive:
                        with suppress(ProcessLookupError):
                            os.killpg(trace.pid, signal.SIGKILL)
        self.board.close()


@pytest.fixture
def rig(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_BIN", "")
    monkeypatch.setenv("HERMES_KANBAN_CRASH_GRACE_SECONDS", "0")
    configure(home, max_in_progress=50)
    made = Rig(home, tmp_path)
    yield made
    made.close()
