"""Ticks one open board again and again, at a cost that follows what has changed on it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from hermes_tui.dispatch.errands import Errands
from hermes_tui.dispatch.report import Report
from hermes_tui.dispatch.runs import Runs
from hermes_tui.dispatch.starts import Starts
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.store import files
from hermes_tui.store.kanban import line, promotion
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import last_event_id

# Some changes leave no event, so the whole board is swept some time after any commit: late enough
# not to hold up the start that the commit asks for, and for at most this share of the time.
_SWEEP_SHARE = 0.005
_LEAST_PAUSE = 1.0
_SWEEP_STEP = 0.01
"""Seconds of sweeping in one tick; a start waits no longer for it."""
_CLAIM_POLL = 0.25
_MOST_TO_AMEND = 5000


class Ticker:
    """`wake` is called from another thread when slow work has ended and a tick is wanted."""

    def __init__(self, board: Board, wake: Callable[[], object] = lambda: None) -> None:
        self.board = board
        self.errands = Errands(wake)
        self.runs = Runs(board, self.errands)
        self.starts = Starts(board, self.errands)
        self.running = 0
        """How many tasks were running at the last `look`."""
        self.unfinished = False
        """The last tick left a slot unused that the next can fill."""
        self._version = -1
        self._last_event = last_event_id(board)
        self._touched: set[str] = set()
        self._tick_at = 0.0
        self._sweep_at = 0.0
        """0 when the line is too far behind to start anything before a whole sweep."""
        self._sweeping: Iterator[list[str]] | None = None
        self._swept_at = self._sweep_cost = 0.0
        self._interval = math.inf

    def close(self) -> None:
        self.errands.close()
        self.board.close()

    def locked(self, wait: float = 0.0) -> AbstractContextManager[None]:
        """Hermes's lock for one tick. Hold it around `tick`."""
        return files.locked(Path(f"{self.board.paths.db}.dispatch.lock"), wait)

    @property
    def due(self) -> float:
        """When the next tick is wanted, as far as is known since the last `look`."""
        if self._touched or self._sweeping or self.errands.finished():
            return 0.0
        return min(self._tick_at, self._sweep_at)

    def hurry(self) -> None:
        self._tick_at = 0.0

    def reconsider(self) -> None:
        """The rules have changed, so the tasks that were passed over get another hearing."""
        self._sweep_at = 0.0

    def look(self) -> None:
        """Note what others have committed. With nothing new, it costs one pragma."""
        if self.board.data_version() != self._version:
            self._read_events()

    def tick(self, rules: Rules, elsewhere: int, report: Report, *, shares: bool = False) -> None:
        """`elsewhere` is the number of tasks that run on the other boards.

        With `shares`, a slot that comes free in this tick is left until they have had a turn.
        """
        board, self._interval, was_running = self.board, rules.interval, self.running
        taken = self.errands.finished()
        self.runs.tend(rules, report)
        self._read_events()
        if not self._sweep_at:
            self._sweep(report)
        elif self._touched:
            promoted = line.promote_around(board, self._touched)
            self.starts.line.amend(self._touched.union(promoted))
            report.promoted += promoted
        self._touched = set()
        left = max(0, was_running - self.running) if shares else 0
        self.unfinished = self.starts.fill(rules, elsewhere + left, self.runs.lingering, report)
        self.errands.forget(taken)
        swept = self._sweep_on(report)
        self._read_events()  # our own starts are runs to tend from the next tick on
        self._tick_at = min(self.runs.next_deadline, self.starts.next_deadline)
        if self.unfinished or swept or left:
            self.hurry()
        if self.starts.awaits_claim:
            self._tick_at = min(self._tick_at, board.clock() + _CLAIM_POLL)
            self._plan_sweep()

    def _read_events(self) -> None:
        board = self.board
        with board.reading():
            last, newest = self._last_event, last_event_id(board)
            flood = newest - last + len(self._touched) > _MOST_TO_AMEND
            if newest > last and not flood:
                self._touched |= line.touched(board, last, newest)
            version, running = board.data_version(), line.running_count(board)
            silent = version != self._version and newest <= last
            if silent and self._swept_at:
                self._touched |= self.starts.line.absent()
        if flood:
            self._sweep_at = 0.0
        elif version != self._version:
            self._plan_sweep()
        if silent or running != self.running:
            self.hurry()
        self._last_event, self._version, self.running = newest, version, running

    def _plan_sweep(self) -> None:
        self._sweep_at = min(
            self._sweep_at, max(self._affordable(), self.board.clock() + _LEAST_PAUSE)
        )

    def _affordable(self) -> float:
        return self._swept_at + min(self._sweep_cost / _SWEEP_SHARE, self._interval)

    def _sweep(self, report: Report) -> None:
        began = time.thread_time()
        report.promoted += promotion.sweep(self.board)
        self.starts.line.read_all()
        self._sweep_cost = time.thread_time() - began
        self._swept_at, self._sweep_at, self._sweeping = self.board.clock(), math.inf, None

    def _sweep_on(self, report: Report) -> bool:
        """One step of the sweep that is due or under way, if there is one."""
        # Taken out meanwhile, so that a step that fails leaves a sweep to begin again.
        steps, self._sweeping = self._sweeping, None
        if steps is None:
            if not 0 < self._sweep_at <= self.board.clock():
                return False
            steps, self._sweep_cost = self.starts.line.sweep_in_parts(), 0.0
            self._swept_at, self._sweep_at = self.board.clock(), math.inf
        began, planned = time.thread_time(), self._sweep_at
        self._sweep_at = self.board.clock()
        for promoted in steps:
            report.promoted += promoted
            if time.thread_time() - began > _SWEEP_STEP:
                self._sweeping = steps
                break
        self._sweep_cost += time.thread_time() - began
        self._sweep_at = max(planned, self._affordable())
        return True
