"""One board's inbox, asked for again after every commit: only what changed is read."""

from hermes_tui.model.scene import Scene
from hermes_tui.store.kanban import blockers, inbox
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.inbox import Entry, numbers
from hermes_tui.store.kanban.reads import AMONG, among, last_event_id

_REREAD_SECONDS = 600
"""A few edits leave no event."""
_MOST_EVENTS = 5000
_REMEMBERED_GONE = 1000
_CHANGEABLE = ("running", "ready")
_PARKED = "SELECT group_concat(rowid) FROM tasks WHERE status IN ('blocked', 'review')"
_RESHAPING = ("created", "linked", "completed", "archived", "status", "descendant_invalidated")
"""Events that change how much the tasks above theirs hold up."""


class Follower:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        """In order. It is the same list for as long as nothing differs."""
        self._basis: object = None
        self._last_event = 0
        self._parked: str | None = None
        self._changeable: set[int] = set()
        """The rows whose entry can change with no commit, as when a worker dies."""
        self._gone: list[tuple[str, int, int]] = []

    def follow(self, board: Board, scene: Scene | None) -> list[Entry]:
        """Bring `entries` up to date, and return those that wait for something new."""
        with board.reading():
            last_event, parked = last_event_id(board), board.value(_PARKED)
            schema = board.value("PRAGMA schema_version")  # VACUUM may renumber the rows
            basis = board, scene, schema, board.now() // _REREAD_SECONDS
            dirty = None
            if basis == self._basis and 0 <= last_event - self._last_event <= _MOST_EVENTS:
                dirty = self._dirty(board, parked)
            fresh = inbox.entries(board, scene, dirty)
        self._basis, self._last_event, self._parked = basis, last_event, parked
        self._changeable = {entry.row for entry in fresh if entry.status in _CHANGEABLE}
        stale = self.entries if dirty is None else [e for e in self.entries if e.row in dirty]
        if fresh == stale:
            return []
        kept = [] if dirty is None else [e for e in self.entries if e.row not in dirty]
        self.entries = sorted(kept + fresh)
        return self._news(stale, fresh)

    def _news(self, stale: list[Entry], fresh: list[Entry]) -> list[Entry]:
        """One that leaves and comes back for the same thing, as a review can, is no news."""
        known = dict.fromkeys(self._gone) | {_question(entry): None for entry in stale}
        news = [entry for entry in fresh if _question(entry) not in known]
        for entry in fresh:
            known.pop(_question(entry), None)
        self._gone = list(known)[-_REMEMBERED_GONE:]
        return news

    def _dirty(self, board: Board, parked: str | None) -> set[int] | None:
        """The rows whose entry may differ now; None if any may."""
        events = board.rows(
            "SELECT task_id, kind FROM task_events WHERE id > ?", (self._last_event,)
        )
        moved: set[int] = set()
        if parked != self._parked:
            moved = set(numbers(parked)).symmetric_difference(numbers(self._parked))
        left = board.value(f"SELECT count(*) FROM tasks WHERE rowid {AMONG}", (among(moved),))
        if left < len(moved) or any(kind == "unlinked" for _, kind in events):
            return None  # a deleted task or link leaves no trail to those that it held up
        reshaped = {str(task_id) for task_id, kind in events if kind in _RESHAPING}
        touched = {str(task_id) for task_id, _ in events} | blockers.above(board, reshaped)
        rows = board.value(
            f"SELECT group_concat(rowid) FROM tasks WHERE id {AMONG} OR status = 'running'",
            (among(touched),),
        )
        return {*numbers(rows), *moved, *self._changeable}


def _question(entry: Entry) -> tuple[str, int, int]:
    """Not by row, which VACUUM changes. The time tells apart the events of a replaced board."""
    asked = 0 if entry.status in _CHANGEABLE else entry.since
    return entry.status, entry.episode or -entry.row, asked
