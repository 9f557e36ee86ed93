"""SQLite connections that are safe to open and close beside a running Hermes.

Hermes 0.16 and 0.19 drop their POSIX lock on the database after each commit. A read-write
connection that closes then believes that it is the last one, and deletes the write-ahead log with
Hermes's later commits still to come. A read-only connection never does that, and while one is
open in this process no other can. So a writer always has a read-only guard that closes after it.
"""

import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from hermes_tui.model.errors import Broken, Busy, Failure, Missing, Refused
from hermes_tui.store.records import decode

Parameters = Sequence[Any] | Mapping[str, Any]


class Database:
    """One SQLite file. SQLite's errors leave it as a `Failure` that names the path.

    Any thread may use it, one at a time. It never changes the journal mode.
    """

    def __init__(
        self, path: Path, *, write: bool = False, create: bool = False, wait: float = 30.0
    ) -> None:
        self.path = path
        self.writable = write or create
        self._after_commit: list[Callable[[], object]] = []
        self._on_rollback: list[Callable[[], object]] = []
        if not create and not os.path.exists(path):
            raise Missing(f"There is no database at {path}.")
        connections: list[sqlite3.Connection] = []
        # The finalizer keeps the order of closing at garbage collection and at exit too.
        self._close = weakref.finalize(self, _close_in_order, connections)
        try:
            if self.writable:
                connections.append(_connect(path, "mode=rwc" if create else "mode=rw", wait))
            connections.append(_connect(path, _reading_mode(path), wait))
            self._connection = connections[0]
            if self.writable:
                _touch(connections[-1])
                self._connection.executescript(
                    "PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=100;"
                    "PRAGMA secure_delete=ON; PRAGMA cell_size_check=ON"
                )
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
            return self._connection.execute(sql, parameters).fetchall()
        except (sqlite3.Error, UnicodeError, OverflowError) as error:
            raise self._failure(error) from None

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        """Run a statement for its `rowcount` or `lastrowid`."""
        try:
            return self._connection.execute(sql, parameters)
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
        self.execute("BEGIN")
        try:
            self._begun()
            yield
            self.execute("COMMIT")
        finally:
            if self.in_transaction:
                self._connection.rollback()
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
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return Busy(f"Another program holds the lock on {self.path}; try again.")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Broken(f"{self.path} is damaged ({error}); restore it from a backup.")
        return Broken(f"Cannot use {self.path}: {error}.")


def _connect(path: Path, mode: str, wait: float) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{mode}",
        uri=True,
        timeout=wait,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.text_factory = decode
    return connection


def _reading_mode(path: Path) -> str:
    """Reading a WAL database needs its side files, which a read-only folder cannot be given."""
    real = path.resolve()
    sealed = not os.access(real.parent, os.W_OK) and not os.path.exists(f"{real}-wal")
    return "mode=ro&immutable=1" if sealed else "mode=ro"


def _touch(connection: sqlite3.Connection) -> None:
    """Read once: from then on the connection holds a shared lock on a WAL database."""
    connection.execute("PRAGMA schema_version").fetchall()


def _close_in_order(connections: list[sqlite3.Connection]) -> None:
    if len(connections) == 2:
        writer, guard = connections
        with suppress(sqlite3.Error):
            _touch(guard)  # the file may have become a WAL database since it was opened
        with suppress(sqlite3.Error):
            if writer.total_changes:
                # The guard leaves the log behind, so empty it if that holds nobody up: a
                # backup or restore of the main file alone is then whole.
                writer.executescript("PRAGMA busy_timeout=0; PRAGMA wal_checkpoint(TRUNCATE)")
    for connection in connections:
        connection.close()
