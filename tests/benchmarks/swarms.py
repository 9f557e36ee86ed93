"""Times the Swarms tab in a real pseudo-terminal, on an ordinary swarm and on an extreme one.

python -m tests.benchmarks.swarms --tasks 1000
"""

import argparse
import sys
import time
from itertools import cycle

from hermes_tui.model.swarm import Worker, entry_text
from hermes_tui.store.kanban import edits, swarms
from hermes_tui.store.kanban.board import Board
from tests.benchmarks import boards, programs, report
from tests.benchmarks.measures import Bench, within, within_a_frame

SIZES = {
    "A swarm of 4 with 20 posts": (0, 4, 20, 100),
    "300 swarms; one of 500 with 10,000 posts and a 1 MB value": (300, 500, 10_000, 2**20),
}


def fill(board, others, workers, posts, longest):
    def start(goal, count):
        members = [Worker("coder", f"Part {n}") for n in range(count)]
        return swarms.create(board, goal, members, verifier="reviewer", synthesizer="writer")

    with board.writing():
        for n in range(others):
            start(f"Other {n}", 4)
        graph = start("The measured one", workers)
        swarms.post(board, graph.root_id, "pulse", 0)
        swarms.post(board, graph.root_id, "long", ("many words " * longest)[:longest])
        for n in range(posts):
            entry = entry_text(f"key_{n % (posts // 2)}", {"score": n, "note": "Checked twice."})
            edits.comment(board, graph.root_id, entry)
    return graph


def rows(bench, board, graph):
    def keys(terminal, pattern):
        turns = zip(range(bench.repeats), cycle(pattern), strict=False)
        return [bench.key_to_paint(terminal, key) for _, key in turns]

    def commits(terminal, name, write):
        def commit(word):
            write(word)
            return time.perf_counter()

        words = (f"{name}-{n}-x" for n in range(bench.repeats))
        return [bench.until(terminal, lambda w=word: commit(w), word) for word in words]

    def post(word):
        swarms.post(board, graph.root_id, "pulse", word)

    def rename(word):
        with board.writing():
            board.execute("UPDATE tasks SET title = ? WHERE id = ?", (word, graph.worker_ids[1]))

    openings = []
    for _ in range(bench.starts):
        with bench.opened() as terminal:
            terminal.wait_for("Swarms (")
            terminal.catch_up(quiet=0.5)
            openings.append(bench.key_until(terminal, "3", "key_0"))
    yield within("Open the tab", openings, 0.1)
    with bench.opened() as terminal:
        bench.key_until(terminal, "3", "key_0")
        yield within("A post to paint", commits(terminal, "post", post), 0.03)
        yield within("A member's change to paint", commits(terminal, "title", rename), 0.03)
        down = "j" if len(graph.worker_ids) > bench.repeats else "jjjkkk"
        yield within_a_frame("Key in the graph", keys(terminal, down))
        bench.key_until(terminal, "l", "read in full")
        bench.key_to_paint(terminal, "j")
        yield within("Read the long value", [bench.key_until(terminal, "\r", "Scroll")], 0.1)
        terminal.press("q")
        terminal.wait_until_gone("Scroll")
        yield within_a_frame("Key in the blackboard", keys(terminal, down))
        terminal.press("h", "h")
        terminal.wait_for("switch")
        terminal.press("j")
        yield within_a_frame("Key in the list", keys(terminal, "j" if down == "j" else "jk"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--repeats", type=int, default=60, help="samples of a key or commit (60)")
    parser.add_argument("--starts", type=int, default=5, help="samples of an opening (5)")
    args = parser.parse_args()
    sys.setswitchinterval(0.0002)  # lets the thread that stamps output cut in at once
    print(report.machine(), "The terminal is {}x{}.".format(*programs.SIZE))
    for tasks in args.tasks:
        for name, size in SIZES.items():
            with (
                boards.scratch_home(tasks, boards.LIVED_IN) as home,
                Board(home, write=True) as board,
            ):
                bench = Bench(home, [], args.repeats, args.starts, idle=0, timeout=30)
                found = [
                    [r.measure, r.cell(r.samples[programs.OURS]), r.goal, report.verdict(r.met)]
                    for r in rows(bench, board, fill(board, *size))
                ]
            report.show(f"{name}, at {tasks:,} tasks", ["Measure", "Time", "Goal", "Result"], found)


if __name__ == "__main__":
    main()
