"""Ends what the demo started, and deletes its home. Nothing in it is worth a gentle stop."""

import os
import shutil
import signal
import time
from contextlib import suppress

import psutil

from hermes_tui.model.errors import Failure
from hermes_tui.store import processes
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.traces import Traces

_ATTEMPTS, _PAUSE = 200, 0.01


def end_children() -> None:
    """The services, and the cron scripts that they run."""
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    for _ in range(_ATTEMPTS):  # psutil would wait for each zombie to be reaped
        if not any(processes.alive(child.pid) for child in children):
            return
        time.sleep(_PAUSE)


def remove_home(home: Home) -> None:
    """Call it once the dispatcher is gone. Workers are nobody's children, but leave traces."""
    for slug in home.board_slugs():
        with suppress(Failure), Board(home, slug) as board:
            traces = Traces(board)
            for task_id, trace in traces.read().items():
                if trace.alive:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(trace.pid, signal.SIGKILL)
                traces.final(task_id)
    for _ in range(_ATTEMPTS):  # a dying process may still be writing a file
        shutil.rmtree(home.root, ignore_errors=True)
        if not home.root.exists():
            return
        time.sleep(_PAUSE)
