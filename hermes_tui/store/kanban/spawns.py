"""What a dispatcher writes when it starts a task, fails to, or passes it over."""

from contextlib import suppress

from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.errors import Refused
from hermes_tui.model.task import Run, Task
from hermes_tui.store.kanban import blocking, claims, past, reads, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.requeue import Ending, end_run, unchanged
from hermes_tui.store.kanban.situation import open_parents
from hermes_tui.store.kanban.traces import Trace
from hermes_tui.store.kanban.workspaces import Workspace

_WAITS_AND_RELEASES = (
    "dependency_wait", "blocked", "block_loop_detected", "unblocked", "promoted_manual", "status",
    "specified", "unlinked",
)  # fmt: skip


def record_start(
    board: Board, task: Task, rules: Rules, workspace: Workspace, worker: Trace
) -> Task:
    """Claim the task for a process that is waiting to become its worker.

    The claim and the pid are one commit, so no run ever lacks its pid.
    """
    with unchanged(board, task):
        claimed = _claim(board, task, rules)
        process = {"worker_pid": worker.pid, "worker_started_at": worker.fingerprint}
        place = {
            "workspace_path": str(workspace.path),
            "branch_name": workspace.branch or task.branch_name,
        }
        # A heartbeat left by an earlier run would make this one look wedged.
        writes.update(board, "tasks", task.id, {**process, **place, "last_heartbeat_at": None})
        run_id = claimed.current_run_id or 0
        writes.update(board, "task_runs", run_id, process)
        payload = {"pid": worker.pid, "started_at": worker.fingerprint}
        writes.append_event(board, task.id, "spawned", payload, run_id)
        return reads.task(board, task.id, brief=True)


def record_failure(board: Board, task: Task, rules: Rules, error: str) -> str:
    """A run that could not begin, on a task that is claimed or not. Returns its new status."""
    with unchanged(board, task):
        if task.status != "running":
            task = _claim(board, task, rules)
        payload = {"error": error, "failures": task.consecutive_failures + 1}
        ending = Ending("spawn_failed", "spawn_failed", error, payload, "failure")
        return end_run(board, task, ending, rules)


def _claim(board: Board, task: Task, rules: Rules) -> Task:
    if not task.assignee:
        assignee = (rules.assignee_of(task) or "").lower()
        writes.update(board, "tasks", task.id, {"assignee": assignee})
        payload = {"assignee": assignee, "source": "kanban.default_assignee"}
        writes.append_event(board, task.id, "assigned", payload)
    claims.claim(board, task.id)
    return reads.task(board, task.id, brief=True)


def record_guard(board: Board, task: Task, reason: str) -> None:
    """Once for each hold, where Hermes writes it at every tick."""
    last = past.newest_event(board, [task.id], ("respawn_guarded", "claimed")).get(task.id)
    if not (last and last.data.get("reason") == reason):
        with unchanged(board, task):
            writes.append_event(board, task.id, "respawn_guarded", {"reason": reason})


def send_back(board: Board, task: Task) -> None:
    """Return a queued task that has an open parent to todo, as the attempt to claim it does."""
    with unchanged(board, task), suppress(Refused):
        if open_parents(board, task.id):
            claims.claim(board, task.id)


def waits_on_nothing(board: Board, task: Task, last_run: Run | None) -> bool:
    """Whether the last worker stopped for a dependency, though no parent has finished since.

    Hermes 0.19 queues such a task again at once, and each new worker stops the same way.
    """
    if last_run is None or last_run.outcome != "blocked":
        return False
    last = past.newest_event(board, [task.id], _WAITS_AND_RELEASES).get(task.id)
    if last is None or last.kind != "dependency_wait" or last.run_id != last_run.id:
        return False
    parents = [parent.id for parent in reads.parents(board, task.id)]
    ends = past.newest_event(board, parents, ("completed", "archived", "status"))
    return all(event.created_at < last_run.started_at for event in ends.values())


def hand_to_person(board: Board, task: Task, last_run: Run | None) -> None:
    """Block a task that `waits_on_nothing`, with its worker's reason."""
    with unchanged(board, task):
        reason = last_run.summary if last_run else None
        blocking.block(board, task.id, reason, kind="dependency", author=task.assignee)
