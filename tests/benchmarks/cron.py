"""Cron beside the real Hermes: a reconcile with NAS far away, and 5,000 jobs.

Run it with `python -m tests.benchmarks.cron`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import report
from tests.support.cron_jobs import add_run, cron, iso, record, tick, write_jobs
from tests.support.faulty_nas import FaultyNas
from tests.support.hermes import Hermes

ROUNDS = 3
PANEL = """
import sys, time
started = time.perf_counter()
from hermes_tui.chronos.overview import Overview, read_profiles
from hermes_tui.store.home import find_home

def screenful():
    rows = Overview(home, read_profiles(home), (), time.time()).rows
    for row in rows[:50]:
        row.verdict, row.warnings, row.words, row.timeline(48)
    return rows

def lap():
    global started
    print(time.perf_counter() - started)
    started = time.perf_counter()

home = find_home()
rows = screenful()
lap()
sum(row.troubled for row in rows)
lap()
screenful()
lap()
path = home.root / "cron" / "jobs.json"
path.write_text(path.read_text().replace('"job ', '"job: ', 1))
started = time.perf_counter()
screenful()
lap()
"""


def timed(command, env):
    started = time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True)
    return time.perf_counter() - started


def ours(*words):
    return [sys.executable, "-m", "hermes_tui", "cron", *words]


def compared(label, our_times, their_times):
    ratio = median(their_times) / median(our_times)
    return label, report.timing(our_times), report.timing(their_times), f"{ratio:.1f}×"


def fill(root, size):
    """Half intervals and half cron expressions, of which few are alike."""
    from hermes_tui.model.cron.clock import Zone
    from hermes_tui.model.cron.expression import next_match

    jobs = [record(f"{n:012x}", prompt="Summarise the news. " * 10) for n in range(size)]
    for n, job in enumerate(jobs[::2]):
        expr = f"{n % 60} {n // 60 % 24} * * *"
        job |= {"schedule": cron(expr), "schedule_display": expr}
        job["next_run_at"] = Zone().stamp(next_match(expr, None, time.time()))
    write_jobs(root, *jobs)
    tick(root)


def reconcile(root):
    hermes, sides = Hermes(root), ([], [])
    theirs = "from cron.scheduler_provider import resolve_cron_scheduler as r; r().reconcile()"
    fill(root, 200)
    with FaultyNas(delay=0.05) as nas:
        nas.configure(root)
        for _ in range(ROUNDS):
            for times, command in zip(
                sides, (ours("reconcile"), [hermes.python, "-c", theirs]), strict=True
            ):
                nas.timers.clear()
                times.append(timed(command, hermes.env))
                assert len(nas.timers) == 200
    row = compared("Arm 200 jobs, NAS 50 ms away", *sides)
    met = report.verdict(median(sides[1]) >= 8 * median(sides[0]))
    header = ("Whole process", "hermes-tui", "Hermes", "Faster", "Goal: 8×")
    report.show("Reconcile", header, [(*row, met)])


def commands(root):
    hermes, job, rows = Hermes(root), f"{2500:012x}", []
    fill(root, 5000)
    for words in (
        ("list",),
        ("status",),
        ("create", "every 1h", "Write"),
        ("edit", job, "--name", "new"),
        ("pause", job),
        ("remove", job),
    ):
        sides = [], []
        for _ in range(ROUNDS):
            for times, command in zip(
                sides, (ours(*words), [hermes.binary, "cron", *words]), strict=True
            ):
                fill(root, 5000)
                times.append(timed(command, hermes.env))
        rows.append(compared(f"`cron {words[0]}`", *sides))
    report.show("Commands on 5,000 jobs", ("Command", "hermes-tui", "Hermes", "Faster"), rows)


def panel(root):
    env, rows = Hermes(root).env, []
    for size in (50, 5000):
        fill(root, size)
        for n in range(100):
            add_run(root, f"{n % 50:012x}", iso(-n * 60), iso(1 - n * 60))
        command = [sys.executable, "-c", PANEL]
        laps = [subprocess.check_output(command, env=env).split() for _ in range(ROUNDS)]
        rows.append(
            (f"{size:,}", *(report.timing([*map(float, lap)]) for lap in zip(*laps, strict=True)))
        )
    header = ("Jobs", "Imports and 50 rows", "Judging all", "Again, unchanged", "After an edit")
    report.show("What the panel needs, without drawing", header, rows)


if __name__ == "__main__":
    print(report.machine())
    for measure in (reconcile, commands, panel):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch) / "home")
