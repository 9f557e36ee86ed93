"""One pass of the dispatcher over one board, or a forecast of it."""

from contextlib import ExitStack, closing

from hermes_tui.dispatch.report import Ended, Held, Report, Started
from hermes_tui.dispatch.runs import ending_of
from hermes_tui.dispatch.ticker import Ticker
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.errors import Busy
from hermes_tui.store import gateway
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import programs, queue, requeue
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.rules import Limits
from hermes_tui.store.kanban.situation import phase
from hermes_tui.store.kanban.traces import Trace, Traces

_LOCK_WAIT = 1.0


def dispatch_once(
    home: Home,
    slug: str | None = None,
    *,
    dry_run: bool = False,
    max_spawn: int | None = None,
    failure_limit: int | None = None,
) -> Report:
    """End overdue runs, promote, and start workers. Any thread may call it.

    The workers are no children of the caller, and outlive it. A dry run writes nothing.
    """
    report = Report(dry_run=dry_run)
    rules = Limits(max_spawn, failure_limit).rules(home)
    with Board(home, slug, write=not dry_run) as board:
        if rules.paused:
            report.skipped = pause_sentence(home)
        elif dry_run:
            _forecast(board, rules, report)
        else:
            _dispatch(board, rules, report)
    return report


def pause_sentence(home: Home) -> str:
    pause = gateway.pause(home)
    reason = f" ({pause.reason})" if pause and pause.reason else ""
    return (
        f"Nothing starts while Hermes is paused{reason}; remove {pause.path if pause else 'ESTOP'}."
    )


def _dispatch(board: Board, rules: Rules, report: Report) -> None:
    with closing(Ticker(board)) as ticker, ExitStack() as stack:
        try:
            stack.enter_context(ticker.locked(_LOCK_WAIT))
        except Busy:
            report.skipped = "Another dispatcher is in the middle of its pass over this board."
            return
        elsewhere = queue.running_elsewhere(board)
        ticker.tick(rules, elsewhere, report)
        while ticker.errands or ticker.unfinished:
            ticker.errands.wait()
            ticker.tick(rules, elsewhere, report)
        ticker.starts.tell_waiting(rules, elsewhere, ticker.runs.lingering, report)


def _forecast(board: Board, rules: Rules, report: Report) -> None:
    rules = rules._replace(no_program=programs.missing(board.home, rules.profiles))
    traces = Traces(board).read()
    with board.reading():
        plan = queue.forecast(board, rules)
        for worker, deadline in plan.due:
            task, trace = worker.task, traces.get(worker.task.id, Trace())
            if deadline.action != "extend":
                code = trace.code if trace.pid == task.worker_pid else None
                ending = ending_of(board, worker, deadline.action, code, rules)
                status = (
                    "blocked"
                    if requeue.gives_up(board, task, ending, rules)
                    else phase(board, task)
                )
                report.ended.append(Ended(task.id, ending.event, ending.error, status))
        report.promoted, report.running = plan.promoted, dict(plan.queue.load.running)
        for task, assignee, held in plan.queue.decisions:
            if held:
                report.held[task.id] = Held(held.reason, assignee)
                if problem := rules.program_problem(assignee):
                    report.problem(problem)
            else:
                report.started.append(Started(task.id, (assignee or "").strip().lower()))
                report.running[assignee] = report.running.get(assignee, 0) + 1
                report.assigned += [] if task.assignee else [task.id]
