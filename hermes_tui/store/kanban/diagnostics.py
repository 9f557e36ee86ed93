"""Reads what Hermes's diagnostics look at, for some tasks or for a whole board."""

from collections import defaultdict
from collections.abc import Sequence

from hermes_tui.model import diagnostics
from hermes_tui.model.diagnostics import Case, Diagnostic
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Event, Run, Task
from hermes_tui.store.kanban import versions
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.past import newest_events, quoted
from hermes_tui.store.kanban.reads import AMONG, among


def of_board(board: Board, scene: Scene) -> list[tuple[Task, list[Diagnostic]]]:
    """Every unarchived task that has a diagnostic, in the order of creation."""
    # Only these events can give a done task one, so the others need not be read.
    clause = (
        "WHERE t.status != 'archived' AND (t.status != 'done' OR t.id IN (SELECT task_id FROM "
        f"task_events WHERE kind IN {quoted(diagnostics.PHANTOM_EVENTS)} "
        "OR kind = 'blocked' AND created_at >= ?)) ORDER BY t.rowid"
    )
    with board.reading():
        recent = board.now() - scene.thresholds.block_cycle_window_seconds
        tasks = board.select(Task, clause, (recent,), brief=True)
        found = of_tasks(board, tasks, scene)
    return [(task, found[task.id]) for task in tasks if found[task.id]]


def of_tasks(board: Board, tasks: Sequence[Task], scene: Scene) -> dict[str, list[Diagnostic]]:
    wanted = (among(task.id for task in tasks),)
    events: dict[str, list[Event]] = defaultdict(list)
    runs: dict[str, list[Run]] = defaultdict(list)
    parents: dict[str, list[str]] = defaultdict(list)
    children: dict[str, list[str]] = defaultdict(list)
    with board.reading():
        # Of comments, of which a task may have thousands, only the newest matters.
        kinds = quoted([kind for kind in diagnostics.EVENTS if kind != "commented"])
        clause = f"WHERE t.task_id {AMONG} AND t.kind IN {kinds} ORDER BY +t.id"
        blocked = [task.id for task in tasks if task.status == "blocked"]
        commented = newest_events(board, blocked, ("commented",))
        for event in board.select(Event, clause, wanted) + commented:
            events[event.task_id].append(event)
        for run in board.select(Run, f"WHERE t.task_id {AMONG} ORDER BY +t.id", wanted):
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
