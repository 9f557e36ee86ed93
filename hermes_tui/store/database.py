"""SQLite connections that are safe to open and close beside a running Hermes.

Hermes 0.16 and 0.19 drop their POSIX lock on the database after each commit. A read-write
connection that closes then believes that it is the last one, and deletes the write-ahead log with
Hermes's later commits still to come. A read-only connection never does that, and while one is
open in this process no other can. So a writer always has a read-only guard that closes after it.
"""

import os
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from hermes_tui.model.errors import Broken, Busy, Failure, Missing, Refused
from hermes_tui.store import files
from hermes_tui.store.checkpoints import Gate
from hermes_tui.store.records import decode

Parameters = Sequence[Any] | Mapping[str, Any]
_TURN = 0.25
"""Seconds that SQLite waits for a lock at a time. It hears no Ctrl+C meanwhile."""
_LONG_WAIT = 2.0
_WRITER_SETTINGS = (
    "synchronous=FULL", "secure_delete=ON", "cell_size_check=ON",
)  # fmt: skip
_WAYS_OUT = {
    **dict.fromkeys(
        (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR), "check that the disk has room, and try again"
    ),
    **dict.fromkeys(
        (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
        "check the permissions of the file and its folder",
    ),
}
_TOUCH = "PRAGMA schema_version"
"""After one read, a connection holds a shared lock on a WAL database."""


class Database:
    """One SQLite file. SQLite's errors leave it as a `Failure` that names the path.

    Any thread may use it, one at a time. It never changes the journal mode. A `frugal` one is for
    keeping many open: between reads it holds no pages and no statements, half a megabyte in all.
    """

    def __init__(
        self,
        path: Path,
        *,
        write: bool = False,
        create: bool = False,
        wait: float = 30.0,
        frugal: bool = False,
    ) -> None:
        self.path = path
        self.writable = write or create
        self._after_commit: list[Callable[[], object]] = []
        self._on_rollback: list[Callable[[], object]] = []
        self._wait, self._frugal = wait, frugal
        self.on_long_wait: Callable[[], object] | None = None
        """Called once, when another program has held a lock for a noticeable time."""
        new = not os.path.exists(path)
        if new and not create:
            raise Missing(f"There is no database at {path}.")
        connections: list[sqlite3.Connection] = []
        self._gate, self._has_log = Gate.join(path), False
        # The finalizer keeps the order of closing at garbage collection and at exit too.
        self._close = weakref.finalize(self, _close_in_order, connections, self._gate)
        try:
            if self.writable:
                connections.append(_connect(path, "mode=rwc" if create else "mode=rw", wait))
            if new:
                files.adopt(path)  # SQLite gives its side files the same owner
            connections.append(_connect(path, _reading_mode(path), wait, frugal))
            self._connection = connections[0]
            if self.writable:
                self._run(connections[-1], _TOUCH).fetchall()
                for setting in _WRITER_SETTINGS:
                    self._run(self._connection, f"PRAGMA {setting}").fetchall()
        except sqlite3.Error as error:
            self._close()
            raise self._failure(error) from None

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Every row, so that no statement stays open to hold back a checkpoint."""
        try:
            if self.in_transaction:
                return self._fetch(sql, parameters)
            with self._sheltered():
                return self._fetch(sql, parameters)
        except (sqlite3.Error, UnicodeError, OverflowError) as error:
            raise self._failure(error) from None

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        """Run a statement for its `rowcount` or `lastrowid`."""
        try:
            return self._run(self._connection, sql, parameters)
        except (sqlite3.Error, UnicodeError, OverflowError) as error:
            raise self._failure(error) from None

    def data_version(self) -> int:
        """Moves whenever another connection commits."""
        return int(self.value("PRAGMA data_version"))

    def interrupt(self) -> None:
        """Stop the running statement. This alone may be called from a second thread."""
        with suppress(sqlite3.ProgrammingError):
            self._connection.interrupt()

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Reads inside see one moment of the database."""
        if self.in_transaction:
            yield
            return
        with self._sheltered():
            self.execute("BEGIN")
            try:
                self._begun()
                yield
                self.execute("COMMIT")
            finally:
                if self.in_transaction:
                    self._connection.rollback()
        if self._frugal:
            self.execute("PRAGMA shrink_memory")
        self._committed()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, under the write lock. An inner one joins the outer one, and if
        it fails only its own writes are undone."""
        if not self.writable:
            raise Refused(f"Nothing was written: {self.path} is open for reading only.")
        inner = self._connection.in_transaction
        promised, undoable = (len(self._after_commit), len(self._on_rollback)) if inner else (0, 0)
        try:
            self.execute("SAVEPOINT part" if inner else "BEGIN IMMEDIATE")
            if not inner:
                self._begun()
            yield
            self.execute("RELEASE part" if inner else "COMMIT")
        except BaseException:
            if inner and self.in_transaction:  # some errors end the whole transaction
                self.execute("ROLLBACK TO part")
                self.execute("RELEASE part")
            else:
                self._connection.rollback()
            del self._after_commit[promised:]
            while len(self._on_rollback) > undoable:
                self._on_rollback.pop()()
            raise
        if not inner:
            self._committed()

    def after_commit(self, work: Callable[[], object]) -> None:
        """Do `work` once the open transaction has committed, and never if it fails."""
        self._after_commit.append(work)

    def on_rollback(self, work: Callable[[], object]) -> None:
        """Do `work` if the writes made so far are undone."""
        self._on_rollback.append(work)

    def _sheltered(self) -> AbstractContextManager[None]:
        """Keeps checkpoints from a read, once this connection has the log open."""
        if not self._has_log:
            try:
                if self._fetch("PRAGMA journal_mode", ()) != [("wal",)]:
                    return nullcontext()
                self._fetch(_TOUCH, ())
            except (sqlite3.Error, UnicodeError) as error:
                raise self._failure(error) from None
            self._has_log = True
        return self._gate.shut()

    def _fetch(self, sql: str, parameters: Parameters) -> list[Any]:
        connection = self._connection
        try:
            return self._run(connection, sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if hasattr(error, "sqlite_errorcode") or connection.text_factory is decode:
                raise
        # Not SQLite's error but Python's: some text is not UTF-8. Marking it slows every read.
        connection.text_factory = decode
        return self._fetch(sql, parameters)

    def _run(
        self, connection: sqlite3.Connection, sql: str, parameters: Parameters = ()
    ) -> sqlite3.Cursor:
        began = time.monotonic()
        while True:
            try:
                return connection.execute(sql, parameters)
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - began
                # SQLite refuses at once where waiting would be a deadlock.
                if _code(error) != sqlite3.SQLITE_BUSY or not _TURN / 2 < waited < self._wait:
                    raise
                if waited > _LONG_WAIT and (tell := self.on_long_wait):
                    self.on_long_wait = None
                    tell()

    def _begun(self) -> None:
        """Runs first in each outermost transaction."""
        self._after_commit, self._on_rollback = [], []

    def _committed(self) -> None:
        pending, self._after_commit, self._on_rollback = self._after_commit, [], []
        for work in pending:
            work()

    def _failure(self, error: Exception) -> Failure:
        if isinstance(error, UnicodeEncodeError):
            return Refused("That text is not valid Unicode; give it as UTF-8.")
        if isinstance(error, OverflowError):
            return Refused("That number is too large to store.")
        code = _code(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return Busy(f"Another program holds the lock on {self.path}; try again.")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Broken(f"{self.path} is damaged ({error}); restore it from a backup.")
        way_out = f"; {_WAYS_OUT[code]}" if code in _WAYS_OUT else ""
        return Broken(f"Cannot use {self.path}: {error}{way_out}.")


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _connect(path: Path, mode: str, wait: float, frugal: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{mode}",
        uri=True,
        timeout=min(wait, _TURN),
        isolation_level=None,
        check_same_thread=False,
        cached_statements=0 if frugal else 128,
    )


def _reading_mode(path: Path) -> str:
    """Reading a WAL database needs its side files, which a read-only folder cannot be given."""
    real = path.resolve()
    sealed = not os.access(real.parent, os.W_OK) and not os.path.exists(f"{real}-wal")
    return "mode=ro&immutable=1" if sealed else "mode=ro"


def _close_in_order(connections: list[sqlite3.Connection], gate: Gate) -> None:
    if len(connections) == 2:
        writer, guard = connections
        with suppress(sqlite3.Error):
            guard.execute(_TOUCH).fetchall()  # it may have become a WAL database meanwhile
        with suppress(sqlite3.Error):
            if writer.total_changes:
                _empty_log(writer)
    for connection in connections:
        connection.close()
    gate.leave()


def _empty_log(writer: sqlite3.Connection) -> None:
    """The guard leaves the log behind, so empty it if that holds nobody up: a backup or restore
    of the main file alone is then whole."""
    writer.executescript("PRAGMA busy_timeout=0")  # it also ends a transaction left open
    for _ in range(10):
        [(busy, frames, _copied)] = writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        if not (busy and frames < 0):  # else it could not begin, as when a read has shut the gate
            return
        time.sleep(0.005)
