"""The verbs that change a job. Each then reconciles NAS and says whether the job will fire."""

import argparse
import time
from collections.abc import Callable

from hermes_tui.chronos.findings import remarks
from hermes_tui.chronos.overview import Overview, Row, read_profiles
from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.cron import shapes
from hermes_tui.cli.cron.reading import add_job, say_fields
from hermes_tui.cli.cron.timers import exit_status, tell_nas
from hermes_tui.cli.output import say, say_json
from hermes_tui.cli.serving import log_to_stderr
from hermes_tui.model import text
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Refused
from hermes_tui.store.cron import edits
from hermes_tui.store.cron.edits import Draft
from hermes_tui.store.cron.jobs import read_jobs
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.home import Home

_SCHEDULE = "such as '30m', 'every 2h', 'weekdays at 9:00', '0 9 * * *' or '2030-01-31 09:00'"


def configure_create(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("schedule", metavar="SCHEDULE", help=_SCHEDULE)
    parser.add_argument("prompt", nargs="?", metavar="PROMPT", help="what the agent is to do")
    _add_settings(parser, "a skill to load; give it again for more")
    parser.set_defaults(run=_create)


def configure_edit(parser: argparse.ArgumentParser) -> None:
    add_job(parser)
    add = parser.add_argument
    add("--schedule", help=_SCHEDULE)
    add("--prompt", metavar="TEXT", help="what the agent is to do")
    _add_settings(parser, "the skills in place of the present ones; give it again for more")
    add("--agent", dest="no_agent", action="store_const", const=False, help="undo --no-agent")
    add("--add-skill", action="append", default=[], metavar="NAME", help="one more skill")
    add("--remove-skill", action="append", default=[], metavar="NAME", help="one skill less")
    add("--clear-skills", action="store_true", help="drop every skill")
    parser.epilog = "An empty value clears --script or --workdir."
    parser.set_defaults(run=_edit)


def _add_settings(parser: argparse.ArgumentParser, skill_help: str) -> None:
    add = parser.add_argument
    add("--name", help="a name to show and to find it by")
    add("--deliver", metavar="TARGET", help="local (default), origin, all or PLATFORM[:CHAT]")
    add("--repeat", type=int, metavar="N", help="stop after N runs in all; 0 for no limit")
    add("--skill", dest="skills", action="append", metavar="NAME", help=skill_help)
    add("--script", metavar="FILE", help="a file in scripts/, whose output the agent reads")
    add("--no-agent", action="store_const", const=True, help="deliver the script's output as it is")
    add("--workdir", metavar="DIR", help="the full path of the folder to work in")
    add_json(parser)


def _on_job(
    parser: argparse.ArgumentParser, act: Callable[[Home, Job, argparse.Namespace], int]
) -> None:
    add_job(parser)
    add_json(parser)
    parser.set_defaults(run=lambda home, args: act(home, _find(home, args), args))


def configure_pause(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reason", metavar="TEXT", help="why, for whoever finds it paused")
    _on_job(parser, _pause)


def configure_resume(parser: argparse.ArgumentParser) -> None:
    _on_job(parser, _resume)


def configure_repair(parser: argparse.ArgumentParser) -> None:
    _on_job(parser, _repair)


def configure_remove(parser: argparse.ArgumentParser) -> None:
    _on_job(parser, _remove)


def configure_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--queue", action="store_true", help="only make it due, for its trigger")
    _on_job(parser, _run)


def _find(home: Home, args: argparse.Namespace) -> Job:
    home.require_writable()
    return edits.find_job(home, args.job, elsewhere=not args.profile)


def _draft(args: argparse.Namespace) -> Draft:
    return Draft._make(getattr(args, name) for name in Draft._fields)


def _create(home: Home, args: argparse.Namespace) -> int:
    job = edits.create_job(home, home.profile, _draft(args), time.time())
    return _finish(home, args, "Created", job)


def _edit(home: Home, args: argparse.Namespace) -> int:
    job, draft = _find(home, args), _draft(args)
    if args.clear_skills or args.add_skill or args.remove_skill:
        kept = args.skills or (() if args.clear_skills else job.skills)
        dropped = {name.strip() for name in args.remove_skill}
        draft = draft._replace(skills=[*(s for s in kept if s not in dropped), *args.add_skill])
    return _finish(home, args, "Updated", edits.edit_job(home, job, draft, time.time()))


def _pause(home: Home, job: Job, args: argparse.Namespace) -> int:
    return _finish(home, args, "Paused", edits.pause_job(home, job, time.time(), args.reason))


def _resume(home: Home, job: Job, args: argparse.Namespace) -> int:
    return _finish(home, args, "Resumed", edits.resume_job(home, job, time.time()))


def _repair(home: Home, job: Job, args: argparse.Namespace) -> int:
    return _finish(home, args, "Repaired", edits.repair_job(home, job, time.time()))


def _remove(home: Home, job: Job, args: argparse.Namespace) -> int:
    edits.remove_job(home, job)
    if args.json:
        say_json({**job.raw, "profile": job.profile})
    else:
        _headline("Removed", job)
    return exit_status(tell_nas(home, job.profile, job.id))


def _run(home: Home, job: Job, args: argparse.Namespace) -> int:
    if args.queue:
        return _finish(home, args, "Queued", edits.make_due(home, job, time.time()))
    from hermes_tui.chronos.run_now import run_now

    log_to_stderr()
    result = run_now(home, job.profile, job.id)
    if args.json:
        say_json({"id": job.id, "name": job.name, "profile": job.profile, **result._asdict()})
    else:
        _headline("Ran", job)
        after = read_jobs(home, job.profile).get(job.id)
        upcoming = after.next_run if after and after.active else None
        say_fields(
            [
                ("Result", result.note or ("ok" if result.ok else f"failed: {result.error}")),
                ("Delivery", result.delivery_error and f"failed: {result.delivery_error}"),
                ("Next", read_zone(home, job.profile).show(upcoming) or "none"),
            ]
        )
        if result.output:
            say(f"\n{result.output.rstrip()}")
    return exit_status(tell_nas(home, job.profile, job.id)) or Refused.exit_status * (not result.ok)


def _headline(done: str, job: Job) -> None:
    say(f"{done} job {job.id}: {text.line(job.name, 80)}")


def _finish(home: Home, args: argparse.Namespace, done: str, job: Job) -> int:
    if not args.json:
        _headline(done, job)
    report = tell_nas(home, job.profile, job.id)
    overview = Overview(home, read_profiles(home), report.listings if report else (), time.time())
    row = Row(next(one for one in overview.sections if one.profile.name == job.profile), job)
    if args.json:
        say_json(shapes.job_json(row))
    else:
        say_fields(
            [
                ("Profile", len(overview.sections) > 1 and job.profile),
                ("Schedule", f"{row.words} ({row.zone.name})"),
                ("Next", ", ".join(map(row.zone.show, row.next_times(3)))),
                ("NAS drift", row.drift and row.drift.state),
                *(("Warning" if i else "Verdict", s) for i, (_, s) in enumerate(remarks(row))),
                *(("Warning", note) for note in row.section.profile.notes),
            ]
        )
    return exit_status(report)
