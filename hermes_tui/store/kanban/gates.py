"""A swarm's gate: what waits on a verifier that failed it goes on only at a person's word."""

from collections.abc import Collection

from hermes_tui.model.facts import gist
from hermes_tui.model.task import json_object
from hermes_tui.model.transitions import gate_failed
from hermes_tui.store.kanban import writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import among

# Each parent's last verdict, unless a person has moved the child since it was given.
_VERDICTS = """
    SELECT l.child_id, l.parent_id, CAST(r.metadata AS TEXT), CAST(r.summary AS TEXT)
    FROM json_each(?) j CROSS JOIN task_links l ON l.child_id = j.value
    CROSS JOIN task_runs r ON r.id = (
        SELECT max(+id) FROM task_runs WHERE task_id = l.parent_id AND outcome = 'completed')
    WHERE instr(r.metadata, '"gate"')
    AND (SELECT status FROM tasks WHERE id = l.parent_id) IN ('done', 'archived')
    AND (SELECT status FROM tasks WHERE id = l.child_id) IN ('todo', 'ready')
    AND NOT EXISTS (
        SELECT 1 FROM task_events WHERE task_id = l.child_id
        AND kind IN ('unblocked', 'promoted_manual', 'status', 'specified') AND +id > (
            SELECT ifnull(max(+id), 0) FROM task_events
            WHERE run_id = r.id AND kind IN ('completed', 'edited')))"""


def failed(board: Board, task_ids: Collection[str]) -> dict[str, str]:
    """Those of `task_ids` that wait behind a failed gate, each with the reason."""
    reasons: dict[str, str | None] = {}
    found = {}
    for child, gate, metadata, summary in board.rows(_VERDICTS, (among(task_ids),)):
        if gate not in reasons:
            closed = gate_failed(json_object(metadata)) and _is_verifier(board, gate)
            verdict = gist((summary or "").strip().partition("\n")[0]) or "no reason was given."
            reasons[gate] = f"The gate {gate} failed: {verdict}" if closed else None
        if reason := reasons[gate]:
            found[child] = reason
    return found


def hold(board: Board, task_ids: Collection[str]) -> list[str]:
    """Block those that `failed` names, with the event that makes Hermes's sweep pass them."""
    with board.writing():
        reasons = failed(board, task_ids)
        for task_id, reason in reasons.items():
            writes.update(board, "tasks", task_id, {"status": "blocked"})
            payload = {"reason": reason, "kind": "needs_input", "recurrences": 0}
            writes.append_event(board, task_id, "blocked", payload)
    return list(reasons)


def _is_verifier(board: Board, task_id: str) -> bool:
    from hermes_tui.store.kanban import swarms  # which itself completes a swarm's root

    return any(graph.verifier_id == task_id for graph in swarms.graphs(board, task_id))
