"""An open Kanban board: the handle that every read and write is given."""

import time
from collections.abc import Callable
from typing import Any

from hermes_tui.model.errors import Broken, Empty, Missing
from hermes_tui.model.task import Attachment, Comment, Event, Run, Task
from hermes_tui.store import records
from hermes_tui.store.database import Database, Parameters
from hermes_tui.store.home import BoardPaths, Home
from hermes_tui.store.records import Record

TABLES: dict[Any, str] = {
    Task: "tasks",
    Run: "task_runs",
    Event: "task_events",
    Comment: "task_comments",
    Attachment: "task_attachments",
}
_IN_EVERY_VERSION = ("tasks", "task_links", "task_comments", "task_events", "task_runs")


class Board(Database):
    """Opening creates and migrates nothing. Use it in a `with` block."""

    def __init__(
        self,
        home: Home,
        slug: str | None = None,
        *,
        write: bool = False,
        wait: float = 30.0,
        clock: Callable[[], float] = time.time,
        frugal: bool = False,
    ) -> None:
        if write:
            home.require_writable()
        self.home = home
        self.paths: BoardPaths = home.board(slug)
        self.clock = clock
        self.columns: dict[str, frozenset[str]] = {}
        """The columns of each table, as of the last transaction."""
        self._schema_version = -1
        self._select_lists: dict[tuple[Any, bool], str] = {}
        path = self.paths.db
        flag = "" if self.paths.slug == "default" else f" --board {self.paths.slug}"
        way_out = f"create one with `hermes-tui{flag} kanban init`"
        try:
            # SQLite deletes the log beside an empty file, even when it only reads.
            if path.stat().st_size == 0:
                raise Empty(f"{path} is an empty file, not yet a board; {way_out}.")
        except (FileNotFoundError, NotADirectoryError):
            raise Missing(f"There is no board at {path}; {way_out}.") from None
        except OSError as error:
            raise Broken(f"Cannot read {path}: {error.strerror}.") from None
        super().__init__(path, write=write, wait=wait, frugal=frugal)
        try:
            self._read_schema()
            if not self.columns:
                raise Empty(f"{path} is an empty database, not yet a board; {way_out}.")
            if absent := [name for name in _IN_EVERY_VERSION if name not in self.columns]:
                raise Broken(f"{path} is not a Hermes board: it has no table {absent[0]}.")
        except BaseException:
            self.close()
            raise

    def now(self) -> int:
        return int(self.clock())

    def select(
        self,
        kind: type[Record],
        clause: str = "",
        parameters: Parameters = (),
        *,
        brief: bool = False,
    ) -> list[Record]:
        """`SELECT … FROM <the record's table> AS t <clause>`; `brief` omits body and result."""
        table = TABLES[kind]
        if table not in self.columns:
            return []
        columns = self._select_lists.get((kind, brief))
        if columns is None:
            present = self.columns[table] - ({"body", "result"} if brief else set())
            columns = self._select_lists[kind, brief] = records.select_list(kind, present, "t")
        return records.build(
            kind, self.rows(f"SELECT {columns} FROM {table} AS t {clause}", parameters)
        )

    def _begun(self) -> None:
        super()._begun()
        self._read_schema()  # Hermes adds columns when it is upgraded

    def _read_schema(self) -> None:
        version = self.value("PRAGMA schema_version")
        if version == self._schema_version:
            return
        found: dict[str, set[str]] = {}
        for table, column in self.rows(
            "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c "
            "WHERE m.type = 'table'"
        ):
            found.setdefault(table, set()).add(column)
        self.columns = {table: frozenset(names) for table, names in found.items()}
        self._select_lists.clear()
        self._schema_version = version
