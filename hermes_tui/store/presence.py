"""Which of our own daemons are alive.

Each keeps a file under `<root>/hermes-tui/running/` locked for as long as it lives. The kernel
drops the lock however the process ends, so a file that was left behind never counts, and a daemon
in another container that shares the home does.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hermes_tui.model.errors import Broken
from hermes_tui.model.task import json_object
from hermes_tui.store import files, processes
from hermes_tui.store.home import Home

FORMAT = 1
Role = Literal["dispatcher", "cron-agent"]


class Presence(NamedTuple):
    role: Role
    pid: int
    host: str
    profile: str
    started_at: int
    details: dict[str, Any]


@contextmanager
def announce(home: Home, role: Role, **details: object) -> Iterator[None]:
    """Count as alive inside the block. `details` are JSON values; never put a token in them."""
    home.require_writable()
    for old in _files(home, role):
        with suppress(OSError):
            if _text_if_held(old) is None:
                old.unlink()
    record = {
        "version": FORMAT,
        "pid": os.getpid(),
        "host": processes.hostname(),
        "profile": home.profile,
        "started_at": int(time.time()),
        "details": details,
    }
    path = _folder(home) / f"{role}.{os.urandom(6).hex()}.json"
    draft = path.with_name(f".{path.name}")  # so that no reader finds it unlocked or half written
    with files.locked(draft):
        try:
            draft.write_text(json.dumps(record))
            draft.rename(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise Broken(f"Cannot write {path}: {error.strerror}.") from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def alive(home: Home, role: Role) -> list[Presence]:
    """The live daemons of one role, oldest first."""
    found = []
    for path in _files(home, role):
        try:
            text = _text_if_held(path)
        except OSError as error:
            raise Broken(f"Cannot read {path}: {error.strerror}.") from None
        if text is None:
            continue
        record = json_object(text)
        if record.get("version") != FORMAT or not record.keys() >= set(Presence._fields[1:]):
            raise Broken(f"{path} is not in format version {FORMAT}; upgrade hermes-tui.")
        found.append(Presence(role, *(record[name] for name in Presence._fields[1:])))
    return sorted(found, key=lambda presence: (presence.started_at, presence.pid))


def _folder(home: Home) -> Path:
    return home.state_dir / "running"


def _files(home: Home, role: Role) -> list[Path]:
    folder = _folder(home)
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Broken(f"Cannot read {folder}: {error.strerror}.") from None
    return [folder / name for name in sorted(names) if name.startswith(f"{role}.")]


def _text_if_held(path: Path) -> str | None:
    with suppress(FileNotFoundError), open(path, encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read(files.MIB)
    return None
