"""The dispatcher that stays: it sleeps until a commit, a worker's exit or a deadline."""

import logging
import math
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from queue import Empty, SimpleQueue

from hermes_tui.dispatch import surroundings
from hermes_tui.dispatch.report import Report
from hermes_tui.dispatch.tick import pause_sentence
from hermes_tui.dispatch.ticker import Ticker
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.errors import Busy, Failure, Missing
from hermes_tui.store import files, presence, processes
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import queue
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.rules import Limits
from hermes_tui.store.kanban.scene import daemon_details, dispatching_gateway
from hermes_tui.store.watch import Targets, Watcher

log = logging.getLogger(__name__)

_STEP_MS = 15
_QUIET = 3.0
"""The longest sleep. It finds what sends no file event, such as the death of a gateway."""
_SURVEY_PAUSE = 0.1
_WATCH_BEGINS_WITHIN, _PAUSE_UNTIL_WATCHED = 2.0, 0.04
_FIRST_ECHO, _LAST_ECHO = 0.004, 1.0
_BOARD_WAIT = 0.5
_RETRY_BUSY, _RETRY_BROKEN = 0.05, 3.0
_CLOCK_JUMP = 2.0


class _Served:
    """One board, which may be missing or broken for the moment."""

    def __init__(self, slug: str, path: Path) -> None:
        self.slug, self.path = slug, path
        self.ticker: Ticker | None = None
        self.inode: int | None = None
        self.not_before = 0.0

    def is_replaced(self) -> bool:
        state = files.fingerprint(self.path)
        return self.inode != (state and state[0])

    def close(self) -> None:
        if self.ticker:
            self.ticker.close()
        self.ticker = None


class Daemon:
    """Dispatches every board of a home, or only `slug`. It logs what it does."""

    def __init__(self, home: Home, slug: str | None = None, limits: Limits | None = None) -> None:
        home.require_writable()
        self._home = home
        self._only = slug and home.board(slug).slug
        self._limits = limits or Limits()
        self._hints: SimpleQueue[bool] = SimpleQueue()
        self._stopped = False
        self._boards: dict[Path, _Served] = {}
        self._layout: object = None
        self._targets: Targets = {}
        self._watcher = Watcher(lambda: self._targets, self._hints.put, step_ms=_STEP_MS, quiet=60)
        self._rules: Rules | None = None
        """None while it stands by."""
        self._running = 0
        self._surveyed_at = self._survey_at = self._watched_from = 0.0
        self._clock_offset = time.time() - time.monotonic()
        self._said: dict[str, Collection[str]] = {}

    def stop(self) -> None:
        """Make `run` return. Safe in a signal handler and on any thread. Workers go on."""
        self._stopped = True
        self._hints.put(False)

    def run(self, ready: Callable[[], object] = lambda: None) -> None:
        """`ready` is called once it counts as alive."""
        details = daemon_details(self._home, self._only, self._limits)
        with presence.announce(self._home, "dispatcher", **details), ExitStack() as stack:
            stack.callback(self._close)
            self._watcher.start()
            stack.callback(self._watcher.stop)
            ready()
            echo = _FIRST_ECHO
            while not self._stopped:
                self._step()
                if self._sleep(min(echo, self._until_due())):
                    self._survey_at = min(self._survey_at, self._surveyed_at + _SURVEY_PAUSE)
                    echo = _FIRST_ECHO
                else:  # a file event can come before its commit shows, so look a few times more
                    echo = echo * 2 if echo < _LAST_ECHO else math.inf

    def _sleep(self, seconds: float) -> bool:
        """Whether a file may have changed."""
        hints = []
        with suppress(Empty):
            hints.append(self._hints.get(timeout=max(0, seconds)))
            while True:
                hints.append(self._hints.get_nowait())
        return any(hints)

    def _until_due(self) -> float:
        now = time.time()
        waits = [max(b.ticker.due, b.not_before) - now for b in self._ours() if b.ticker]
        return min((self._survey_at - time.monotonic(), *(waits if self._rules else ())))

    def _ours(self) -> list[_Served]:
        only = self._only and self._home.board(self._only).db
        return [board for board in self._boards.values() if not only or board.path == only]

    def _mind_the_clock(self) -> None:
        """Deadlines are in wall time, which can be set, and leaps when the host has slept."""
        offset = time.time() - time.monotonic()
        jump, self._clock_offset = offset - self._clock_offset, offset
        for board in self._boards.values():
            if jump < -_CLOCK_JUMP:  # every pause that was begun would last that much longer
                board.close()
                board.not_before = self._survey_at = 0.0
            elif jump > _CLOCK_JUMP and board.ticker:
                board.ticker.runs.excuse_silence()

    def _step(self) -> None:
        self._mind_the_clock()
        surveyed = time.monotonic() >= self._survey_at
        if surveyed:
            self._survey()
        for board in self._boards.values():
            if board.ticker:
                with self._guarded(board):
                    board.ticker.look()
        self._count_running()
        if self._rules and not surveyed and self._due_boards():
            self._read_rules()  # a pause or a gateway counts from the moment that it is there
        for board in self._due_boards():
            if self._rules and not self._stopped:
                with self._guarded(board):
                    self._tick(board, self._rules)
                self._count_running()

    def _due_boards(self) -> list[_Served]:
        """The board that started a worker longest ago comes first, so that none is starved."""
        now = time.time()
        due = [b for b in self._ours() if b.ticker and max(b.ticker.due, b.not_before) <= now]
        return sorted(due, key=lambda b: b.ticker.starts.last_start if b.ticker else 0)

    def _count_running(self) -> None:
        tickers = [board.ticker for board in self._boards.values() if board.ticker]
        before, self._running = self._running, sum(ticker.running for ticker in tickers)
        if self._running < before:
            for ticker in tickers:
                if ticker.starts.awaits_slot:
                    ticker.hurry()

    def _tick(self, board: _Served, rules: Rules) -> None:
        ticker, report = board.ticker, Report()
        if ticker is None or board.is_replaced():  # taking the lock would revive a removed folder
            board.close()
            self._survey_at = 0.0
            return
        others = (each.ticker for each in self._ours() if each is not board)
        shares = any(other and other.starts.awaits_slot for other in others)
        try:
            with ticker.locked():
                ticker.tick(rules, self._running - ticker.running, report, shares=shares)
        except BaseException:
            ticker.hurry()
            raise
        finally:
            for sentence in report.deeds():
                log.info("%s: %s", board.slug, sentence)
        self._say(f"waits {board.slug}", report.waits(), logging.DEBUG, board.slug)
        self._say(f"board {board.slug}", report.problems, logging.WARNING, board.slug)

    @contextmanager
    def _guarded(self, board: _Served) -> Iterator[None]:
        """Whatever is wrong with one board, the others go on."""
        try:
            yield
        except Busy:
            board.not_before = time.time() + _RETRY_BUSY
        except Missing:
            board.close()
        except Exception as error:
            expected = isinstance(error, Failure | OSError)
            if self._say(f"board {board.slug}", [str(error)], logging.WARNING, board.slug):
                log.log(logging.DEBUG if expected else logging.ERROR, "Details:", exc_info=True)
            board.close()
            board.not_before = time.time() + _RETRY_BROKEN

    def _survey(self) -> None:
        """Take in everything outside the databases: boards, settings, gateways and processes."""
        self._surveyed_at = time.monotonic()
        self._read_rules()
        try:
            self._find_boards()
        except (Failure, OSError) as error:
            self._say("boards", [str(error)], logging.WARNING)
        # Whatever happens before a new watch has begun sends no event.
        watched = self._surveyed_at >= self._watched_from
        self._survey_at = self._surveyed_at + (_QUIET if watched else _PAUSE_UNTIL_WATCHED)
        for board in self._boards.values():
            with self._guarded(board):
                self._open(board)
                if board.ticker and board.ticker.runs.any_exited():
                    board.ticker.hurry()
        if os.getpid() == 1:  # in a container, every orphan becomes our child
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass

    def _open(self, board: _Served) -> None:
        if board.is_replaced():
            board.close()
            board.not_before = 0.0
        if board.ticker is None and time.time() >= board.not_before:
            state = files.fingerprint(board.path)
            board.inode = state and state[0]
            with ExitStack() as unless_opened:
                opened = Board(self._home, board.slug, write=True, wait=_BOARD_WAIT)
                unless_opened.enter_context(opened)
                board.ticker = Ticker(opened, lambda: self._hints.put(False))
                unless_opened.pop_all()

    def _find_boards(self) -> None:
        layout = surroundings.layout(self._home)
        if layout == self._layout:
            return
        found = queue.active_boards(self._home)
        for path in self._boards.keys() - found.keys():
            self._boards.pop(path).close()
        for path, slug in found.items():
            self._boards.setdefault(path, _Served(slug, path))
        self._targets, self._layout = surroundings.targets(self._home, found), layout
        self._watcher.retarget()
        self._watched_from = time.monotonic() + _WATCH_BEGINS_WITHIN

    def _read_rules(self) -> None:
        rules = None
        try:
            reason = self._other_dispatcher()
            if reason is None:
                rules = self._limits.rules(self._home)
                reason = pause_sentence(self._home) if rules.paused else None
        except (Failure, OSError) as error:
            reason = f"Standing by: {error}"
        rules = None if reason else rules
        self._say("state", [reason or "Dispatching."], logging.INFO)
        if rules != self._rules:
            # Memory comes and goes, and no task leaves the line for it, so it needs no sweep.
            only_memory = rules and self._rules == rules._replace(
                memory=(self._rules or rules).memory
            )
            for board in self._boards.values():
                if board.ticker and only_memory:
                    board.ticker.hurry()
                elif board.ticker:
                    board.ticker.reconsider()
        self._rules = rules

    def _other_dispatcher(self) -> str | None:
        if pid := dispatching_gateway(self._home):
            return f"Standing by while Hermes's gateway (pid {pid}) dispatches."
        me = os.getpid(), processes.hostname()
        daemons = presence.alive(self._home, "dispatcher")
        for older in takewhile(lambda each: (each.pid, each.host) != me, daemons):
            if older.details.get("board") in (None, self._only):
                return f"Standing by while another daemon (pid {older.pid}) dispatches."
        return None

    def _say(self, topic: str, sentences: list[str], level: int, slug: str = "") -> bool:
        """Log those that were not also the last word on this topic. Says if there were any."""
        new = [each for each in sentences if each not in self._said.get(topic, ())]
        self._said[topic] = sentences
        for sentence in new:
            log.log(level, "%s%s", slug and f"{slug}: ", sentence)
        return bool(new)

    def _close(self) -> None:
        """A worker that was already told to stop is recorded as that, and not later as a crash."""
        for board in self._boards.values():
            if board.ticker and board.ticker.errands and self._rules:
                board.ticker.errands.wait()
                with self._guarded(board):
                    self._tick(board, self._rules._replace(max_spawn=0))
            board.close()
