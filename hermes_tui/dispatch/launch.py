"""Starts a worker in two steps, so that its pid can be committed before its command runs."""

import marshal
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from hermes_tui.model.errors import Broken, Refused
from hermes_tui.store import files
from hermes_tui.store.config import read_config
from hermes_tui.store.kanban import logs, traces
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.traces import Trace, Traces

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_LOG_BYTES, _LOG_BACKUPS = 2 * files.MIB, 1


class Gate:
    """A process that waits to become a worker. It ends by itself unless it is opened."""

    def __init__(self, trace: Trace, orders: IO[bytes], answers: IO[bytes]) -> None:
        self.trace = trace
        self._orders = orders
        self._answers = answers

    def open(self, argv: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        """Returns once the command runs, and raises `Refused` if it cannot."""
        if "\0" in "".join((*argv, *env.values())):
            raise Refused("Its id, tenant, model, branch or a skill holds a NUL character.")
        words = [os.fsencode(word) for word in argv]
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        with suppress(BrokenPipeError), self._orders:  # its trace tells of one that was killed
            self._orders.write(marshal.dumps((words, variables, os.fsencode(folder))))
        if number := self._answers.read():
            raise Refused(f"Cannot run {argv[0]} in {folder}: {os.strerror(int(number))}.")


@contextmanager
def gate(board: Board, task_id: str) -> Iterator[Gate]:
    """Fork the worker of a task. It has its own session, and is no child of this process."""
    with ExitStack() as stack:
        log = stack.enter_context(_open_log(board, task_id))
        handle = stack.enter_context(Traces(board).create(task_id))
        keeper = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(handle)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[handle],
                cwd="/",
                start_new_session=True,
            )
        )
        assert keeper.stdin is not None and keeper.stdout is not None
        pid = keeper.stdout.readline()
        if not pid:
            raise Broken(f"Cannot fork a worker; see {logs.log_path(board.paths, task_id)}.")
        yield Gate(traces.identify(handle, int(pid)), keeper.stdin, keeper.stdout)


def _open_log(board: Board, task_id: str) -> IO[bytes]:
    path, config = logs.log_path(board.paths, task_id), read_config(board.home)
    most = max(0, config.number("kanban.worker_log_rotate_bytes") or 0) or _LOG_BYTES
    backups = config.number("kanban.worker_log_backup_count")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > most:
        _rotate(path, _LOG_BACKUPS if backups is None or backups < 0 else backups)
    return open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def _rotate(path: Path, backups: int) -> None:
    kept = [path]
    while len(kept) <= backups and kept[-1].exists():
        kept.append(Path(f"{path}.{len(kept)}"))
    kept[-1].unlink(missing_ok=True)
    for index in reversed(range(len(kept) - 1)):
        kept[index].rename(kept[index + 1])
