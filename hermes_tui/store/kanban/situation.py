"""Reads what the rules in `model.transitions` need to know about a task."""

from hermes_tui.model.task import Event, Task, json_object
from hermes_tui.model.transitions import Situation
from hermes_tui.store.kanban import reads, versions
from hermes_tui.store.kanban.board import Board

OPEN_PARENTS = (
    "SELECT p.id FROM task_links l CROSS JOIN tasks p ON p.id = l.parent_id "
    "WHERE l.child_id = {} AND p.status NOT IN ('done', 'archived')"
)
_OPEN_PARENTS_OF = OPEN_PARENTS.format("?")
_INTERRUPTIONS = (
    "blocked", "block_loop_detected", "dependency_wait", "gave_up", "unblocked",
    "changes_requested", "review_reopened", "status", "reclaimed", "stale", "timed_out",
    "crashed", "spawn_failed", "rate_limited",
)  # fmt: skip


def situation(board: Board, task: Task) -> Situation:
    return Situation(
        versions.features(board),
        open_parents(board, task.id),
        task.status == "review" or phase(board, task) == "review",
        resumes(board, task.id),
    )


def open_parents(board: Board, task_id: str) -> list[str]:
    return sorted(str(row[0]) for row in board.rows(_OPEN_PARENTS_OF, (task_id,)))


def phase(board: Board, task: Task) -> str:
    """The status that the open run was claimed from: review, or else ready."""
    if not task.current_run_id:
        return "ready"
    claimed = board.value(
        "SELECT payload FROM task_events WHERE run_id = ? AND kind = 'claimed' "
        "AND instr(payload, 'source_status') LIMIT 1",
        (task.current_run_id,),
    )
    source = json_object(claimed).get("source_status") if claimed else None
    return "review" if source == "review" else "ready"


def resumes(board: Board, task_id: str) -> str:
    """Where a waiting task goes on. Only newer Hermes records that a review was interrupted."""
    if not versions.is_newer(board):
        return "ready"
    event = newest_event(board, task_id, *_INTERRUPTIONS)
    data = event.data if event else {}
    origins = [data.get(key) for key in ("resume_status", "retry_status", "source_status")]
    return "review" if "review" in origins else "ready"


def newest_event(board: Board, task_id: str, *kinds: str) -> Event | None:
    # By id, as Hermes does; the plus keeps SQLite on the task's index and off the whole table.
    clause = f"WHERE t.task_id = ? AND t.kind {reads.AMONG} ORDER BY +t.id DESC LIMIT 1"
    found = board.select(Event, clause, (task_id, reads.among(kinds)))
    return found[0] if found else None
