"""What a person does to a job. Each change is a compare-and-swap on the job that they saw."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hermes_tui.model.cron import expression
from hermes_tui.model.cron.fires import intended_time
from hermes_tui.model.cron.job import Job, default_name, read_job
from hermes_tui.model.cron.schedule import CRON, ONCE, Schedule, first_run, parse_schedule
from hermes_tui.model.errors import Conflict, Failure, Refused
from hermes_tui.store.config import read_config
from hermes_tui.store.cron.jobs import Record, add_job, change_job, read_jobs
from hermes_tui.store.cron.paths import cron_dir, output_dir, script_path
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home

MAX_TEXT = 1_000_000
# What people set. A run changes other keys, and a run in between is no reason to lose an edit.
_SETTINGS = ("name", "prompt", "schedule", "enabled", "skills", "script", "no_agent", "workdir",
             "deliver", "times")  # fmt: skip
_ABOUT_THE_OLD_TIME = ("pending_slot", "quota_hold_until", "quota_hold_cron_expr")
_NOT_PAUSED = {"enabled": True, "state": "scheduled", "paused_at": None, "paused_reason": None}


class Draft(NamedTuple):
    """What a person typed. None leaves a value as it is, and empty text clears it."""

    schedule: str | None = None
    prompt: str | None = None
    name: str | None = None
    deliver: str | None = None
    repeat: int | None = None
    """Runs in all; 0 or less for no limit."""
    skills: Iterable[str] | None = None
    script: str | None = None
    no_agent: bool | None = None
    workdir: str | None = None


def find_job(home: Home, reference: str, *, elsewhere: bool = True) -> Job:
    """By id or else name in the acting profile; then, if `elsewhere`, by id in the others."""
    file = read_jobs(home, home.profile)
    if job := file.get(reference):
        return job
    name = reference.strip().lower()
    matches = [job for job in file.jobs if job.name.lower() == name]
    if not matches and elsewhere:
        for profile in home.profiles():
            with suppress(Failure):  # another profile's trouble is not this command's
                matches += filter(None, [read_jobs(home, profile).get(reference)])
    if len(matches) > 1:
        which = ", ".join(f"{job.id} in {job.profile}" for job in matches[:10])
        raise Refused(f"{reference!r} fits several jobs ({which}); give the id, and --profile.")
    if not matches:
        raise Refused(
            f"There is no job {reference!r} in profile {home.profile}; "
            "`hermes-tui cron list --all` shows the ids."
        )
    return matches[0]


def default_model(home: Home, profile: str) -> str:
    config = read_config(home, profile)
    found = (config.get(key) for key in ("model", "model.default", "model.model"))
    return next((name.strip() for name in found if isinstance(name, str) and name), "")


def create_job(home: Home, profile: str, draft: Draft, now: float) -> Job:
    home.require_writable()
    blank = {
        "id": os.urandom(6).hex(),
        "name": "",
        "prompt": "",
        "skills": [],
        **dict.fromkeys(("skill", "model", "provider", "provider_snapshot", "model_snapshot")),
        **dict.fromkeys(("base_url", "script")),
        "no_agent": False,
        **dict.fromkeys(("context_from", "schedule", "schedule_display")),
        "repeat": {"times": None, "completed": 0},
        **_NOT_PAUSED,
        "created_at": read_zone(home, profile).stamp(now),
        **dict.fromkeys(("next_run_at", "last_run_at", "last_status", "last_error")),
        "last_delivery_error": None,
        "deliver": "local",
        **dict.fromkeys(("origin", "enabled_toolsets", "workdir")),
    }
    whole = draft._replace(
        schedule=draft.schedule or "", name=draft.name or "", no_agent=bool(draft.no_agent)
    )
    return add_job(home, profile, _drafted(home, read_job(profile, blank), whole, now))


def edit_job(home: Home, seen: Job, draft: Draft, now: float) -> Job:
    if draft == Draft():
        raise Refused("Nothing to change: give at least one new value.")
    return _swap(home, seen, lambda job: _drafted(home, job, draft, now))


def pause_job(home: Home, seen: Job, now: float, reason: str | None = None) -> Job:
    def paused(job: Job) -> Record:
        if job.state == "completed":
            raise Refused(f"{job.label} has had all its runs, so there is nothing to pause.")
        if job.state == "paused" and not job.enabled and not reason:
            return job.raw
        since = read_zone(home, job.profile).stamp(now)
        marks = {"enabled": False, "state": "paused", "paused_at": since, "paused_reason": reason}
        return _without(job.raw, "pending_slot") | marks

    return _swap(home, seen, paused)


def resume_job(home: Home, seen: Job, now: float) -> Job:
    def resumed(job: Job) -> Record:
        if job.active and job.next_run is not None:
            return job.raw
        if job.used_up:
            raise Refused(f"{job.label} has had its one run; give it a new schedule instead.")
        record = _without(job.raw, "pending_slot") | _NOT_PAUSED
        owed = job.newer and job.schedule.recurs and (job.next_run or now) < now
        if not owed:  # newer Hermes makes up the run that a pause skipped
            record["next_run_at"] = first_run(job.schedule, read_zone(home, job.profile), now)
        return record

    return _swap(home, seen, resumed)


def make_due(home: Home, seen: Job, now: float) -> Job:
    """Have the job's trigger run it at once, without waiting for the run."""

    def due(job: Job) -> Record:
        if not job.active:
            raise Refused(f"{job.label} is not active; resume it first.")
        if job.claimed(now) or job.used_up:
            raise Refused(f"{job.label} has a run under way; wait for it to finish.")
        stamp = read_zone(home, job.profile).stamp(now)
        # Newer Hermes skips a time that is off the schedule unless it is marked so.
        return {**job.raw, "next_run_at": stamp, "manual_run_at": stamp}

    return _swap(home, seen, due)


def repair_job(home: Home, seen: Job, now: float) -> Job:
    """Set `next_run_at` to the time that the schedule means."""

    def repaired(job: Job) -> Record:
        if job.next_run_at != seen.next_run_at:
            raise Conflict(f"Nothing was written: {job.label} has got another time meanwhile.")
        zone, record = read_zone(home, job.profile), dict(job.raw)
        if job.schedule.kind == CRON and expression.ONE_VALUE_RANGE.search(job.schedule.expr):
            expr = expression.checked(job.schedule.expr)
            record |= _scheduled(Schedule(CRON, expr, expr=expr))
        if meant := intended_time(job, zone, now):
            record["next_run_at"] = zone.stamp(meant)
        elif job.active and job.next_run is None:
            record["next_run_at"] = first_run(job.schedule, zone, now)
        if record == job.raw:
            raise Refused(f"{job.label} needs no repair: its time fits its schedule.")
        return record

    return _swap(home, seen, repaired)


def remove_job(home: Home, seen: Job) -> None:
    """Remove the job and, as Hermes does, its saved outputs and notes."""
    import shutil

    _compare_and_change(home, seen, lambda job: None)
    if folder := output_dir(home, seen.profile, seen.id):
        shutil.rmtree(folder, ignore_errors=True)
    _remove_notes(cron_dir(home, seen.profile) / "notepad.db", seen.id)


def _remove_notes(path: Path, job_id: str) -> None:
    """Only newer Hermes has this file. Notes in a shape that we do not know are left in it."""
    with suppress(Failure), Database(path, write=True, wait=2) as db:
        if any(column[1] == "job_id" for column in db.rows("PRAGMA table_info(cron_notepad)")):
            db.execute("DELETE FROM cron_notepad WHERE job_id = ?", (job_id,))


def _swap(home: Home, seen: Job, change: Callable[[Job], Record]) -> Job:
    return _compare_and_change(home, seen, change) or seen


def _compare_and_change(
    home: Home, seen: Job, change: Callable[[Job], Record | None]
) -> Job | None:
    def compared(job: Job) -> Record | None:
        changed = [key for key in _SETTINGS if getattr(job, key) != getattr(seen, key)]
        if "enabled" in changed:
            what = "resumed" if job.enabled else "paused" if job.state == "paused" else "finished"
            raise Conflict(f"Nothing was written: {job.label} was {what} meanwhile.")
        if changed:
            keys = ", ".join(changed).replace("times", "repeat")
            raise Conflict(f"Nothing was written: {job.label} was edited meanwhile ({keys}).")
        return change(job)

    if not seen.id:
        raise Refused(f"{seen.name!r} has no id of its own; give it one in jobs.json first.")
    return change_job(home, seen.profile, seen.id, compared)


def _drafted(home: Home, job: Job, draft: Draft, now: float) -> Record:
    record = dict(job.raw)
    skills = None if draft.skills is None else [*filter(None, map(str.strip, draft.skills))]
    for value in (*draft, *(skills or ())):
        _check_text(value)
    if draft.prompt is not None:
        record["prompt"] = draft.prompt
    if draft.deliver is not None:
        record["deliver"] = draft.deliver.strip() or "local"
    if skills is not None:
        record |= {"skills": list(dict.fromkeys(skills)), "skill": skills[0] if skills else None}
    if draft.script is not None:
        record["script"] = _script(home, job.profile, draft.script.strip())
    if draft.workdir is not None:
        record["workdir"] = _workdir(draft.workdir.strip())
    if draft.no_agent is not None:
        if draft.no_agent != job.no_agent or not job.schedule.kind:
            # Hermes refuses to spend on another model than the one that the job was made under.
            unguarded = draft.no_agent or record.get("model")
            model = None if unguarded else default_model(home, job.profile) or None
            record |= {"model_snapshot": model, "provider_snapshot": None}
        record["no_agent"] = draft.no_agent
    if draft.schedule is not None:
        record = _rescheduled(home, job, record, draft.schedule, now)
    new = read_job(job.profile, record)
    if draft.repeat is not None:
        record["repeat"] = _repeat(new, draft.repeat)
    if draft.name is not None:
        record["name"] = draft.name.strip() or default_name(new.prompt, new.skills, new.script)
    if (draft.prompt, skills, draft.script, draft.no_agent) != (None,) * 4:
        if new.no_agent and not new.script:
            raise Refused("A job without the agent needs a script, which is all that it runs.")
        if not (new.no_agent or new.prompt.strip() or new.skills):
            raise Refused("A job needs a prompt or a skill, or else a script and no agent.")
    return record


def _rescheduled(home: Home, job: Job, record: Record, typed: str, now: float) -> dict[str, Any]:
    zone = read_zone(home, job.profile)
    schedule = parse_schedule(typed, zone, now)
    new = _without(record, *_ABOUT_THE_OLD_TIME) | _scheduled(schedule)
    new["next_run_at"] = first_run(schedule, zone, now)
    if job.state != "paused":
        new |= {"enabled": True, "state": "scheduled"}
    if job.schedule.kind == ONCE and job.claimed(now):
        raise Refused(f"{job.label} is running and ends with this run; create a new job instead.")
    if schedule.kind == ONCE:
        new["repeat"] = {"times": 1, "completed": 0}
    elif job.schedule.kind == ONCE or job.state == "completed":
        new["repeat"] = {"times": None, "completed": job.completed}  # or one run would end it
    return new


def _scheduled(schedule: Schedule) -> dict[str, Any]:
    return {"schedule": schedule.stored(), "schedule_display": schedule.display}


def _repeat(job: Job, times: int) -> dict[str, Any]:
    if job.schedule.kind == ONCE and times > 1:
        raise Refused(
            f"{job.schedule.display!r} runs once, so it cannot repeat {times} times; "
            "use a schedule such as 'every 30m'."
        )
    if 0 < times <= job.completed or times > 10**9:
        raise Refused(f"Repeat counts all runs, so give {job.completed + 1} to 1,000,000,000.")
    stored = job.raw.get("repeat")
    limit = 1 if job.schedule.kind == ONCE else times if times > 0 else None
    return (stored if isinstance(stored, dict) else {}) | {
        "times": limit,
        "completed": job.completed,
    }


def _check_text(value: object) -> None:
    if isinstance(value, str) and len(value) > MAX_TEXT:
        raise Refused(f"A job's texts are limited to {MAX_TEXT:,} characters each.")
    try:
        str(value).encode()
    except UnicodeEncodeError:
        raise Refused("That text is not valid Unicode; give it as UTF-8.") from None


def _script(home: Home, profile: str, script: str) -> str | None:
    """Stored relative to `scripts/`, so that the job survives a move of the home."""
    if not script:
        return None
    path = script_path(home, profile, script)
    if not script.startswith(("/", "~")):
        return script
    return os.path.relpath(path, script_path(home, profile, "."))


def _workdir(typed: str) -> str | None:
    if not typed:
        return None
    path = Path(os.path.expanduser(typed))
    if not path.is_absolute() or not os.path.isdir(path):
        raise Refused(f"The working directory {typed!r} must be the full path of a folder.")
    return os.path.realpath(path)


def _without(record: Record, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
