"""`cron drift` and `cron reconcile`, and the reconcile that follows each edit."""

import argparse
import sys
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from hermes_tui.chronos.overview import look
from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.cron import shapes
from hermes_tui.cli.cron.reading import named_profile, tell_unreadable
from hermes_tui.cli.output import say, say_json, say_table, warn
from hermes_tui.model import text
from hermes_tui.model.cron import drift
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store.cron.chronos import read_chronos
from hermes_tui.store.home import Home

if TYPE_CHECKING:
    from hermes_tui.chronos.reconcile import Report

_NO_CHRONOS = "No profile uses Chronos, so NAS has no timers to keep."
_MOST_FAILURES_TOLD = 5


def configure_drift(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    parser.set_defaults(run=_drift)


def configure_reconcile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the plan and change nothing")
    add_json(parser)
    parser.set_defaults(run=_reconcile)


def _drift(home: Home, args: argparse.Namespace) -> int:
    overview = look(home, time.time(), named_profile(home, args))
    rows = [row for row in overview.rows if row.drift]
    setups = [section.profile.chronos for section in overview.sections]
    unasked = [listing.error for listing in overview.listings if listing.error]
    unasked += [setup.problem for setup in setups if setup and setup.problem]
    jobs = [
        {"id": row.job.id or None, "name": row.job.name, "profile": row.job.profile}
        | shapes.drift_json(row)
        for row in rows
    ]
    orphans = [shapes.orphan_json(orphan) for orphan in overview.orphans]
    states = Counter(entry["state"] for entry in jobs + orphans)
    if args.json:
        profiles = [shapes.profile_json(section) for section in overview.sections]
        say_json({"jobs": jobs, "orphans": orphans, "profiles": profiles})
    elif states:
        keys = ("id", "name", "profile", "state", "wanted", "armed", "schedule_id")
        say_table(
            ("ID", "Name", "Profile", "NAS drift", "Wanted", "Armed", "Schedule id"),
            [[text.line(entry.get(key), 40) or "-" for key in keys] for entry in jobs + orphans],
        )
        summary = ", ".join(f"{number:,} {state}" for state, number in states.most_common())
        say(f"\n{summary}." + " Run `hermes-tui cron reconcile`." * bool(overview.plan))
    elif all(setup and not setup.chosen for setup in setups):
        say(_NO_CHRONOS)
    elif not unasked and not any(section.profile.problems for section in overview.sections):
        say("There are no jobs and no timers.")
    for reason in dict.fromkeys(unasked):
        warn(f"hermes-tui: {reason}")
    if tell_unreadable(overview) or unasked:
        return Failure.exit_status
    return Refused.exit_status if states.keys() - {drift.IN_SYNC} else 0


def _reconcile(home: Home, args: argparse.Namespace) -> int:
    profile = named_profile(home, args)
    report = _run(home, profile, dry_run=args.dry_run)
    for name in [profile] if profile else home.profiles():
        with suppress(Failure):  # the report has it already
            if (idle := read_chronos(home, name).problem) and idle not in report.problems:
                report.problems.append(idle)
    steps = [shapes.step_json(*outcome) for outcome in report.outcomes]
    if args.json:
        say_json({"dry_run": args.dry_run, "steps": steps, "problems": report.problems})
    elif steps:
        keys = ("action", "id", "name", "wanted", "armed")
        done = "planned" if args.dry_run else "done"
        say_table(
            ("Step", "ID", "Name", "Wanted", "Was armed", "Result"),
            [
                [*(text.line(step[key], 40) or "-" for key in keys), step["error"] or done]
                for step in steps
            ],
        )
        failed = len(report.failures)
        say(f"\n{text.count(len(steps) - failed, 'step')} {done}, {failed:,} failed.")
    elif report.ok:
        say("NAS is in sync." if report.listings else _NO_CHRONOS)
    for problem in report.problems:
        warn(f"hermes-tui: {problem}")
    return Failure.exit_status if report.problems else Refused.exit_status * bool(report.failures)


def _run(
    home: Home, profile: str | None, *, dry_run: bool = False, brief: bool = False
) -> "Report":
    import asyncio

    from hermes_tui.chronos.client import BRIEF, PATIENT
    from hermes_tui.chronos.reconcile import reconcile

    def show(finished: int, planned: int) -> None:
        # The cursor stays at the start of the line, so that what comes next covers the count.
        count = f"Telling NAS: {finished:,} of {planned:,}" if finished < planned else ""
        sys.stderr.write(f"{count:<40}\r")

    progress = show if sys.stderr.isatty() else None
    patience = BRIEF if brief else PATIENT
    return asyncio.run(
        reconcile(home, profile, dry_run=dry_run, progress=progress, patience=patience)
    )


def tell_nas(home: Home, profile: str | None, job_id: str = "") -> "Report | None":
    """Reconcile after a change to a job, and say what failed. None if NAS is not in use."""
    with suppress(Failure):  # the reconcile reports it
        names = [profile] if profile else home.profiles()
        if not any(read_chronos(home, name).active for name in names):
            return None
    report = _run(home, profile, brief=True)
    failures = sorted(report.failures, key=lambda outcome: outcome.step.job_id != job_id)
    for step, error in failures[:_MOST_FAILURES_TOLD]:
        job = text.line(step.job.label if step.job else step.job_id, 80)
        warn(f"hermes-tui: NAS did not {step.action} {job}: {error}")
    for problem in report.problems:
        warn(f"hermes-tui: {problem}")
    if not report.ok:
        warn("hermes-tui: The change is saved; run `hermes-tui cron reconcile` to tell NAS again.")
    return report


def exit_status(report: "Report | None") -> int:
    return Refused.exit_status if report and not report.ok else 0
