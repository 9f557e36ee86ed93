"""`cron list`, `show`, `status` and `runs`."""

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from hermes_tui.chronos.findings import key_check, orphan_findings, profile_findings, remarks
from hermes_tui.chronos.overview import Overview, Row, Section, look
from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.cron import shapes
from hermes_tui.cli.output import say, say_json, say_table, warn
from hermes_tui.model import text
from hermes_tui.model.cron import verdict
from hermes_tui.model.cron.run import Run
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.times import relative, span
from hermes_tui.store.cron import history
from hermes_tui.store.cron.edits import find_job
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.home import DEFAULT, Home

MAX_RUNS = 500
_RUN_COLUMNS = ("Status", "Took", "Source", "Error")


def add_job(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="the job's id or name")


def configure_list(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="include paused and finished jobs")
    add_json(parser)
    parser.set_defaults(run=list_jobs)


def configure_show(parser: argparse.ArgumentParser) -> None:
    add_job(parser)
    add_json(parser)
    parser.set_defaults(run=_show)


def configure_status(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    parser.set_defaults(run=_status)


def configure_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", nargs="?", metavar="JOB", help="only this job's runs")
    parser.add_argument("--limit", type=int, default=20, help=f"1 to {MAX_RUNS} (default: 20)")
    add_json(parser)
    parser.set_defaults(run=_runs)


def named_profile(home: Home, args: argparse.Namespace) -> str | None:
    """Reading covers every profile unless `--profile` names one."""
    return home.profile if args.profile else None


def tell_unreadable(overview: Overview) -> int:
    """Name the files that could not be read, and return the exit status for that."""
    problems = [why for section in overview.sections for why in section.profile.problems]
    for problem in dict.fromkeys(problems):
        warn(f"hermes-tui: {problem}")
    return Failure.exit_status if problems else 0


def say_fields(fields: Iterable[tuple[str, object]]) -> None:
    for name, value in fields:
        if value:
            say(f"  {name + ':':<12}{text.line(value)}")


def list_jobs(home: Home, args: argparse.Namespace) -> int:
    overview = look(home, time.time(), named_profile(home, args))
    rows = [row for row in overview.rows if args.all or row.job.enabled or row.drifted]
    if args.json:
        say_json(_overview_json(overview, rows))
        return tell_unreadable(overview)
    if rows:
        _say_jobs(rows)
    elif not overview.rows and all(section.profile.file for section in overview.sections):
        say(f"There are no cron jobs in {home.root}; add one with `hermes-tui cron create`.")
    if hidden := len(overview.rows) - len(rows):
        say(f"{text.count(hidden, 'paused or finished job')} not shown; add --all.")
    lines = []
    for section in overview.sections:
        if any(job.enabled for job in section.profile.jobs):
            lines += [f"{section.profile.name}: {note}" for note in section.profile.notes]
            lines.append(f"{section.profile.name}: {section.trigger.evidence}")
    lines += [*_troubles(rows), *(f"{f.subject}: {f.sentence}" for f in orphan_findings(overview))]
    if lines:
        say("\n" + "\n".join(map(text.line, lines)))
    return tell_unreadable(overview)


def _overview_json(overview: Overview, rows: Sequence[Row]) -> shapes.Json:
    return {
        "jobs": [shapes.job_json(row) for row in rows],
        "orphans": [shapes.orphan_json(orphan) for orphan in overview.orphans],
        "profiles": [shapes.profile_json(section) for section in overview.sections],
    }


def _say_jobs(rows: Sequence[Row]) -> None:
    results = [verdict.last_result(row.job) for row in rows]
    columns = {
        "ID": [row.job.id or "?" for row in rows],
        "Name": [text.line(row.job.name, 32) for row in rows],
        "Profile": [row.job.profile for row in rows],
        "Schedule": [text.line(row.job.schedule.display, 28) or "?" for row in rows],
        "Next run": [_next_run(row) or "-" for row in rows],
        "Verdict": [row.verdict.state + " !" * bool(row.warnings) for row in rows],
        "Result": [result for result, _ in results],
        "Delivery": [delivery for _, delivery in results],
        "NAS drift": [row.drift.state if row.drift else "" for row in rows],
    }
    if set(columns["Profile"]) == {DEFAULT}:
        del columns["Profile"]
    shown = {name: [cell or "-" for cell in cells] for name, cells in columns.items() if any(cells)}
    say_table(list(shown), zip(*shown.values(), strict=True))


def _next_run(row: Row) -> str:
    due = row.job.next_run
    if due is None or not row.job.enabled:
        return ""
    return f"{row.zone.show(due)} ({relative(due, row.section.now, 2)})"


def _troubles(rows: Iterable[Row]) -> list[str]:
    """What is wrong with each job, but for what its profile's line says of all of them."""
    lines = []
    for row in rows:
        if row.troubled:
            shared = row.section.trigger.evidence
            for severity, sentence in remarks(row):
                if severity != "ok" and not sentence.endswith(f": {shared}"):
                    lines.append(f"{text.line(row.job.label, 80)}: {sentence.removesuffix(shared)}")
    return lines


def _status(home: Home, args: argparse.Namespace) -> int:
    overview = look(home, time.time(), named_profile(home, args))
    if args.json:
        whole = _overview_json(overview, overview.rows)
        for section, entry in zip(overview.sections, whole["profiles"], strict=True):
            if keys := key_check(section):
                entry["chronos"] |= {"keys_reachable": keys[0], "keys": keys[1]}
        say_json(whole)
        return tell_unreadable(overview)
    for section in overview.sections:
        say(f"Profile {section.profile.name}")
        say_fields(_profile_fields(section))
        for line in _troubles(section.rows):
            say(f"  ! {text.line(line)}")
    for finding in orphan_findings(overview):
        say(text.line(f"! {finding.subject}: {finding.sentence}"))
    return tell_unreadable(overview)


def _profile_fields(section: Section) -> list[tuple[str, object]]:
    profile, now = section.profile, section.now
    states = Counter(row.verdict.state for row in section.rows)
    jobs = ", ".join(f"{number:,} {state}" for state, number in states.most_common()) or "none"
    fields: list[tuple[str, object]] = [
        ("Trigger", section.trigger.evidence),
        ("Zone", profile.zone.name),
        ("Jobs", jobs if profile.file else "unknown: the file cannot be read"),
    ]
    coming = [row for row in section.rows if row.verdict.state == verdict.WILL_FIRE]
    if coming:
        first = min(coming, key=lambda row: row.verdict.at or 0)
        fields.append(("Next", f"{first.job.label}, {_next_run(first)}"))
    setup = profile.chronos
    if setup and setup.chosen:
        keys = key_check(section)
        fields += [
            ("Portal", setup.portal_url),
            ("Callback", setup.callback_url or "not set"),
            ("Audience", setup.expected_audience or "not set"),
            ("Keys", keys[1] if keys else "not set"),
            ("Token", setup.token.describe(now) if setup.token else "none"),
        ]
    told = {section.trigger.evidence, *profile.problems}
    return fields + [
        ("Warning", finding.sentence)
        for finding in profile_findings(section)
        if finding.severity != "ok" and finding.sentence not in told
    ]


def _show(home: Home, args: argparse.Namespace) -> int:
    job = find_job(home, args.job, elsewhere=not args.profile)
    overview = look(home, time.time(), job.profile)
    row = next((r for r in overview.rows if (r.job.id, r.job.name) == (job.id, job.name)), None)
    if row is None:
        raise Refused(f"{job.label} has just been changed or removed; try again.")
    job, zone = row.job, row.zone
    entries = history.read_history(home, job.profile, job.id, zone, 10)
    saved = next((entry.output for entry in entries if entry.output), None)
    output = history.read_output(saved) if saved else None
    if args.json:
        past = [
            {
                "at": shapes.stamp(zone, at),
                "run": run and shapes.run_json(run, job.profile),
                "output": path and str(path),
            }
            for at, run, path in entries
        ]
        times = [zone.stamp(instant) for instant in row.next_times()]
        say_json({**shapes.job_json(row), "next_times": times, "history": past, "output": output})
        return 0
    result, delivery = verdict.last_result(job)
    timer = row.drift and row.drift.timer
    say(text.line(job.label))
    say_fields(
        [
            *(("Verdict" if i == 0 else "Warning", s) for i, (_, s) in enumerate(remarks(row))),
            ("Profile", job.profile),
            ("Schedule", f"{job.schedule.display or '?'}: {row.words} ({zone.name})"),
            *(("Next", zone.show(instant)) for instant in row.next_times()),
            ("Runs", f"{job.completed:,}" + (f" of {job.times:,}" if job.times else "")),
            ("NAS drift", row.drift and row.drift.state),
            ("Armed", timer and f"{zone.show(timer.instant)} as {timer.schedule_id or '?'}"),
            ("Last run", result and f"{result}, {zone.show(job.last_run)}"),
            ("Delivery", f"to {job.deliver}" + (f"; last time: {delivery}" if delivery else "")),
            ("Script", job.script and job.script + " (no agent)" * job.no_agent),
            ("Skills", ", ".join(job.skills)),
            ("Workdir", job.workdir),
        ]
    )
    if job.prompt:
        say(f"\nPrompt\n{job.prompt}")
    if entries:
        say()
        say_table(
            ("Started", *_RUN_COLUMNS, "Output"),
            [(zone.show(at), *_run_cells(run), path and path.name) for at, run, path in entries],
        )
    if output is not None:
        say(f"\nLast output, from {saved}\n{output.rstrip()}")
    return 0


def _run_cells(run: Run | None) -> tuple[str, ...]:
    if run is None:
        return ("-",) * len(_RUN_COLUMNS)
    took = span(run.ended - run.began, 2) if run.began and run.ended else "-"
    return run.status, took, run.source, text.line(run.error, 80) or "-"


def _runs(home: Home, args: argparse.Namespace) -> int:
    limit = max(1, min(args.limit, MAX_RUNS))
    profiles = [home.profile] if args.profile else home.profiles()
    job_id, unknown = args.job, None
    if args.job:
        try:
            job = find_job(home, args.job, elsewhere=not args.profile)
            job_id, profiles = job.id, [job.profile]
        except Failure as failure:
            unknown = failure  # the runs of a finished one-shot outlive its record
    found = [
        (run, name) for name in profiles for run in history.read_runs(home, name, job_id, limit)
    ]
    found = sorted(found, key=lambda pair: -(pair[0].began or 0))[:limit]
    if unknown and not found:
        raise unknown
    if args.json:
        say_json([shapes.run_json(run, profile) for run, profile in found])
    elif found:
        zones = {name: read_zone(home, name) for name in profiles}
        say_table(
            ("Started", "Job", "Profile", *_RUN_COLUMNS),
            [(zones[name].show(r.began), r.job_id, name, *_run_cells(r)) for r, name in found],
        )
    else:
        say("No runs are recorded.")
    return 0
