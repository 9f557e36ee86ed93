"""The app under random keys while the real Hermes writes: do memory and handles stay flat?

`python -m tests.benchmarks.soak --minutes 20`
"""

import argparse
import random
import time

import psutil

from tests.benchmarks import boards, programs, report
from tests.support.hermes import Hermes

# Keeps the open part of the board the same size, so that any growth is the app's own.
WRITER = """
import select, sys
from hermes_cli import kanban_db as kb
db, rounds = kb.connect(), 0
while not select.select([sys.stdin], [], [], 0)[0]:
    task = kb.create_task(db, title=f"Soak {rounds}", assignee="coder")
    for step in (
        lambda: kb.claim_task(db, task),
        lambda: kb.add_comment(db, task, "coder", f"Note {rounds}"),
        lambda: kb.block_task(db, task, reason=f"Question {rounds}?"),
        lambda: kb.unblock_task(db, task),
        lambda: kb.complete_task(db, task, result="Done."),
    ):
        select.select([sys.stdin], [], [], 0.2)
        step()
    rounds += 1
print(rounds * 6)
"""
MOVES = [*"jjjkkhl]gG1112334", "z", "T", "\r"]
DIALOGS = ["?", "u", "v", "w", "n", "m", "B", "\x10fix", "/test"]
COMMENT = "1cSeen\r"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--tasks", type=int, default=10_000)
    args = parser.parse_args()
    print(report.machine())
    dice, rows, presses = random.Random(1), [], 0
    with (
        boards.scratch_home(args.tasks) as home,
        programs.ours(home).start() as terminal,
        Hermes(home.root).start(WRITER) as writer,
    ):
        terminal.wait_for("Todo")
        app, began = psutil.Process(terminal.process.pid), time.monotonic()
        for tenth in range(1, 11):
            while time.monotonic() < began + args.minutes * 6 * tenth:
                keys = dice.choice(DIALOGS + [COMMENT] + MOVES * 2)
                for burst in (keys, "\x1b") if keys not in MOVES else (keys,):
                    terminal.send(burst)
                    time.sleep(0.2)
                    terminal.catch_up(timeout=0.1)
                terminal.output.clear()
                presses += 1
            assert terminal.process.poll() is None, terminal.text
            assert writer.poll() is None, "Hermes stopped writing"
            memory = f"{app.memory_info().rss / 1e6:.1f} MB"
            rows.append(
                [f"{args.minutes * tenth / 10:g}", memory, app.num_fds(), app.num_threads()]
            )
        commits = int(writer.communicate("\n")[0])
    title = f"Soak: {presses:,} actions, {commits:,} commits by Hermes"
    report.show(title, ["Minute", "Memory", "Handles", "Threads"], rows)


if __name__ == "__main__":
    main()
