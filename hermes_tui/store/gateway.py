"""Hermes's gateways, seen from outside: which are alive, which dispatches, and the global pause.

Nothing here takes a lock of Hermes's, even for a moment: a starting gateway tries each once, and
one that loses never dispatches.
"""

import os
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hermes_tui.model.errors import Broken
from hermes_tui.model.task import json_object
from hermes_tui.store import files, processes
from hermes_tui.store.home import DEFAULT, Home

# Reading /proc/locks stalls for milliseconds, and every other program's locking with it.
_LOCK_TABLE_SECONDS = 30


class Gateway(NamedTuple):
    pid: int
    profile: str
    """The profile that it was started in."""
    version: str | None = None
    """Newer Hermes names its running code; 0.19 and before do not."""
    serves: tuple[str, ...] = ()
    """The further profiles that it works for."""


class Pause(NamedTuple):
    path: Path
    reason: str | None
    engaged_at: str | None


def live_gateway(home: Home, profile: str | None = None) -> Gateway | None:
    """The gateway that works for a profile: its own, or the root's if that serves it."""
    profile = profile or home.profile
    own = _own_gateway(home, profile)
    if own or profile == DEFAULT:
        return own
    shared = _own_gateway(home, DEFAULT)
    parked = os.path.exists(home.profile_dir(profile) / "gateway.parked")
    return shared if shared and profile in shared.serves and not parked else None


def live_gateways(home: Home, profiles: list[str] | None = None) -> list[Gateway]:
    """Every gateway process of this home, once. Pass `profiles` if they are listed already."""
    found = (_own_gateway(home, profile) for profile in profiles or home.profiles())
    return [gateway for gateway in found if gateway]


def dispatcher_lock(home: Home) -> Path:
    """Held by the dispatching gateway for its whole life, from Hermes 0.19 on."""
    return home.kanban_root / "kanban" / ".dispatcher.lock"


def lock_holder(home: Home, gateways: list[Gateway] | None = None) -> int | None:
    """The pid that holds `.dispatcher.lock`, found without taking it."""
    path = dispatcher_lock(home)
    try:
        status = path.stat()
    except OSError:
        return None
    gateways = live_gateways(home) if gateways is None else gateways
    for gateway in gateways:
        if processes.has_open(gateway.pid, path):  # a gateway that loses closes the file
            return gateway.pid
    # Only the kernel's table shows a gateway of another user, or one in a container. A gateway
    # that starts or stops rewrites its pid file, so the table is read again at once then.
    moment = (
        int(time.monotonic() / _LOCK_TABLE_SECONDS),
        files.fingerprint(home.root / "gateway.pid"),
    )
    pid = _in_lock_table(path, status.st_dev, status.st_ino, moment)
    return (
        pid if processes.alive(pid) and pid and processes.has_open(pid, path) is not False else None
    )


def pause(home: Home, profile: str | None = None) -> Pause | None:
    """Newer Hermes's `ESTOP`. The file counts whatever it holds."""
    for folder in dict.fromkeys((home.profile_dir(profile), home.root)):
        path = folder / "ESTOP"
        if os.path.lexists(path):
            record = _record(path)
            return Pause(path, _text(record.get("reason")), _text(record.get("engaged_at")))
    return None


def _own_gateway(home: Home, profile: str) -> Gateway | None:
    folder = home.profile_dir(profile)
    for name in ("gateway.pid", "gateway.lock"):
        record = _record(f"{folder}/{name}")
        pid, started = record.get("pid"), record.get("start_time")
        if isinstance(pid, int) and processes.worker_alive(pid, started):
            state = _record(f"{folder}/gateway_state.json")
            state = state if state.get("pid") == pid else {}
            serves = state.get("served_profiles")
            names = tuple(map(str, serves)) if isinstance(serves, list) else ()
            return Gateway(pid, profile, _text(state.get("code_version")), names)
    return None


def _record(path: Path | str) -> dict[str, Any]:
    """A small JSON file that Hermes may be rewriting. One that cannot be read proves nothing."""
    if not os.access(path, os.R_OK):
        return {}
    path = Path(path)
    return _parse(path, files.fingerprint(path))


@lru_cache(maxsize=512)
def _parse(path: Path, _fingerprint: object) -> dict[str, Any]:
    try:
        return json_object(files.read_text(path))
    except Broken:
        return {}


def _text(value: object) -> str | None:
    return str(value) if value else None


@lru_cache(maxsize=8)
def _in_lock_table(path: Path, device: int, inode: int, _moment: object) -> int | None:
    try:
        table = Path("/proc/locks").read_text()
    except OSError:
        return None
    place = f"{os.major(device):02x}:{os.minor(device):02x}:{inode}"
    for row in table.splitlines():
        match row.split():
            case [_, "FLOCK", _, "WRITE", pid, where, *_] if where.endswith(f":{inode}"):
                # Btrfs and overlays give stat() another device number than the table has.
                if where == place or processes.has_open(int(pid), path):
                    return int(pid)
    return None
