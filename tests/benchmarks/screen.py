"""Times the app in a real pseudo-terminal, beside an empty Textual app and its peers.

python -m tests.benchmarks.screen --tasks 1000 --shapes lived-in cron --measures start cron
"""

import argparse
import sys

from tests.benchmarks import boards, programs, report
from tests.benchmarks.measures import MEASURES, Bench
from tests.support.terminal import NotShown


def rows(bench, measures, names, verbose):
    for measure in measures:
        try:
            for row in MEASURES[measure](bench):
                cells = [
                    row.cell(row.samples[name]) if name in row.samples else report.NOTHING
                    for name in names
                ]
                yield [row.measure, *cells, row.goal, report.verdict(row.met)]
        except NotShown as failure:
            if verbose:
                print(f"{measure}: {failure}", file=sys.stderr)
            blanks = [report.NOTHING] * len(names)
            yield [measure, str(failure).splitlines()[0], *blanks, "**not measured**"]


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    boards.add_options(parser)
    add = parser.add_argument
    add("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    add("--peers", nargs="+", choices=programs.PEERS, default=[], help="time these too")
    add("--install", action="store_true", help="first install the peers, each on its own")
    add("--repeats", type=int, default=60, help="samples of a key or a commit (60)")
    add("--starts", type=int, default=9, help="samples that need a new process (9)")
    add("--idle", type=float, default=30, metavar="SECONDS", help="time spent idle (30)")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="the longest wait (60)")
    add("--verbose", action="store_true", help="print the screen of a measure that fails")
    args = parser.parse_args()
    for name in args.peers:
        if args.install:
            programs.install(name)
        elif not programs.is_installed(name):
            parser.error(f"{name} is not installed; add --install")
    return args


def main():
    args = parse()
    sys.setswitchinterval(0.0002)  # lets the thread that stamps output cut in at once
    names = [programs.OURS, programs.EMPTY, *args.peers]
    measures = [name for name in MEASURES if name in args.measures]
    print(report.machine(), "The terminal is {}x{}.".format(*programs.SIZE))
    for shape in args.shapes:
        for tasks in args.tasks:
            with boards.scratch_home(tasks, shape) as home:
                bench = Bench(home, args.peers, args.repeats, args.starts, args.idle, args.timeout)
                found = list(rows(bench, measures, names, args.verbose))
            report.show(boards.describe(tasks, shape), ["Measure", *names, "Goal", "Result"], found)
            for name, why in bench.failed_peers.items():
                print(f"\n{name} was left out once it failed: {why}.")


if __name__ == "__main__":
    main()
