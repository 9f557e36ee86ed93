"""Who works on a task: claim it, keep the claim alive, take it back."""

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import optional
from hermes_tui.model.task import Seen
from hermes_tui.model.transitions import listed
from hermes_tui.store import processes
from hermes_tui.store.kanban import edits, reads, stopping, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Change, Moved, changing, require_unchanged

DEFAULT_TTL = 15 * 60


def claim_ttl(board: Board, ttl: int | None = None) -> int:
    """Seconds that a claim lasts. Like Hermes, it passes over a variable that is no such number."""
    if ttl is not None:
        return max(1, ttl)
    chosen = board.home.env.get("HERMES_KANBAN_CLAIM_TTL_SECONDS", "").strip()
    return (int(chosen) if chosen.isdecimal() and len(chosen) < 12 else 0) or DEFAULT_TTL


def claim(
    board: Board,
    task_id: str,
    *,
    ttl: int | None = None,
    claimer: str | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Start a run on a task in ready or review; `task.current_run_id` of the result names it.

    A task with an open parent is refused, and also put back in todo so that nobody tries again.
    """
    with changing(board, task_id, "claim", seen) as change:
        situation = change.situation
        waits = (
            situation.open_parents if situation.features.newer or not situation.in_review else ()
        )
        if waits:
            change.set(status="todo")
            change.event("claim_rejected", {"reason": "parents_not_done"})
            if situation.in_review:
                payload = {"reason": "parent_not_done", "source_status": "review"}
                change.event("dependency_wait", payload)
        else:
            _open_run(change, claimer or processes.claimer(), claim_ttl(board, ttl))
    if waits:
        raise Refused(f"{task_id} waits on {listed(waits)}, so it is back in todo.")
    return change.moved


def _open_run(change: Change, lock: str, ttl: int) -> None:
    board, task = change.board, change.task
    now = board.now()
    writes.close_run(board, task, "reclaimed", summary="The run was still open at a new claim.")
    held = {"status": "running", "claim_lock": lock, "claim_expires": now + ttl}
    run = {
        "task_id": task.id,
        "profile": task.assignee,
        "step_key": task.current_step_key,
        "max_runtime_seconds": task.max_runtime_seconds,
        "started_at": now,
    }
    run_id = writes.insert(board, "task_runs", run | held)
    started = now if task.started_at is None else task.started_at
    change.set(**{**writes.RELEASED, **held}, current_run_id=run_id, started_at=started)
    payload = {"lock": lock, "expires": now + ttl, "run_id": run_id}
    if task.status == "review":
        payload["source_status"] = "review"
    change.event("claimed", payload, run_id)


def heartbeat(
    board: Board,
    task_id: str,
    note: str | None = None,
    *,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Record that the worker is alive, and renew its claim."""
    with changing(board, task_id, "heartbeat", seen, run_id) as change:
        task, now = change.task, board.now()
        expires = max(task.claim_expires or 0, now + claim_ttl(board))
        values = {"last_heartbeat_at": now, "claim_expires": expires}
        change.set(**values)
        if task.current_run_id:
            writes.update(board, "task_runs", task.current_run_id, values)
        change.event("heartbeat", {"note": note} if optional(note) else None, task.current_run_id)
    return change.moved


def reclaim(
    board: Board, task_id: str, reason: str | None = None, *, seen: Seen | None = None
) -> Moved:
    """Stop the worker and queue the task again. A task that is not running only loses its claim."""
    reason = optional(reason)
    with changing(board, task_id, "reclaim", seen) as change:
        task = change.task
        phase = "review" if change.situation.in_review else "ready"
        status = phase if task.status == "running" else task.status
        change.land(status, **({} if status == "blocked" else writes.NO_FAILURES))
        error = f"manual_reclaim: {reason}" if reason else f"manual_reclaim lock={task.claim_lock}"
        so_far = stopping.untouched(task)._asdict()
        run = writes.close_run(board, task, "reclaimed", error=error, metadata=so_far)
        payload = {"manual": True, "reason": reason, "prev_lock": task.claim_lock, **so_far}
        event_id = change.event("reclaimed", payload | {"retry_status": phase}, run)

        def record(ending: stopping.Termination) -> None:
            outcome = ending._asdict()
            writes.amend_event(board, event_id, outcome)
            if run:
                writes.update(board, "task_runs", run, {"metadata": writes.as_json(outcome)})

        change.on_stopped = record
    return change.moved


def reassign(
    board: Board,
    task_id: str,
    profile: str | None,
    reason: str | None = None,
    *,
    seen: Seen | None = None,
) -> Moved:
    """Reclaim the task if it runs, and assign it, before the old profile can start it again."""
    with board.writing():
        require_unchanged(board, task_id, seen)
        if reads.task(board, task_id, brief=True).status != "running":
            return edits.assign(board, task_id, profile)
        reclaimed = reclaim(board, task_id, reason or "reassign")
        assigned = edits.assign(board, task_id, profile)
    return reclaimed._replace(task=assigned.task)
