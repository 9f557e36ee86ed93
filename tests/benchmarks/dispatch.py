"""Times the daemon: from ready to the worker's first instruction, and its CPU when idle and busy.

python -m tests.benchmarks.dispatch --tasks 1000 100000
"""

import argparse
import os
import random
import select
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

from hermes_tui.model.new_task import NewTask
from hermes_tui.store.kanban import blocking, completion, creation, reads
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.settings import save_settings
from tests.benchmarks import boards, report
from tests.benchmarks.programs import environment

GOAL_SECONDS, GOAL_IDLE = 0.1, 0.3
PROFILE = "probe"


@contextmanager
def daemon(home, fifo):
    """The board's own queue stays where it is, as only the probe's profile is dispatched."""
    with (home.root / "config.yaml").open("a") as config:
        config.write("kanban: {max_in_progress: 10000, dispatch_profiles: []}\n")
    words = ["sh", "-c", 'echo > "$0"; exec sleep 60', str(fifo)]
    save_settings(home, "workers", **{PROFILE: {"command": words}})
    argv = [sys.executable, "-m", "hermes_tui", "kanban", "daemon"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, env=environment(home), **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(3)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


@contextmanager
def busy(home):
    argv = [sys.executable, "-m", "tests.benchmarks.workers", home.board().db]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield
        process.communicate()


def cpu_share(process, seconds):
    def used():
        if not sys.platform.startswith("linux"):
            return sum(process.cpu_times()[:2])
        # In nanoseconds, where cpu_times() has steps of 10 ms.
        paths = [f"/proc/{process.pid}/task/{thread.id}/schedstat" for thread in process.threads()]
        return sum(int(Path(path).read_text().split()[0]) for path in paths) / 1e9

    before, began = used(), time.perf_counter()
    time.sleep(seconds)
    return 100 * (used() - before) / (time.perf_counter() - began)


def starts(home, signals, count, *, by_parent=False):
    """Seconds from the commit that frees a task to its worker's first write."""
    samples = []
    with Board(home, write=True) as board:
        for _ in range(count):
            with board.writing():
                parents = [creation.create(board, NewTask("Parent")).task.id] if by_parent else []
                task = creation.create(board, NewTask("Probe", None, PROFILE, parents)).task.id
                if not by_parent:
                    blocking.block(board, task, "Go on?")
            time.sleep(random.uniform(0.2, 0.4))
            if by_parent:
                completion.complete(board, parents[0], "Done.")
            else:
                blocking.unblock(board, task)
            began = time.perf_counter()
            assert select.select([signals], [], [], 30)[0], "no worker started"
            samples.append(time.perf_counter() - began)
            os.read(signals, 1)
            completion.complete(board, task, "Done.")  # which also stops the worker
            assert len(reads.runs(board, task)) == (1 if by_parent else 2)
    return samples


def measure(home, count, seconds):
    fifo = home.root.parent / "started"
    os.mkfifo(fifo)
    signals = os.open(fifo, os.O_RDWR)
    with daemon(home, fifo) as process:
        idle = cpu_share(process, seconds)
        timings = {
            "Unblock to worker started": starts(home, signals, count),
            "Parent done to worker started": starts(home, signals, count, by_parent=True),
        }
        with busy(home):
            loaded = cpu_share(process, seconds / 2)
            timings["Unblock to worker started, 200 commits/s"] = starts(home, signals, count)
        memory = process.memory_info().rss / 2**20
    os.close(signals)
    return [
        *(
            (
                name,
                report.timing(samples),
                "≤ 100 ms",
                report.verdict(median(samples) <= GOAL_SECONDS),
            )
            for name, samples in timings.items()
        ),
        ("Idle CPU", f"{idle:.2f}%", f"≤ {GOAL_IDLE}%", report.verdict(idle <= GOAL_IDLE)),
        ("CPU at 200 commits/s", f"{loaded:.1f}%", report.NOTHING, report.NOTHING),
        ("Memory", f"{memory:.0f} MB", report.NOTHING, report.NOTHING),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    boards.add_options(parser)
    parser.add_argument("--samples", type=int, default=20, metavar="N")
    parser.add_argument("--idle", type=float, default=20, metavar="SECONDS")
    args = parser.parse_args()
    print(report.machine())
    for shape in args.shapes:
        for tasks in args.tasks:
            with boards.scratch_home(tasks, shape) as home:
                rows = measure(home, args.samples, args.idle)
            title = f"The daemon on {boards.describe(tasks, shape)}"
            report.show(title, ("Measure", "Result", "Goal", "Verdict"), rows)


if __name__ == "__main__":
    main()
