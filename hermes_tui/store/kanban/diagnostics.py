"""Reads what Hermes's diagnostics look at, for some tasks or for a whole board."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from hermes_tui.model import diagnostics
from hermes_tui.model.diagnostics import Case, Diagnostic, Thresholds
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Event, Run, Task
from hermes_tui.store.kanban import versions
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.past import newest_events, quoted
from hermes_tui.store.kanban.reads import AMONG, UNFINISHED_ROWS, among

_PHANTOMS = quoted(diagnostics.PHANTOM_EVENTS)


def of_board(board: Board, scene: Scene) -> list[tuple[Task, list[Diagnostic]]]:
    """Every unarchived task that has a diagnostic, in the order of creation."""
    with board.reading():
        tasks = _suspects(board, scene.thresholds)
        found = of_tasks(board, tasks, scene)
    return [(task, found[task.id]) for task in tasks if found[task.id]]


def _suspects(board: Board, limits: Thresholds) -> list[Task]:
    """Narrows the board in SQL to the tasks that a rule could apply to."""
    statuses = ["blocked", "ready", "running", *([] if limits.triage_model else ["triage"])]
    clause = f"""
        WHERE t.status != 'archived' AND t.rowid IN (
            SELECT rowid FROM tasks WHERE status IN {quoted(statuses)}
            UNION SELECT rowid FROM tasks
            WHERE rowid IN ({UNFINISHED_ROWS}) AND consecutive_failures > 0
            UNION SELECT rowid FROM tasks WHERE id IN (
                SELECT task_id FROM task_runs WHERE outcome = 'crashed'
                UNION SELECT task_id FROM task_events
                WHERE kind IN {_PHANTOMS} OR kind = 'blocked' AND created_at >= ?))
        ORDER BY t.rowid"""
    recent = board.now() - limits.block_cycle_window_seconds
    return board.select(Task, clause, (recent,), brief=True)


def _events(board: Board, tasks: Sequence[Task]) -> list[Event]:
    """Only those that the rules look at, oldest first."""

    def of_kinds(task_ids: Iterable[str], *kinds: str) -> list[Event]:
        clause = f"WHERE t.task_id {AMONG} AND t.kind IN {quoted(kinds)}"
        return board.select(Event, clause, (among(task_ids),))

    ids = (task.id for task in tasks)
    events = of_kinds(ids, *diagnostics.PHANTOM_EVENTS, "blocked", "unblocked")
    haunted = {event.task_id for event in events if event.kind in diagnostics.PHANTOM_EVENTS}
    events += of_kinds(haunted, *diagnostics.CLEARING_EVENTS)
    for status, kinds in (("blocked", ("commented",)), ("ready", diagnostics.READY_EVENTS)):
        events += newest_events(board, [t.id for t in tasks if t.status == status], kinds)
    return sorted({event.id: event for event in events}.values(), key=lambda event: event.id)


def of_tasks(board: Board, tasks: Sequence[Task], scene: Scene) -> dict[str, list[Diagnostic]]:
    wanted = (among(task.id for task in tasks),)
    events: dict[str, list[Event]] = defaultdict(list)
    runs: dict[str, list[Run]] = defaultdict(list)
    parents: dict[str, list[str]] = defaultdict(list)
    children: dict[str, list[str]] = defaultdict(list)
    with board.reading():
        for event in _events(board, tasks):
            events[event.task_id].append(event)
        clause = (
            f"WHERE t.task_id IN (SELECT task_id FROM task_runs WHERE task_id {AMONG} "
            "AND outcome IN ('spawn_failed', 'timed_out', 'crashed')) ORDER BY +t.id"
        )
        for run in board.select(Run, clause, wanted):
            runs[run.task_id].append(run)
        if versions.is_newer(board):
            links = (
                "SELECT l.{0}, t.id FROM task_links l CROSS JOIN tasks t ON t.id = l.{1} "
                f"WHERE l.{{0}} {AMONG} AND t.status {{2}} ORDER BY t.id"
            )
            sql = links.format("child_id", "parent_id", "NOT IN ('done', 'archived')")
            for child, parent in board.rows(sql, wanted):
                parents[child].append(parent)
            for parent, child in board.rows(
                links.format("parent_id", "child_id", "= 'todo'"), wanted
            ):
                children[parent].append(child)
    now = board.now()
    return {
        t.id: diagnostics.diagnose(
            Case(t, events[t.id], runs[t.id], parents[t.id], children[t.id]), scene.thresholds, now
        )
        for t in tasks
    }
