"""Facts about processes on this host: from /proc on Linux, from psutil elsewhere."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

UNVERIFIED = "unverified"
HAS_PROC = os.path.exists("/proc/self/stat")
_PID_LIMIT = 2**31


def start_time(pid: int | None) -> int | None:
    """When a live process started, in Hermes's units; None if it has ended or is hidden."""
    if pid is None or not 0 < pid < _PID_LIMIT:
        return None
    if HAS_PROC:
        fields = _stat(pid)
        return int(fields[19]) if fields and fields[0] not in (b"Z", b"X") else None
    import psutil

    try:
        process = psutil.Process(pid)
        ended = process.status() == psutil.STATUS_ZOMBIE
        return None if ended else round(process.create_time() * 100)
    except psutil.Error:
        return None


def alive(pid: int | None) -> bool:
    """Whether a process runs under this number. A zombie does not."""
    if pid is None or not 0 < pid < _PID_LIMIT:
        return False
    if start_time(pid) is not None:
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        # Another user's process may be hidden from us, and only this refusal shows it.
        return isinstance(error, PermissionError) and not (HAS_PROC and _stat(pid))
    return False


def fingerprint(pid: int) -> str:
    """What newer Hermes stores in `worker_started_at`, to tell a worker from a reused pid."""
    started = start_time(pid)
    return UNVERIFIED if started is None else f"{_boot()}|{started}"


def worker_alive(pid: int | None, recorded: str | int | None = None) -> bool:
    """Whether `pid` is alive and, where `worker_started_at` can tell, still the same process."""
    if pid is None or not alive(pid):
        return False
    if recorded in (None, "", UNVERIFIED):
        return True
    current = fingerprint(pid)
    # Rows from before the fingerprint hold the bare start time.
    return current == UNVERIFIED or str(recorded) in (current, current.rpartition("|")[2])


def hostname() -> str:
    return os.uname().nodename or "unknown"


def claimer() -> str:
    """The `claim_lock` of this process."""
    return f"{hostname()}:{os.getpid()}"


def is_local(claim_lock: str | None) -> bool:
    """Whether a claim was made on this host. Only then does its pid mean anything here."""
    return (claim_lock or "").startswith(f"{hostname()}:")


def has_open(pid: int, path: Path) -> bool | None:
    """Whether a process has a file open; None if we may not look."""
    real = os.path.realpath(path)
    if HAS_PROC:
        try:
            handles = os.listdir(f"/proc/{pid}/fd")
        except OSError:
            return None if alive(pid) else False
        for handle in handles:
            with suppress(OSError):  # closed since it was listed
                if os.readlink(f"/proc/{pid}/fd/{handle}") == real:
                    return True
        return False
    import psutil

    try:
        return any(file.path == real for file in psutil.Process(pid).open_files())
    except psutil.Error:
        return None if alive(pid) else False


def _stat(pid: int) -> list[bytes]:
    """The fields of /proc/<pid>/stat from the third on: the second may hold spaces."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read(4096).rpartition(b")")[2].split()
    except OSError:
        return []


@cache
def _boot() -> str:
    """Differs after a reboot and in another container, where start times begin anew."""
    if not HAS_PROC:
        return ""
    boot_id = ""
    with suppress(OSError):
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    first = start_time(1)
    return f"{boot_id}:{'' if first is None else first}" if boot_id or first is not None else ""
