"""Has a model plan a triage task: by asking its endpoint, or by handing the job to Hermes."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import NamedTuple

from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.plan import Plan
from hermes_tui.model.task import json_object
from hermes_tui.planning import chat
from hermes_tui.planning.endpoint import Endpoint, ThroughHermes
from hermes_tui.planning.jobs import Job, messages
from hermes_tui.planning.reply import read_plan
from hermes_tui.planning.roster import read_roster
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.plans import Subject

HERMES_TRIES = 3
"""Hermes retries, and falls back to other providers, so it gets this many time-outs."""


class Outcome(NamedTuple):
    """What a plan that was applied came to."""

    new_title: str | None
    child_ids: list[str]


async def propose(
    home: Home, job: Job, endpoint: Endpoint, subject: Subject, progress: chat.Progress
) -> Plan:
    """A checked plan. Nothing is written, but no model is paid for what could not be applied."""
    home.require_writable()
    roster = await asyncio.to_thread(read_roster, home)
    reply = await chat.complete(endpoint, messages(job, subject, roster), progress)
    return read_plan(reply, job, subject.task, roster)


async def hand_over(
    home: Home, slug: str, job: Job, hermes: ThroughHermes, task_id: str, author: str
) -> Outcome:
    """Hermes asks the model and applies the plan itself. Cancelling ends it."""
    home.require_writable()
    words = ["-p", home.profile, "kanban", f"--board={slug}", job.verb]
    place = {"HERMES_HOME": str(home.root), "HERMES_KANBAN_DB": str(home.board(slug).db)}
    by_hand = f"run `hermes {' '.join(words)} {task_id}` to see why"
    try:
        process = await asyncio.create_subprocess_exec(
            hermes.binary,
            *words,
            *("--json", f"--author={author}", "--", task_id),
            env={**home.env, **place},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,  # a provider's error there may quote a key
            start_new_session=True,
        )
    except OSError as error:
        raise Failure(f"Cannot run {hermes.binary}: {error.strerror}.") from None
    patience = HERMES_TRIES * hermes.timeout
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), patience)
    except TimeoutError:
        raise Failure(f"Hermes was stopped after {patience} s with no plan; {by_hand}.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    reports = map(json_object, reversed(printed.decode(errors="replace").splitlines()))
    report = next((report for report in reports if "ok" in report), None)
    if report is None:
        raise Failure(f"Hermes ended with status {process.returncode} and no plan; {by_hand}.")
    if not report["ok"]:
        reason = text.line(report.get("reason"), 200)
        raise Refused(f"Hermes could not {job.verb} {task_id} ({reason}); check {job.slot}.")
    return Outcome(report.get("new_title"), report.get("child_ids") or [])
