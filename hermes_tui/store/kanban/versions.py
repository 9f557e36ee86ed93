"""How the versions of Hermes differ. A board carries no version, so its columns decide."""

from collections.abc import Mapping
from typing import Any

from hermes_tui.model.errors import Refused
from hermes_tui.model.transitions import Features
from hermes_tui.store.kanban.board import Board

_AFTER_0_19 = ("provider_override", "reasoning_effort", "completion_contract", "worker_started_at")
_NEWER = Features("newer", newer=True, review_requests=True)
_0_19 = Features()
_0_16 = Features("0.16", loop_breaker=False)
_0_13 = _0_16._replace(version="0.13", scheduling=False, attachments=False, review_verdicts=False)
# No index leads to a kind of event, so it looks at the tasks in review and at recent events.
_REVIEW_SEEN = """
    SELECT 1 FROM tasks t CROSS JOIN task_events e ON e.task_id = t.id
    WHERE t.status = 'review' AND e.kind = 'review_requested'
    UNION ALL SELECT 1 FROM task_events
    WHERE id > (SELECT max(id) - 10000 FROM task_events) AND kind = 'review_requested' LIMIT 1"""

# Keys that an event's payload gained, by the column that arrived with them.
_LATER_KEYS = {
    "created": {"branch_name": "branch_name", "goal_mode": "goal_mode"},
    "blocked": {"kind": "block_kind", "recurrences": "block_recurrences"},
}
_NEWER_KEYS = {
    "assigned": ("from",),
    "blocked": ("source_status",),
    "block_loop_detected": ("source_status",),
    "dependency_wait": ("source_status",),
    "unblocked": ("resume_status",),
    "spawned": ("started_at",),
    **dict.fromkeys(
        ("reclaimed", "stale", "timed_out", "crashed", "spawn_failed", "rate_limited", "gave_up",
         "protocol_violation"),
        ("retry_status",),
    ),
}  # fmt: skip


def is_newer(board: Board) -> bool:
    return "worker_started_at" in board.columns["task_runs"]


def features(board: Board) -> Features:
    columns = board.columns["tasks"]
    if is_newer(board):
        return _NEWER
    if not columns.isdisjoint(_AFTER_0_19):
        # A release in between has the review flow only if it has been seen to use it.
        used = bool(board.value(_REVIEW_SEEN))
        return Features("0.19+", review_requests=used, review_verdicts=used)
    if "block_kind" in columns:
        return _0_19
    return _0_16 if "task_attachments" in board.columns else _0_13


def payload(board: Board, kind: str, full: Mapping[str, Any]) -> Mapping[str, Any]:
    """The newest form of an event's payload, cut down to what this board's Hermes writes."""
    if kind not in _LATER_KEYS and kind not in _NEWER_KEYS:
        return full
    columns = board.columns["tasks"]
    unknown = {key for key, column in _LATER_KEYS.get(kind, {}).items() if column not in columns}
    if not is_newer(board):
        unknown.update(_NEWER_KEYS.get(kind, ()))
    return {key: value for key, value in full.items() if key not in unknown}


def storable(board: Board, table: str, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Those of `values` that the table has a column for."""
    columns = board.columns[table]
    if columns.issuperset(values):
        return values
    return {name: value for name, value in values.items() if name in columns}


def require_columns(board: Board, values: Mapping[str, Any]) -> None:
    """Refuse a setting that this board could only drop."""
    for name, value in values.items():
        if value and name not in board.columns["tasks"]:
            raise Refused(
                f"This board is from Hermes {features(board).version}, which has no {name}; "
                "leave that out, or upgrade Hermes."
            )


def run_release(board: Board) -> dict[str, None]:
    """What a run forgets when it ends. Newer Hermes keeps the pid, to stop a lingering worker."""
    kept = is_newer(board)
    return dict.fromkeys(
        ("claim_expires",) if kept else ("claim_expires", "claim_lock", "worker_pid")
    )
