"""Times commands as whole processes, beside the real `hermes kanban`.

    python -m tests.benchmarks.commands --all --tasks 100 10000 --shapes lived-in chain

Not timed: tail, watch and daemon never end, specify and decompose wait for a model, and the
review verbs need a board newer than Hermes 0.19's.
"""

import argparse
import re
import subprocess
import time
from statistics import median

from hermes_tui.model.new_task import NewTask
from hermes_tui.store.kanban import attachments, blocking, claims, creation
from hermes_tui.store.kanban.board import Board
from tests.benchmarks import boards, programs, report
from tests.support.hermes import Hermes

# A word in capitals is filled in by `Subjects`, before the clock starts.
WITH_GOALS = ("list --status blocked", "show FIRST", "stats", "unblock BLOCKED")
IN_BOTH = (
    "list",
    "list --json",
    "show FIRST --json",
    "diagnostics",
    "assignees",
    "runs FIRST",
    "context FIRST",
    "log LOGGED",
    "attachments FIRST",
    "notify-list",
    "boards list",
    "init",
    "create Timed --assignee coder",
    "comment FIRST Noted.",
    "edit DONE --result Changed.",
    "assign READY writer",
    "reassign RUNNING writer --reclaim",
    "link READY FIRST",
    "unlink LINKED",
    "block RUNNING Why?",
    "schedule READY Later.",
    "promote BLOCKED",
    "reclaim RUNNING",
    "archive READY",
    "claim READY",
    "heartbeat RUNNING",
    "complete RUNNING --result Done.",
    "swarm Goal --worker coder:One --verifier reviewer --synthesizer writer",
    "attach READY FILE",
    "attach-rm ATTACHMENT",
    "notify-subscribe FIRST --platform telegram --chat-id 1",
    "notify-unsubscribe SUBSCRIBED --platform telegram --chat-id 1",
    "dispatch --dry-run",
    "gc --event-retention-days 365",  # keeps every event, so each run has the same work
)
OURS_ALONE = ("why FIRST", "why WAITING", "blackboard SWARM", "post SWARM key 1")
OUTSIDE_KANBAN = ("inbox", "doctor")


class Failed(Exception):
    """A command that did not do its work has no time."""


class Subjects:
    """What commands act on. One that changes a task gets a new task each time."""

    def __init__(self, home):
        self.home = home

    def fill(self, line):
        words = []
        with Board(self.home, write=True) as self.board:
            for word in line.split():
                filled = getattr(self, word.lower())() if word.isupper() else word
                words += filled if isinstance(filled, list) else [str(filled)]
        return words

    def first(self):
        """The task that an odd shape hangs on."""
        return programs.in_column(self.home, "blocked", 1)[0][0]

    def waiting(self):
        """In the chain, its far end."""
        return self.board.value(
            "SELECT id FROM tasks WHERE status = 'todo' ORDER BY rowid DESC LIMIT 1"
        )

    def done(self):
        return self.board.value("SELECT id FROM tasks WHERE status = 'done' LIMIT 1")

    def swarm(self):
        """The largest."""
        return self.board.value(
            "SELECT task_id FROM task_runs WHERE metadata LIKE '%kanban_swarm_v1%' "
            "ORDER BY json_extract(metadata, '$.worker_count') DESC, id LIMIT 1"
        )

    def ready(self, *parents):
        return creation.create(self.board, NewTask("Timed", None, "coder", parents)).task.id

    def running(self):
        return claims.claim(self.board, self.ready()).task.id

    def blocked(self):
        return blocking.block(self.board, self.ready(), "Which one?").task.id

    def linked(self):
        parent = self.ready()
        return [parent, self.ready(parent)]

    def file(self):
        return self.home.root / "config.yaml"

    def attachment(self):
        return attachments.attach(self.board, self.ready(), self.file(), by="default").id

    def subscribed(self):
        task_id = self.ready()
        self.board.execute(
            "INSERT INTO kanban_notify_subs (task_id, platform, chat_id, created_at) "
            "VALUES (?, 'telegram', '1', 0)",
            (task_id,),
        )
        return task_id

    def logged(self):
        task_id = self.first()
        self.board.paths.logs.mkdir(parents=True, exist_ok=True)
        (self.board.paths.logs / f"{task_id}.log").write_text("Running the tests.\n" * 5000)
        return task_id


def run(command, env, timeout):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    began = time.perf_counter()
    try:
        done = subprocess.run(command, env=env, cwd=env["HOME"], timeout=timeout, **quiet)
    except subprocess.TimeoutExpired:
        raise Failed(f"timed out after {timeout:g} s") from None
    took = time.perf_counter() - began
    found_something = command[1] == "doctor" and done.returncode == 1 and not done.stderr
    if done.returncode and not found_something:
        last_line = done.stderr.decode().strip().rpartition("\n")[2]
        raise Failed(f"exit {done.returncode}: {last_line[:70]}")
    return took


def row(home, line, goal, args):
    hermes, subjects = Hermes(home.root), Subjects(home)
    env = hermes.env | {"HERMES_BIN": str(hermes.binary)}  # a dry run still looks for a worker
    group = [] if line in OUTSIDE_KANBAN else ["kanban"]
    samples, failures = {programs.COMMAND: []}, {}
    if line in WITH_GOALS or (line in IN_BOTH and not args.alone):
        samples[hermes.binary] = []
    for round_ in range(args.repeats + 1):  # the first only warms the caches
        for program in [program for program in samples if program not in failures]:
            try:
                took = run([program, *group, *subjects.fill(line)], env, args.timeout)
                samples[program] += [took] if round_ else []
            except Failed as failure:
                failures[program] = str(failure)
    mine, theirs = (samples.get(program, []) for program in (programs.COMMAND, hermes.binary))
    cells = [
        failures.get(programs.COMMAND) or report.timing(mine),
        failures.get(hermes.binary) or report.timing(theirs),
    ]
    gain = median(theirs) / median(mine) if theirs and not failures else None
    cells.append(f"{report.number(gain)}×" if gain else report.NOTHING)
    outcome = report.verdict(gain >= goal) if gain else "**not measured**"
    name = re.sub(r" --(platform|worker).*", " …", line)
    return [f"`{name}`", *cells, *([f"{goal}×", outcome] if line in WITH_GOALS else ["", ""])]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    boards.add_options(parser)
    every = (*WITH_GOALS, *OUTSIDE_KANBAN, *OURS_ALONE, *IN_BOTH)
    verbs = sorted({line.split()[0] for line in every})
    add = parser.add_argument
    add("--all", dest="verbs", action="store_const", const=verbs, help="time every verb")
    add("--verbs", nargs="+", choices=verbs, metavar="VERB", help="time these verbs")
    add("--alone", action="store_true", help="run Hermes only where there is a goal")
    add("--repeats", type=int, default=9, help="runs of each command (9)")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="the longest run (120)")
    args = parser.parse_args()
    lines = [line for line in every if line.split()[0] in args.verbs] if args.verbs else WITH_GOALS
    print(report.machine())
    header = ["Command", "hermes-tui", "hermes kanban", "Faster", "Goal", "Result"]
    for shape in args.shapes:
        for tasks in args.tasks:
            with boards.scratch_home(tasks, shape) as home:
                rows = [row(home, line, 20 if tasks >= 100_000 else 5, args) for line in lines]
            report.show(boards.describe(tasks, shape), header, rows)


if __name__ == "__main__":
    main()
