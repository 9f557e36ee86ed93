"""Reads a board's queue and puts it to the dispatch rules. Nothing here writes.

Call these inside `board.reading()`, or between writes.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model import dispatch_rules
from hermes_tui.model.dispatch_rules import Deadline, Decision, History, Load, Rules
from hermes_tui.model.errors import Broken, Failure
from hermes_tui.model.facts import Worker
from hermes_tui.model.task import Run, Task
from hermes_tui.store import files
from hermes_tui.store.home import DEFAULT, Home
from hermes_tui.store.kanban import past, promotion, reads, versions
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import AMONG, among
from hermes_tui.store.kanban.situation import OPEN_PARENTS, phase, resumes

_BATCH = 100
_SETTLED_NS = 1_000_000_000


class Queue(NamedTuple):
    load: Load
    task_ids: list[str]
    """The ready tasks, then the reviews, in the order that they are tried."""
    decisions: Iterator[Decision]
    """One for each task. The board is read as they are taken, so stop when you have enough."""


class Forecast(NamedTuple):
    """What one whole tick would do."""

    due: list[tuple[Worker, Deadline]]
    promoted: list[str]
    queue: Queue


class _Joiner(NamedTuple):
    """A task that is not in the queue yet, as it will be."""

    task: Task
    requeued: bool
    """It arrives with one of the events that lift a guard."""
    run: Run | None = None
    """The run whose end sends it."""
    by_person: bool = False


def running(board: Board) -> list[Worker]:
    return past.workers(board, board.select(Task, "WHERE t.status = 'running'", brief=True))


def read_load(board: Board, rules: Rules, elsewhere: int | None = None) -> Load:
    """What runs now. `elsewhere` is counted unless it is given."""
    rows = board.rows("SELECT assignee FROM tasks WHERE status = 'running'")
    if elsewhere is None:
        elsewhere = 0 if rules.dialect == "hermes" else running_elsewhere(board)
    any_ready = board.value(
        "SELECT 1 FROM tasks WHERE status = 'ready' AND claim_lock IS NULL LIMIT 1"
    )
    return Load(Counter(row[0] for row in rows), elsewhere, bool(any_ready))


def read_queue(
    board: Board, rules: Rules, elsewhere: int | None = None, *, joining: Iterable[Task] = ()
) -> Queue:
    """Who starts, on the board as it is now, with `joining` as if they had been queued."""
    joiners = {task.id: _Joiner(task, requeued=True, by_person=True) for task in joining}
    return _queue(board, rules, read_load(board, rules, elsewhere), joiners)


def forecast(board: Board, rules: Rules, elsewhere: int | None = None) -> Forecast:
    """Who starts once overdue runs have been ended and the sweep has run."""
    now, load = board.now(), read_load(board, rules, elsewhere)
    due, joining, given_up, still_running = [], {}, [], Counter(load.running)
    for worker in running(board):
        task = worker.task
        plan = dispatch_rules.deadlines(task, worker.started, worker.alive, rules)
        if (deadline := dispatch_rules.due(plan, now)) is None:
            continue
        due.append((worker, deadline))
        if deadline.action == "extend":
            continue
        still_running[task.assignee] -= 1
        task = task._replace(claim_lock=None)
        if dispatch_rules.counts_as_failure(deadline.action, rules):
            failures = task.consecutive_failures + 1
            task = task._replace(consecutive_failures=failures, last_failure_error=None)
            if failures >= dispatch_rules.breaker_limit(task, rules, crashed=True):
                given_up.append(task)
                continue
        outcome = dispatch_rules.OUTCOMES[deadline.action]
        keeps_reviews = rules.dialect == "ours" or versions.is_newer(board)
        status = phase(board, task) if keeps_reviews else "ready"
        run = Run(outcome=outcome, ended_at=now, profile=task.assignee)
        joining[task.id] = _Joiner(task._replace(status=status), outcome == "reclaimed", run)
    promoted = _promotable(board, rules, given_up)
    for task in promoted:
        crash = Run(outcome="crashed", ended_at=now) if task.status == "running" else None
        joining[task.id] = _Joiner(task._replace(status=resumes(board, task.id)), True, crash)
    waiting = _queue(board, rules, load._replace(running=still_running), joining)
    return Forecast(due, [task.id for task in promoted], waiting)


def _promotable(board: Board, rules: Rules, given_up: list[Task]) -> list[Task]:
    """What the sweep frees. In 0.19 that can include a task that this very tick has given up."""
    if rules.dialect == "ours":
        return list(reads.tasks(board, promotion.promotable(board)).values())
    free = f"NOT EXISTS ({OPEN_PARENTS.format('t.id')})"
    spent = {task.id: task for task in given_up}
    sql = f"SELECT id FROM tasks t WHERE (status = 'blocked' OR id {AMONG}) AND {free}"
    blocked = [str(row[0]) for row in board.rows(sql, (among(spent),))]
    loose = set(blocked) - past.parked(board, blocked, rules.dialect)
    clause = f"WHERE t.status = 'todo' AND {free} OR t.id {AMONG}"
    tasks = (spent.get(t.id, t) for t in board.select(Task, clause, (among(loose),), brief=True))
    return [
        t for t in tasks if t.status == "todo" or not dispatch_rules.stays_blocked(t, False, rules)
    ]


def _queue(board: Board, rules: Rules, load: Load, joining: dict[str, _Joiner]) -> Queue:
    now = board.now()
    ready, reviews = (_in_order(board, status, joining) for status in ("ready", "review"))
    load = load._replace(any_ready=bool(ready))

    def entries(task_ids: Sequence[str]) -> Iterator[tuple[Task, History]]:
        for start in range(0, len(task_ids), _BATCH):
            batch = task_ids[start : start + _BATCH]
            with board.reading():
                tasks, histories = reads.tasks(board, batch), past.histories(board, batch, now)
            for task_id in batch:
                if joiner := joining.get(task_id):
                    history = histories[task_id]
                    history = history._replace(
                        last_run=joiner.run or history.last_run,
                        requeued_at=now if joiner.requeued else history.requeued_at,
                        failed_gate=None if joiner.by_person else history.failed_gate,
                    )
                    yield joiner.task, history
                elif task_id in tasks and tasks[task_id].status in ("ready", "review"):
                    yield tasks[task_id], histories[task_id]

    if rules.dialect != "hermes" and ready:
        free = (dispatch_rules.hold(*entry, rules, now) is None for entry in entries(reviews))
        load = load._replace(review_waits=any(free))
    decisions = dispatch_rules.decide(chain(entries(ready), entries(reviews)), load, rules, now)
    return Queue(load, ready + reviews, decisions)


def _in_order(board: Board, status: str, joining: dict[str, _Joiner]) -> list[str]:
    also = (id_ for id_, joiner in joining.items() if joiner.task.status == status)
    rows = board.rows(
        f"SELECT t.id FROM tasks t WHERE t.status = ? AND t.claim_lock IS NULL OR t.id {AMONG} "
        f"ORDER BY {dispatch_rules.QUEUE_ORDER}",
        (status, among(also)),
    )
    return [str(row[0]) for row in rows]


def holds_at_most(board: Board, statuses: Collection[str], most: int) -> bool:
    """Whether that few tasks have one of `statuses`, at the cost of counting no more."""
    sql = f"SELECT count(*) FROM (SELECT 1 FROM tasks WHERE status {AMONG} LIMIT ?)"
    return bool(board.value(sql, (among(statuses), most + 1)) <= most)


def active_boards(home: Home) -> dict[Path, str]:
    """The unarchived boards by database file, each file once: `HERMES_KANBAN_DB` joins them."""
    from hermes_tui.store.kanban import boards

    found: dict[Path, str] = {}
    for slug in home.board_slugs():
        paths, archived = home.board(slug), False
        with suppress(Broken):  # as in Hermes, a board with unreadable settings is in use
            archived = slug != DEFAULT and boards.settings(paths)["archived"]
        if not archived:
            found.setdefault(paths.db, slug)
    return found


def running_elsewhere(board: Board) -> int:
    """Running tasks on the other unarchived boards. One that cannot be read adds none."""
    home = board.home
    total = 0
    for path, slug in _recently_active(home, int(time.monotonic() / 2)).items():
        if path != board.paths.db:
            state = files.fingerprint(path), files.fingerprint(Path(f"{path}-wal"))
            # A commit becomes visible just after its last write, so a fresh file is always read.
            fresh = any(each and time.time_ns() - each[1] < _SETTLED_NS for each in state)
            total += _running_on(home, slug, object() if fresh else state)
    return total


@lru_cache(maxsize=1)
def _recently_active(home: Home, _moment: int) -> dict[Path, str]:
    return active_boards(home)


@lru_cache(maxsize=512)
def _running_on(home: Home, slug: str, _state: object) -> int:
    try:
        with Board(home, slug, wait=0.1) as other:
            return int(other.value("SELECT count(*) FROM tasks WHERE status = 'running'"))
    except Failure:
        return 0
