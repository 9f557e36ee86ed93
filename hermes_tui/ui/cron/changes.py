"""What the Cron tab's keys do to a job, and why one does not apply. NAS is told after each."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING

from hermes_tui.chronos.overview import Row
from hermes_tui.model import text
from hermes_tui.model.cron import expression, verdict
from hermes_tui.model.cron.job import Job
from hermes_tui.model.errors import Failure
from hermes_tui.store.cron import edits
from hermes_tui.ui.actions import Action
from hermes_tui.ui.cron import pages
from hermes_tui.ui.draw.lines import paragraphs

if TYPE_CHECKING:
    from hermes_tui.ui.cron.tab import CronTab

_ON_A_JOB = (
    "repair_job",
    "edit_job",
    "pause_job",
    "run_job",
    "remove_job",
    "job_output",
    "copy_job",
)


def why_not(tab: "CronTab", action: Action) -> str | None:
    """From what is on the screen. The store checks again."""
    if action.id in ("reconcile", "ask_nas"):
        return _why_not_nas(tab, action)
    if action.id not in _ON_A_JOB or (
        action.id == "copy_job" and tab.cursor.subject and not tab.row
    ):
        return None
    row = tab.row
    if row is None:
        return f"{action.label} needs a job under the cursor."
    job = row.job
    if not job.id:
        return "This job has no id of its own; give it one in jobs.json first."
    if action.writes and row.section.profile.file is None:
        return "Nothing is changed while this profile's jobs.json cannot be read; repair it first."
    if action.id == "repair_job" and not _needs_repair(row):
        return "Nothing needs fixing: the next run fits the schedule."
    if action.id in ("pause_job", "run_job") and job.state == "completed":
        return "It has had all its runs; edit it to give it a new schedule."
    if action.id == "run_job" and not job.active:
        return "It is paused; resume it first."
    if action.id == "run_job" and row.verdict.state == verdict.RUNNING:
        return "It is running already; wait for it to end."
    return None


def _why_not_nas(tab: "CronTab", action: Action) -> str | None:
    nas, listings = tab.monitor.nas, tab.overview.listings
    if not nas.agents:
        setups = (section.profile.chronos for section in tab.overview.sections)
        idle = (f"Chronos is not in use: {one.problem}" for one in setups if one and one.problem)
        return next(idle, "No profile uses Chronos, so NAS has no timers to keep.")
    if nas.progress:
        return "A reconcile is under way."
    answered = len(listings) == len(nas.agents) and not any(one.error for one in listings)
    if action.id == "reconcile" and answered and not tab.monitor.census.plan:
        return f"NAS is in sync; {tab.app.keymap.shown('ask_nas')} asks it again."
    return None


def _needs_repair(row: Row) -> bool:
    return bool(row.intended or expression.ONE_VALUE_RANGE.search(row.job.schedule.expr))


def named(job: Job) -> str:
    return f"“{text.line(job.name, 60)}”"


async def reconcile(tab: "CronTab") -> None:
    report = await tab.monitor.nas.reconcile()
    words = " ".join([pages.report_words(report), *report.problems])
    tab.app.tell(words, "information" if report.ok else "error")


async def change(tab: "CronTab", write: Callable[[], Job]) -> Job:
    """Write off the event loop, and return the job as it then is.

    A write that has begun cannot be called back, so NAS hears of it even if nobody waits any more.
    """

    async def write_and_tell() -> Job:
        try:
            written = await asyncio.to_thread(write)
        finally:
            await tab.monitor.refresh()
        _tell_nas(tab, written)
        return written

    writing = asyncio.ensure_future(write_and_tell())
    tab.app.spawn(writing, quiet=True)
    return await asyncio.shield(writing)


def _tell_nas(tab: "CronTab", job: Job) -> None:
    async def tell() -> None:
        report = await nas.reconcile(job.profile)
        if why := nas.failures.get(job.id) or " ".join(report.problems):
            key = tab.app.keymap.shown("reconcile")
            raise Failure(f"The change to {named(job)} is saved. {why} {key} tries again.")

    nas = tab.monitor.nas
    if job.profile not in nas.queued and any(job.profile in one.profiles for one in nas.agents):
        tab.app.spawn(tell())


async def pause_or_resume(tab: "CronTab", row: Row) -> None:
    home, seen = row.section.home, row.job
    # A job marked paused but enabled still fires, so that one is paused again.
    operation = edits.pause_job if seen.enabled else edits.resume_job
    job = await change(tab, lambda: operation(home, seen, tab.app.session.clock()))
    upcoming = f"; its next run is {row.zone.show(job.next_run)}"
    tab.app.tell(f"Paused {named(job)}." if seen.enabled else f"Resumed {named(job)}{upcoming}.")


async def repair(tab: "CronTab", row: Row) -> None:
    home, now = row.section.home, tab.app.session.clock()
    job = await change(tab, lambda: edits.repair_job(home, row.job, now))
    tab.app.tell(f"The next run of {named(job)} is now {row.zone.show(job.next_run)}.")


async def remove(tab: "CronTab", row: Row) -> None:
    def write() -> Job:
        edits.remove_job(row.section.home, row.job)
        return row.job

    async def send() -> None:
        tab.app.tell(f"Removed {named(await change(tab, write))}.")

    question = f"Remove {named(row.job)} and its saved outputs? This cannot be undone."
    await _confirm(tab, "Remove", row.job, question, send)


async def run(tab: "CronTab", row: Row) -> None:
    async def send() -> None:
        tab.app.tell(f"Running {named(job)}…")
        tab.app.spawn(_run(tab, row))

    job = row.job
    counts = "counts as a run and moves the next one" if job.schedule.recurs else "is its only run"
    question = f"Run {named(job)} now? This {counts}, and delivers to {text.line(job.deliver, 60)}."
    await _confirm(tab, "Run", job, f"{question} Quitting the app stops it.", send)


async def _run(tab: "CronTab", row: Row) -> None:
    await asyncio.to_thread(import_module, "hermes_tui.chronos.run_now")
    from hermes_tui.chronos.run_now import run_now

    job, interrupt = row.job, threading.Event()
    try:
        result = await asyncio.to_thread(run_now, row.section.home, job.profile, job.id, interrupt)
    finally:
        interrupt.set()
    await tab.monitor.refresh()
    fine = result.ok and not result.delivery_error
    tab.app.tell(f"{named(job)}: {result.summary}", "information" if fine else "error")
    _tell_nas(tab, job)


async def _confirm(
    tab: "CronTab", verb: str, job: Job, question: str, send: Callable[[], Awaitable[None]]
) -> None:
    from hermes_tui.ui.dialogs.form import Form

    title = f"{verb} job {job.id}"
    form = Form(title, (), lambda _: send(), verb=verb, context=lambda w: paragraphs(question, w))
    await tab.app.push_screen(form)
