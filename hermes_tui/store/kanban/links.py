"""Dependencies between tasks. The child waits; `seen` and the result are the child's."""

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import FINISHED, Seen
from hermes_tui.store.kanban import reads, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Moved, changing

DESCENDANTS = """
    WITH RECURSIVE below(id) AS (
        SELECT child_id FROM task_links WHERE parent_id = ?
        UNION SELECT child_id FROM task_links JOIN below ON parent_id = below.id)"""


def link(board: Board, parent_id: str, child_id: str, *, seen: Seen | None = None) -> Moved:
    if parent_id == child_id:
        raise Refused(f"{child_id} cannot wait on itself.")
    with changing(board, child_id, "link", seen) as change:
        parent = reads.task(board, parent_id, brief=True)
        below = f"{DESCENDANTS} SELECT 1 FROM below WHERE id = ? LIMIT 1"
        if board.value(below, (child_id, parent_id)):
            raise Refused(f"{parent_id} already waits on {child_id}; that link would be a cycle.")
        add_link(board, parent_id, child_id)
        change.event("linked", {"parent": parent_id, "child": child_id})
        newer = change.situation.features.newer
        if change.task.status == "ready" and parent.status not in FINISHED:
            change.set(status="todo")
            change.notes.append(f"Waits on {parent_id}.")
            if newer:
                change.event("dependency_wait", {"reason": "parent_not_done", "parent": parent_id})
        if newer:
            inherit_subscriptions(board, parent_id, child_id)
    return change.moved


def unlink(board: Board, parent_id: str, child_id: str, *, seen: Seen | None = None) -> Moved:
    with changing(board, child_id, "unlink", seen) as change:
        remove_link(board, parent_id, child_id)
        change.go_on_if_free()
    return change.moved


def add_link(board: Board, parent_id: str, child_id: str) -> None:
    """Only the row: no check for a cycle, and no event."""
    sql = "INSERT OR IGNORE INTO task_links (parent_id, child_id) VALUES (?, ?)"
    board.execute(sql, (parent_id, child_id))


def remove_link(board: Board, parent_id: str, child_id: str) -> None:
    sql = "DELETE FROM task_links WHERE parent_id = ? AND child_id = ?"
    if not board.execute(sql, (parent_id, child_id)).rowcount:
        raise Refused(f"{child_id} does not wait on {parent_id}.")
    writes.append_event(board, child_id, "unlinked", {"parent": parent_id, "child": child_id})


def inherit_subscriptions(board: Board, parent_id: str, child_id: str) -> None:
    """Whoever follows the parent hears of the child, from now on."""
    own = {"task_id", "created_at", "last_event_id", "last_ping_event_id"}
    names = sorted(board.columns.get("kanban_notify_subs", frozenset()) - own)
    if not names:
        return
    copied = reads.column_list(names)
    board.execute(
        f"INSERT OR IGNORE INTO kanban_notify_subs (task_id, created_at, last_event_id, {copied}) "
        f"SELECT :child, :now, (SELECT max(id) FROM task_events WHERE task_id = :child), {copied} "
        "FROM kanban_notify_subs WHERE task_id = :parent",
        {"child": child_id, "parent": parent_id, "now": board.now()},
    )
