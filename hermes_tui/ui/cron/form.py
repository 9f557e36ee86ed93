"""The form that creates or edits a job, and says how its schedule is understood while typing."""

import asyncio
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from hermes_tui.chronos.overview import Row
from hermes_tui.model import text
from hermes_tui.model.cron import fires, words
from hermes_tui.model.cron.clock import Zone, read_instant
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.schedule import ONCE, Schedule, parse_schedule
from hermes_tui.model.errors import Missing, Refused
from hermes_tui.store.cron import edits
from hermes_tui.store.cron.edits import Draft
from hermes_tui.store.cron.jobs import read_jobs
from hermes_tui.ui.cron.cells import countdown
from hermes_tui.ui.cron.changes import change, named
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.dialogs.form import Form, Values
from hermes_tui.ui.draw.lines import Span

if TYPE_CHECKING:
    from hermes_tui.ui.cron.tab import CronTab

_AGENT, _SCRIPT_ONLY = "the agent", "only the script"
_FIELDS = (
    Field("schedule", "Schedule", placeholder="30m, every 2h, weekdays at 9:00, 0 9 * * *"),
    Field("prompt", "Prompt", kind="text", placeholder="What the agent is to do"),
    Field("name", "Name", placeholder="the start of the prompt"),
    Field("deliver", "Deliver", placeholder="local, origin, all or PLATFORM[:CHAT]"),
    Field("repeat", "Repeat", placeholder="no limit, or the number of runs in all"),
    Field("skills", "Skills", placeholder="names, with commas between"),
    Field("script", "Script", placeholder="a file in scripts/"),
    Field("runs", "Runs", kind="choice", choices=(_AGENT, _SCRIPT_ONLY)),
    Field("workdir", "Workdir", placeholder="the full path of a folder"),
)


async def new_job(tab: "CronTab") -> None:
    session = tab.app.session
    zones = {section.profile.name: section.profile.zone for section in tab.overview.sections}
    here = tab.section.profile.name if tab.section else session.home.profile

    def advise(values: Values) -> Iterator[Span]:
        zone = zones.get(values.get("profile", here), Zone())
        return _preview(values["schedule"], zone, session.clock())

    async def send(values: Values) -> None:
        profile, draft = values.get("profile", here), _draft(values)
        if profile not in session.home.profiles():
            raise Refused(f"There is no profile {profile!r} any more; choose another.")
        job = await change(
            tab, lambda: edits.create_job(session.home, profile, draft, session.clock())
        )
        _echo(tab, "Created", job, zones.get(profile, Zone()))

    fields = list(_FIELDS)
    if len(zones) > 1:
        fields.insert(3, Field("profile", "Profile", here, "choice", choices=tuple(zones)))
    await _open(tab, Form("New job", fields, send, verb="Create", draft="cron/new", advise=advise))


async def edit_job(tab: "CronTab", row: Row) -> None:
    """Only the fields that were changed are written, so a rival's other changes stay."""
    session, seen, zone = tab.app.session, row.job, row.zone
    given = _values(seen, zone)

    def advise(values: Values) -> Iterator[Span]:
        now, theirs = session.clock(), _values(seen, zone)
        for field in _FIELDS:
            if theirs[field.name] != given[field.name]:
                mine = values[field.name] != given[field.name]
                fate = "Enter replaces that with yours" if mine else "That will be kept"
                yield f"{field.label} is now “{text.line(theirs[field.name], 200)}”. {fate}.", "ask"
        if values["schedule"] != given["schedule"]:
            yield from _preview(values["schedule"], zone, now)
        else:
            yield from _understood(seen.schedule, fires.next_times(seen, zone, now, 3), zone, now)

    async def reread() -> None:
        nonlocal seen
        current = (await asyncio.to_thread(read_jobs, session.home, seen.profile)).get(seen.id)
        if current is None:
            raise Missing(f"{seen.label} is gone.")
        seen = current

    async def send(values: Values) -> None:
        draft = _draft({name: value for name, value in values.items() if value != given[name]})
        if draft != Draft():
            job = await change(
                tab, lambda: edits.edit_job(session.home, seen, draft, session.clock())
            )
            _echo(tab, "Saved", job, zone)

    fields = [field._replace(value=given[field.name]) for field in _FIELDS]
    title, key = f"Edit job {seen.id} in {seen.profile}", f"cron/{seen.profile}/{seen.id}"
    await _open(
        tab, Form(title, fields, send, verb="Save", draft=key, advise=advise, reread=reread)
    )


async def _open(tab: "CronTab", form: Form) -> None:
    await asyncio.to_thread(import_module, "croniter")  # or a key in the schedule would wait for it
    await tab.app.push_screen(form)


def _echo(tab: "CronTab", done: str, job: Job, zone: Zone) -> None:
    tab.select(job)
    upcoming = job.active and job.schedule.recurs and zone.show(job.next_run)
    tail = f"; next on {upcoming}" if upcoming else ""
    tab.app.tell(f"{done} {named(job)}: {words.describe(job.schedule, zone)}{tail}.")


def _preview(typed: str, zone: Zone, now: float) -> Iterator[Span]:
    if not typed.strip():
        yield f"A schedule is read in {zone.name}. A bare 30m runs once; every 30m repeats.", "calm"
        return
    try:
        schedule = parse_schedule(typed, zone, now)
    except Refused as refusal:
        yield str(refusal), "warn"
    else:
        yield from _understood(schedule, fires.preview(schedule, zone, now, 3), zone, now)


def _understood(
    schedule: Schedule, times: Sequence[float], zone: Zone, now: float
) -> Iterator[Span]:
    if not schedule.kind:
        yield "The stored schedule cannot be read; type it anew.", "warn"
        return
    soon = f", {'next ' * schedule.recurs}{countdown(times[0], now)}" if times else ""
    yield f"Runs {words.describe(schedule, zone)} ({zone.name}){soon}.", "good"
    if times and schedule.recurs:
        yield " · ".join(zone.at(at).strftime("%a %d %b %H:%M %Z") for at in times), "calm"


def _values(job: Job, zone: Zone) -> dict[str, str]:
    """A job as it would be typed. `once in 30m` would mean another time by now."""
    schedule, once = job.schedule, job.schedule.kind == ONCE
    typed = schedule.expr or schedule.display
    if once:
        moment = zone.at(read_instant(schedule.run_at) or 0)
        typed = moment.strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00")
    return {
        "schedule": typed,
        "prompt": job.prompt,
        "name": job.name,
        "deliver": job.deliver,
        "repeat": str(job.times) if job.times and not once else "",
        "skills": ", ".join(job.skills),
        "script": job.script,
        "runs": _SCRIPT_ONLY if job.no_agent else _AGENT,
        "workdir": job.workdir,
    }


def _draft(values: Values) -> Draft:
    """What is not among `values` is left as it is."""
    get = values.get
    return Draft(
        schedule=get("schedule"),
        prompt=get("prompt"),
        name=get("name"),
        deliver=get("deliver"),
        repeat=_repeat(values["repeat"]) if "repeat" in values else None,
        skills=values["skills"].split(",") if "skills" in values else None,
        script=get("script"),
        no_agent=values["runs"] == _SCRIPT_ONLY if "runs" in values else None,
        workdir=get("workdir"),
    )


def _repeat(typed: str) -> int:
    try:
        return int(typed.strip() or 0)
    except ValueError:
        raise Refused("Repeat is a whole number of runs; leave it empty for no limit.") from None
