"""Reading, replacing and locking plain files. Never use these on a live SQLite file."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from hermes_tui.model.errors import Broken, Busy

MIB = 1024 * 1024


def read_text(path: Path, limit: int = 4 * MIB) -> str | None:
    """A UTF-8 file's text, or None if there is no such file."""
    try:
        if path.stat().st_size > limit:
            raise Broken(f"{path} is larger than the limit of {limit // MIB} MiB.")
        return path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError as error:
        raise Broken(f"{path} is not UTF-8 (at byte {error.start}); save it as UTF-8.") from None
    except OSError as error:
        raise Broken(f"Cannot read {path}: {error.strerror}.") from None


def require_format(path: Path, found: object, known: int) -> None:
    """Each file format of our own carries a version."""
    if str(found) != str(known):
        raise Broken(
            f"{path} has format version {found!r} and this hermes-tui reads version {known}; "
            "upgrade hermes-tui."
        )


def fingerprint(path: Path) -> tuple[int, int, int] | None:
    """Differs whenever the file was changed, replaced or removed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def adopt(path: Path) -> None:
    """Give something new its folder's owner. What root makes in a user's home stays theirs."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        with suppress(OSError):  # a network disk or a container may not allow it
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def make_folder(path: Path, mode: int = 0o777) -> None:
    """Make a folder, and those above it, unless it is there. `mode` is for the last one."""
    missing = list(takewhile(lambda folder: not os.path.lexists(folder), (path, *path.parents)))
    path.mkdir(mode, parents=True, exist_ok=True)
    for folder in reversed(missing):
        adopt(folder)


def replace(path: Path, data: bytes) -> None:
    """Write a file whole or not at all, keeping its mode, owner and symlink. New files are 0600."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        make_folder(target.parent, 0o700)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            adopt(draft)
            with suppress(FileNotFoundError):
                old = target.stat()
                with suppress(PermissionError):  # only root may give a file away
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise Broken(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def locked(path: Path, wait: float = 0.0) -> Iterator[None]:
    """Hold an exclusive `flock`, or raise `Busy` after `wait` seconds.

    The file is never deleted: two processes could then each lock a different one.
    """
    try:
        make_folder(path.parent, 0o700)
        new = not os.path.lexists(path)
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        if new:
            adopt(path)
    except OSError as error:
        raise Broken(f"Cannot open the lock {path}: {error.strerror}.") from None
    try:
        deadline = time.monotonic() + wait
        while True:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise Busy(f"Another program holds {path}; try again.") from None
                time.sleep(0.005)
        yield
    finally:
        os.close(handle)
