"""Reads the past of many tasks at once, through Hermes's indexes."""

from collections.abc import Collection, Sequence

from hermes_tui.model import dispatch_rules
from hermes_tui.model.dispatch_rules import History
from hermes_tui.model.facts import Worker
from hermes_tui.model.task import Comment, Event, Run, Task
from hermes_tui.store import processes
from hermes_tui.store.kanban import gates
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import AMONG, among
from hermes_tui.store.kanban.situation import OPEN_PARENTS


def quoted(kinds: Collection[str]) -> str:
    """Names from our own code as an SQL list."""
    return "({})".format(", ".join(f"'{kind}'" for kind in kinds))


INERT = quoted(("heartbeat", "commented", "claim_extended", "respawn_guarded", "attached"))
"""The kinds of event that move no task in the queue."""


def last_change(board: Board) -> int | None:
    """The newest event that may have moved the queue, if it is among the last thousand."""
    event_id: int | None = board.value(
        "SELECT id FROM task_events WHERE id > (SELECT max(id) - 1000 FROM task_events) "
        f"AND kind NOT IN {INERT} ORDER BY id DESC LIMIT 1"
    )
    return event_id


def newest_event_ids(task_id: str, kinds: Collection[str], limit: str) -> str:
    """A subquery. `task_id` and `limit` are SQL."""
    return (
        f"SELECT id FROM task_events WHERE task_id = {task_id} AND kind IN {quoted(kinds)} "
        f"ORDER BY created_at DESC, id DESC LIMIT {limit}"
    )


def newest_events(
    board: Board, task_ids: Collection[str], kinds: Collection[str], each: int = 1
) -> list[Event]:
    """The newest `each` events of `kinds` on every task, oldest first."""
    if not task_ids:
        return []
    clause = (
        "WHERE t.id IN (SELECT e.id FROM json_each(?) j CROSS JOIN task_events e WHERE e.id IN ("
        f"{newest_event_ids('j.value', kinds, '?')})) ORDER BY t.id"
    )
    return board.select(Event, clause, (among(task_ids), each))


def newest_event(
    board: Board, task_ids: Collection[str], kinds: Collection[str]
) -> dict[str, Event]:
    return {event.task_id: event for event in newest_events(board, task_ids, kinds)}


def last_runs(board: Board, task_ids: Collection[str]) -> dict[str, Run]:
    """The run of each task that ended last."""
    if not task_ids:
        return {}
    clause = (
        "WHERE t.id IN (SELECT (SELECT id FROM task_runs WHERE task_id = j.value "
        "AND ended_at NOT NULL ORDER BY started_at DESC, id DESC LIMIT 1) FROM json_each(?) j)"
    )
    return {run.task_id: run for run in board.select(Run, clause, (among(task_ids),))}


def last_comments(board: Board, task_ids: Collection[str]) -> dict[str, Comment]:
    if not task_ids:
        return {}
    clause = (
        "WHERE t.id IN (SELECT (SELECT id FROM task_comments WHERE task_id = j.value "
        "ORDER BY created_at DESC, id DESC LIMIT 1) FROM json_each(?) j)"
    )
    return {each.task_id: each for each in board.select(Comment, clause, (among(task_ids),))}


def histories(board: Board, task_ids: Collection[str], now: int) -> dict[str, History]:
    """What the guards and the parent check need, for every one of `task_ids`."""
    if not task_ids:
        return {}
    wanted = among(task_ids)
    rows = board.rows(
        f"SELECT j.value, (SELECT count(*) FROM ({OPEN_PARENTS.format('j.value')})), "
        "(SELECT max(CAST(ended_at AS INTEGER)) FROM task_runs WHERE task_id = j.value "
        "AND outcome = 'completed' AND ended_at >= ?) FROM json_each(?) j",
        (now - dispatch_rules.SUCCESS_WINDOW, wanted),
    )
    comments = board.select(
        Comment,
        f"WHERE t.task_id {AMONG} AND t.created_at >= ? AND t.body LIKE '%/pull/%' "
        "ORDER BY t.created_at, t.id",
        (wanted, now - dispatch_rules.PULL_REQUEST_WINDOW),
    )
    links = {c.task_id: c for c in comments if dispatch_rules.PULL_REQUEST.search(c.body)}
    suspects = links.keys() | {task_id for task_id, _, completed in rows if completed is not None}
    requeues = newest_event(board, suspects, dispatch_rules.REQUEUE_EVENTS)
    handovers = {
        event.task_id: event
        for event in newest_events(board, links, dispatch_rules.HANDOVER_EVENTS, each=10)
        if event.kind != "assigned"
        or event.data.get("from") not in (None, event.data.get("assignee"))
    }
    runs, verdicts = last_runs(board, task_ids), gates.failed(board, task_ids)
    return {
        task_id: History(
            open_parents,
            runs.get(task_id),
            completed,
            links.get(task_id),
            requeues[task_id].created_at if task_id in requeues else None,
            handovers[task_id].created_at if task_id in handovers else None,
            verdicts.get(task_id),
        )
        for task_id, open_parents, completed in rows
    }


def parked(board: Board, task_ids: Collection[str], dialect: str) -> set[str]:
    """Those blocked tasks that an event keeps from Hermes's sweep."""
    marks = newest_event(board, task_ids, ("blocked", "unblocked"))
    found = {task_id for task_id, event in marks.items() if event.kind == "blocked"}
    if dialect == "newer":
        marks = newest_event(board, task_ids, ("gave_up", "unblocked"))
        found.update(task_id for task_id, event in marks.items() if event.data.get("sticky"))
    return found


def retries(board: Board, task_ids: Collection[str], now: int) -> dict[str, int]:
    """Runs of the last hour that ended with neither a result nor a question to a person."""
    if not task_ids:
        return {}
    return dict(
        board.rows(
            f"SELECT r.task_id, count(*) FROM task_runs r WHERE r.task_id {AMONG} "
            "AND r.started_at >= ? AND (r.outcome IN ('crashed', 'timed_out', 'spawn_failed', "
            "'stale') OR r.outcome = 'reclaimed' AND r.error LIKE 'stale_lock=%' "
            "OR r.outcome = 'blocked' AND EXISTS (SELECT 1 FROM task_events e "
            "WHERE e.run_id = r.id AND e.kind = 'dependency_wait')) GROUP BY r.task_id",
            (among(task_ids), now - 3600),
        )
    )


def workers(board: Board, tasks: Sequence[Task], *, probe: bool = True) -> list[Worker]:
    """Running tasks with the start of their run and, with `probe`, whether their pid lives."""
    if not tasks:
        return []
    run_ids = among(task.current_run_id or 0 for task in tasks)
    starts = {
        run.id: run.started_at for run in board.select(Run, f"WHERE t.id {AMONG}", (run_ids,))
    }
    return [
        Worker(
            task,
            starts.get(task.current_run_id or 0) or task.started_at or task.created_at,
            processes.worker_alive(task.worker_pid, task.worker_started_at)
            if probe and task.worker_pid and processes.is_local(task.claim_lock)
            else None,
        )
        for task in tasks
    ]
