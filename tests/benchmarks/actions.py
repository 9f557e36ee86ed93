"""Every action of the screen, from its key to its result, in a real pseudo-terminal.

`python -m tests.benchmarks.actions --tasks 100 10000 100000`, or `--shapes chain comments`.
"""

import argparse
import re

from tests.benchmarks import boards, report
from tests.benchmarks.measures import Bench

ESCAPE, ENTER = "\x1b", "\r"
DIALOG = re.compile(r"esc (Close|Keep draft|Cancel)")

# (name, keys that lead up to it, the key that is timed, what it brings, the key that leaves it)
LOOKS = [
    ("Help", "", "?", DIALOG, ESCAPE),
    ("Palette", "", "\x10", "Store an answer", ESCAPE),
    ("Palette: find a task", "\x10", "000050", re.compile(r"t_\w+  \w+ \w+ 000050"), ESCAPE),
    ("Boards", "", "B", "(open)", ESCAPE),
    ("Activity", "", "v", re.compile(r"▌(\d\d:\d\d:\d\d|\w+ \d\d  )"), ESCAPE),
    ("Worker's view", "", "w", "What a worker on", ESCAPE),
    ("Unblock prompt", "", "u", "Your answer", ESCAPE),
    ("New task form", "", "n", "Time limit", ESCAPE),
    ("Edit form", "", "e", "enter Edit", ESCAPE),
    ("Move list", "", "m", "enter Move", ESCAPE),
    ("Link list", "", "L", re.compile(r"▌. t_\w+  "), ESCAPE),
    ("Lanes by assignee", "", "z", "╭ @ ", "z"),
    ("Show archived", "", ".", "Archived", "."),
    ("Switch theme", "", "T", None, "T"),
    ("Detail: next page", "", "]", None, ""),
    ("Last card of a column", "", "G", None, "g"),
]
# One task goes through these in turn, and ends as it began, in blocked.
CHANGES = [
    ("Comment", "cNoted", ENTER, "Commented on"),
    ("Raise priority", "", "+", "Raised the"),
    ("Assign", "aops", ENTER, "Gave ops"),
    ("Edit", "e!", ENTER, "Edited"),
    ("Answer and unblock", "uYes", ENTER, "Unblocked"),
    ("Block", "bWhy", ENTER, "Blocked t_"),
]
ENDINGS = [
    ("Create", "nFresh", ENTER, "Created t_"),
    ("Complete", "dDone", ENTER, "Completed t_"),
    ("Archive", "", "x", "Archived t_"),
]


def measure(home, repeats):
    bench = Bench(home, [], repeats, 1, 0, 60)
    samples = {}

    def timed(terminal, name, lead, key, wanted):
        terminal.send(lead)
        terminal.catch_up(quiet=0.25)
        if wanted:
            took = bench.key_until(terminal, key, wanted)
        else:
            took = bench.key_to_paint(terminal, key)
        samples.setdefault(name, []).append(took)

    with bench.opened() as terminal:
        terminal.catch_up(quiet=1.0, timeout=10)
        for *step, leave in LOOKS:
            for _ in range(repeats):
                timed(terminal, *step)
                terminal.send(leave)
                terminal.catch_up(quiet=0.2)
        for steps in (CHANGES, ENDINGS):
            for _ in range(repeats):
                for step in steps:
                    timed(terminal, *step)
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    boards.add_options(parser)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print(report.machine())
    columns = {}
    for tasks in args.tasks:
        for shape in args.shapes:
            with boards.scratch_home(tasks, shape) as home:
                columns[boards.describe(tasks, shape)] = measure(home, args.repeats)
    names = [step[0] for step in (*LOOKS, *CHANGES, *ENDINGS)]
    rows = [[name, *(report.timing(found[name]) for found in columns.values())] for name in names]
    report.show("Key to result", ["Action", *columns], rows)


if __name__ == "__main__":
    main()
