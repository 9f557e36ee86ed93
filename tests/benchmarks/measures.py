"""The measures of the screen benchmark. Each takes a `Bench` and yields rows of the table.

Each starts its own processes, so one that fails leaves the next a clean screen.
"""

import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from hermes_tui.store import files
from hermes_tui.store.kanban.board import Board
from tests.benchmarks import programs, report, workers
from tests.benchmarks.programs import EMPTY, OURS
from tests.support.terminal import NotShown

FRAME = 1 / 60
COLUMN_TITLE = re.compile(r"Todo [\d,]+")
# Below the heading, since a half-erased board has titles too.
INBOX_ITEM = re.compile(r"Waiting on you [\d,]+.*\n.*[a-z] \d{6}")
BLACKBOARD_KEY = re.compile(r"finding_\d")
JOB_NAME = re.compile(r"job-\d{4}")


class Row(NamedTuple):
    measure: str
    samples: dict
    """By program."""
    goal: str
    met: bool
    cell: Callable = report.timing


class Bench:
    """One home, the programs on it, and how hard to measure."""

    def __init__(self, home, peers, repeats, starts, idle, timeout):
        self.home, self.repeats, self.starts = home, repeats, starts
        self.idle, self.timeout = idle, timeout
        self.peers = [programs.peer(name, home) for name in peers]
        self.failed_peers = {}
        self._pauses = random.Random(1)

    def everyone(self):
        peers = [peer for peer in self.peers if peer.name not in self.failed_peers]
        return [programs.ours(self.home), programs.empty(self.home), *peers]

    @contextmanager
    def excusing(self, name):
        """A peer that fails is left out from then on, and the others are still measured."""
        try:
            yield
        except NotShown as failure:
            if name in (OURS, EMPTY):
                raise
            self.failed_peers[name] = str(failure).splitlines()[0]

    def start(self, program):
        (self.home.state_dir / "settings.toml").unlink(missing_ok=True)  # the remembered view
        return program.start()

    @contextmanager
    def opened(self, program=None):
        """The program, ours unless given, showing the board and at rest."""
        program = program or programs.ours(self.home)
        with self.start(program) as terminal:
            terminal.wait_for(program.ready, self.timeout)
            terminal.catch_up(quiet=0.4)
            yield terminal

    @contextmanager
    def all_opened(self):
        with ExitStack() as stack:
            terminals = []
            for program in self.everyone():
                with self.excusing(program.name):
                    terminals.append((program, stack.enter_context(self.opened(program))))
            yield terminals

    def rest(self, terminal):
        """For an uneven while, so that no sample falls in step with a program's timers."""
        time.sleep(self._pauses.uniform(0.03, 0.09))
        terminal.catch_up(quiet=0.03, timeout=0.1)

    def until(self, terminal, act, wanted):
        """Seconds from the time that `act` returns to `wanted` on the screen."""
        self.rest(terminal)
        if terminal.shows(wanted):
            raise NotShown(f"shown too early to be timed\n{wanted!r} is on:\n{terminal.text}")
        began = act()
        return terminal.wait_for(wanted, self.timeout) - began

    def key_until(self, terminal, key, wanted):
        return self.until(terminal, lambda: terminal.send(key), wanted)

    def key_to_paint(self, terminal, key):
        self.rest(terminal)
        before, sent = terminal.paints, terminal.send(key)
        while True:  # output that was already on its way is no answer to the key
            shown = terminal.wait_for(lambda _, n=before: terminal.paints > n, self.timeout)
            if shown > sent:
                return shown - sent
            before = terminal.paints


def within(measure, samples, seconds):
    return Row(measure, {OURS: samples}, f"≤ {seconds * 1000:g} ms", median(samples) <= seconds)


def within_a_frame(measure, samples):
    return Row(measure, {OURS: samples}, "p95 ≤ 16.7 ms", report.p95(samples) <= FRAME)


def start(bench):
    samples = {}
    for round_ in range(bench.starts + 1):  # the first only warms the caches
        for program in bench.everyone():
            with bench.excusing(program.name), bench.start(program) as terminal:
                took = terminal.wait_for(program.ready, bench.timeout) - terminal.started
                if round_:
                    samples.setdefault(program.name, []).append(took)
    ratio = median(samples[OURS]) / median(samples[EMPTY])
    yield Row("Start to cards on screen", samples, f"≤ 1.5× empty ({ratio:.2f}×)", ratio <= 1.5)


def demo(bench):
    program = programs.ours(bench.home)._replace(command=[programs.COMMAND, "demo"])
    samples = []
    for _ in range(bench.starts):
        with program.start() as terminal:
            samples.append(terminal.wait_for(COLUMN_TITLE, bench.timeout) - terminal.started)
            terminal.press("ctrl+c")
            terminal.wait_for_exit()
    yield within("Start of the demo to its cards", samples, 1.5)


def key(bench):
    samples = {}
    with bench.all_opened() as terminals:
        for n in range(bench.repeats):
            for program, terminal in terminals:
                if program.name not in bench.failed_peers:
                    with bench.excusing(program.name):
                        took = _press(bench, program, terminal, n % 2)
                        samples.setdefault(program.name, []).append(took)
    floor = median(samples[EMPTY])

    def row(measure, samples):
        more = median(samples[OURS]) - floor
        return Row(measure, samples, f"≤ empty + 8 ms ({more * 1000:+.1f})", more <= 0.008)

    yield row("Key to paint", samples)
    with bench.opened() as terminal:
        yield row("Key to the task in the detail pane", {OURS: _walk(bench, terminal)})


def _press(bench, program, terminal, which):
    if not program.answers:
        return bench.key_to_paint(terminal, program.keys[which])
    time.sleep(random.uniform(0, 0.5))  # anywhere in the period of its timer
    return bench.key_until(terminal, program.keys[which], program.answers[which])


def _walk(bench, terminal):
    """Go down the blocked column, far enough to scroll, and back up."""
    cards = programs.in_column(bench.home, "blocked", bench.repeats // 2 + 2)
    samples, at, step = [], 0, 1
    for _ in range(bench.repeats):
        step = step if 0 <= at + step < len(cards) else -step
        at += step
        task_id, title = cards[at]
        heading = re.compile(rf"{task_id}\W+{title}")
        samples.append(bench.key_until(terminal, "j" if step > 0 else "k", heading))
    return samples


def commit(bench):
    task_id, _ = programs.in_column(bench.home, "blocked", 2)[-1]
    samples = {True: [], False: []}
    with bench.opened() as terminal, Board(bench.home, write=True) as board:
        for n in range(2 * bench.repeats):
            title, with_event = f"Renamed {n:04}", n % 2 == 0

            def rename(title=title, with_event=with_event):
                with board.writing():
                    board.execute("UPDATE tasks SET title = ? WHERE id = ?", (title, task_id))
                    if with_event:
                        workers.add_event(board, task_id, "edited")
                return time.perf_counter()

            samples[with_event].append(bench.until(terminal, rename, title))
    yield within("Outside commit to paint", samples[True], 0.03)
    yield within("Outside commit with no event to paint", samples[False], 0.03)


def idle(bench):
    def family(terminal):
        process = psutil.Process(terminal.process.pid)
        return [process, *process.children(recursive=True)]

    def cpu(terminal):
        return sum(sum(process.cpu_times()[:4]) for process in family(terminal))

    with bench.all_opened() as terminals:
        time.sleep(2)  # what a program puts off until after its first paint is not idling
        before = [cpu(terminal) for _, terminal in terminals]
        time.sleep(bench.idle)
        share, memory = {}, {}
        for (program, terminal), used in zip(terminals, before, strict=True):
            with bench.excusing(program.name):
                if terminal.process.poll() is not None:
                    raise NotShown("the program ended")
                share[program.name] = (cpu(terminal) - used) / bench.idle
                memory[program.name] = sum(p.memory_info().rss for p in family(terminal)) / 1e6
    yield Row("Idle CPU", share, "≤ 0.7%", share[OURS] <= 0.007, "{:.2%}".format)
    ratio = memory[OURS] / memory[EMPTY]
    yield Row("Memory", memory, f"≤ 2× empty ({ratio:.2f}×)", ratio <= 2, "{:.0f} MB".format)


def _first_opening(bench, key, wanted):
    """In a new process each time, since a tab is built when it is first opened."""
    samples = []
    for _ in range(bench.starts):
        with bench.opened() as terminal:
            samples.append(bench.key_until(terminal, key, wanted))
    return samples


def board_tab(bench):
    title = programs.ours(bench.home).ready

    def board_shows(text):
        return COLUMN_TITLE.search(text) and title in text

    samples = []
    with bench.opened() as terminal:
        for _ in range(bench.starts):
            bench.key_until(terminal, "2", INBOX_ITEM)
            samples.append(bench.key_until(terminal, "1", board_shows))
    yield within("Return to the Board tab", samples, 0.1)


def inbox_tab(bench):
    yield within("Open the Inbox tab", _first_opening(bench, "2", INBOX_ITEM), 0.1)


def swarms_tab(bench):
    yield within("Open the Swarms tab", _first_opening(bench, "3", BLACKBOARD_KEY), 0.1)


def cron_tab(bench):
    path = bench.home.root / "cron" / "jobs.json"
    stored = json.loads(path.read_text())
    count = len(stored["jobs"])
    opening = _first_opening(bench, "4", JOB_NAME)
    yield within(f"Open the Cron tab, {count:,} jobs", opening, 0.3 if count >= 5000 else 0.1)
    with bench.opened() as terminal:
        bench.key_until(terminal, "4", JOB_NAME)
        terminal.catch_up(quiet=0.4)
        keys = [bench.key_to_paint(terminal, "jk"[n % 2]) for n in range(bench.repeats)]
        yield within_a_frame("Key to paint in the Cron tab", keys)
        edits = []
        for n in range(bench.repeats):
            name = stored["jobs"][0]["name"] = f"job-0000 v{n:03}"
            data = json.dumps(stored, indent=2).encode()

            def edit(data=data):
                files.replace(path, data)
                return time.perf_counter()

            edits.append(bench.until(terminal, edit, name))
        yield within("Outside jobs.json edit to paint", edits, 0.05)


def filter_(bench):
    with Board(bench.home) as board:  # the oldest, which no column has loaded
        sql = "SELECT title FROM tasks WHERE status = 'done' ORDER BY completed_at LIMIT ?"
        titles = [title for (title,) in board.rows(sql, (bench.starts,))]
    echoes, results = [], []
    for title in titles:
        with bench.opened() as terminal:
            bench.key_to_paint(terminal, "/")
            # The number in a title matches that task alone; it goes in one burst.
            results.append(bench.key_until(terminal, title.split()[-1], title))
        with bench.opened() as terminal:
            bench.key_to_paint(terminal, "/")
            words = title.lower()  # unlike the card's
            for end, letter in enumerate(words, 1):
                bench.rest(terminal)
                if end < 4 or letter == " " or terminal.shows(words[:end]):
                    terminal.send(letter)  # its echo could not be told from other text
                else:
                    sent = terminal.send(letter)
                    echoes.append(terminal.wait_for(words[:end], bench.timeout) - sent)
    yield within_a_frame("Filter: key to echo", echoes)
    yield within("Filter: typing to results", results, 0.15)


def load(bench):
    command = [sys.executable, "-m", workers.__name__, bench.home.board().db]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        bench.opened() as terminal,
        subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as writers,
    ):
        writers.stdout.readline()
        samples = _walk(bench, terminal)
        rate = float(writers.communicate()[0])
    row = within_a_frame(f"Key to the detail pane, 50 workers, {rate:.0f} commits/s", samples)
    # A disk too slow to give the load proves nothing.
    yield row._replace(met=row.met and rate >= 0.95 * workers.COMMITS_A_SECOND)


# In this order, those that change the board come last.
MEASURES = {
    "start": start,
    "demo": demo,
    "key": key,
    "idle": idle,
    "board": board_tab,
    "inbox": inbox_tab,
    "swarms": swarms_tab,
    "cron": cron_tab,
    "filter": filter_,
    "commit": commit,
    "load": load,
}
