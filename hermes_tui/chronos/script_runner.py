"""Runs a job where there is no Hermes: claim it, run its script, save the history, mark it."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hermes_tui.chronos.attempt import STOPPED, Attempt
from hermes_tui.chronos.child import Child
from hermes_tui.model.cron import marking
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.marking import RunResult
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.task import json_object
from hermes_tui.model.token import Token
from hermes_tui.store import processes
from hermes_tui.store.config import read_config
from hermes_tui.store.cron import ledger
from hermes_tui.store.cron.chronos import read_chronos
from hermes_tui.store.cron.jobs import Record, change_job
from hermes_tui.store.cron.paths import script_path

TIMEOUT_SECONDS = 3600
RENEW_SECONDS = 60
_MAX_ERROR = 4000
_SHORTEST_SECRET = 8
_WITHHELD = re.compile(
    r".*_(API_KEY|BOT_TOKEN|APP_TOKEN)|(ANTHROPIC|GH|GITHUB|HASS)_TOKEN|EMAIL_PASSWORD"
    r"|(HERMES|GATEWAY|MODAL)_.*(TOKEN|SECRET|KEY)"
)
"""Keys for models, tools and chat platforms: Hermes keeps them from scripts too."""
_SECRET = re.compile(r".*(_KEY|TOKEN|SECRET|PASSWORD)")

log = logging.getLogger(__name__)


def run_here(attempt: Attempt) -> RunResult:
    home, job, zone = attempt.home, attempt.job, attempt.zone

    def claim(current: Job) -> Record:
        attempt.check(current)
        attempt.job = current
        attempt.take_slot()
        return marking.claimed(current, zone, time.time(), processes.claimer())

    unclaimed = attempt.record
    try:
        change_job(home, job.profile, job.id, claim)
    except Failure:  # such as a disk too full for the jobs file: nothing ran, so the slot is unused
        if attempt.record != unclaimed:
            attempt.save(unclaimed)
        raise
    attempt.release_tick_lock()
    execution_id = None
    with _logged(job):
        execution_id = ledger.begin_execution(home, job, attempt.source, zone.stamp(time.time()))
    result = RunResult(False, STOPPED)
    try:
        result = _run_script(attempt)
    except (Failure, OSError, ValueError) as error:
        result = RunResult(False, str(error))
    finally:
        now = time.time()
        with _logged(job):
            ledger.save_output(home, attempt.job, result, zone, now)
        result = result._replace(error=_shortened(result.error))
        with _logged(job):
            if execution_id:
                ledger.finish_execution(home, job.profile, execution_id, result, zone.stamp(now))
        attempt.mark(result)
        attempt.save(attempt.record._replace(running=None))
    return result


@contextmanager
def _logged(job: Job) -> Iterator[None]:
    """Bookkeeping that fails is no reason to lose the run."""
    try:
        yield
    except (Failure, OSError) as error:
        log.warning("%s: %s", job.label, error)


def _run_script(attempt: Attempt) -> RunResult:
    home, job = attempt.home, attempt.job
    if not job.no_agent:
        raise Refused(
            "This job has a prompt, which only Hermes can run, and no Hermes is in use here; "
            "install Hermes, or point HERMES_BIN at it."
        )
    if not job.script:
        raise Refused("This job has no script; give it one with `hermes-tui cron edit --script`.")
    path = script_path(home, job.profile, job.script)
    if not path.is_file():
        raise Refused(f"There is no script {path}; put it there, or edit the job.")
    folder = Path(os.path.expanduser(job.workdir)) if job.workdir else path.parent
    if not folder.is_dir():
        raise Refused(f"The working directory {folder} is not there; create it, or edit the job.")
    program = "bash" if path.suffix.lower() in (".sh", ".bash") else sys.executable
    token = None
    with _logged(job):
        token = read_chronos(home, job.profile).token
    env = {
        name: value
        for name, value in attempt.environment().items()
        if not _WITHHELD.fullmatch(name) and not (token and token.struck_from(value) != value)
    }
    timeout = _timeout(attempt)
    with Child([program, str(path)], folder, env) as child:
        with _logged(job):
            attempt.note_child(child.process.pid, time.time() + timeout)
        ended = _wait(attempt, child, timeout)
    stdout, stderr = (_masked(text, home.env, token) for text in (child.stdout, child.stderr))
    status = child.process.returncode
    if ended and status == 0:
        return _success(job, stdout)
    if not ended:
        why = STOPPED if attempt.interrupt.is_set() else f"The script timed out after {timeout} s."
    elif status < 0:
        why = f"The script was killed by signal {-status}."
    else:
        why = f"The script exited with code {status}."
    said = [f"{name}:\n{text}" for name, text in (("stderr", stderr), ("stdout", stdout)) if text]
    return RunResult(False, "\n".join([why, *said]))


def _wait(attempt: Attempt, child: Child, timeout: int) -> bool:
    """Keeps the claim fresh meanwhile: Hermes would start a second run beside an old one."""
    started = renewed = time.monotonic()

    def renew(job: Job) -> Record:
        return marking.renewed(job, attempt.zone, time.time(), processes.claimer())

    def enough() -> bool:
        nonlocal renewed
        if time.monotonic() - renewed >= RENEW_SECONDS:
            renewed = time.monotonic()
            with _logged(attempt.job):
                change_job(attempt.home, attempt.job.profile, attempt.job.id, renew)
        return attempt.interrupt.is_set() or time.monotonic() - started >= timeout

    return child.wait(enough)


def _timeout(attempt: Attempt) -> int:
    variable = attempt.home.env.get("HERMES_CRON_SCRIPT_TIMEOUT", "").strip()
    if variable.isdecimal() and int(variable) > 0:
        return int(variable)
    seconds = read_config(attempt.home, attempt.job.profile).number("cron.script_timeout_seconds")
    return seconds if seconds and seconds > 0 else TIMEOUT_SECONDS


def _success(job: Job, stdout: str) -> RunResult:
    if json_object(stdout.rpartition("\n")[2]).get("wakeAgent") is False:
        stdout = ""
    stays_here = job.deliver == "local" or (job.deliver == "origin" and not job.raw.get("origin"))
    undelivered = f"Not delivered to {job.deliver}: only Hermes delivers. The output is saved."
    return RunResult(True, "", stdout, undelivered if stdout and not stays_here else "")


def _masked(text: str, env: Mapping[str, str], token: Token | None) -> str:
    for name, value in sorted(env.items(), key=lambda item: -len(item[1])):
        if _SECRET.fullmatch(name) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "[secret]")
    return token.struck_from(text) if token else text


def _shortened(error: str) -> str:
    """For `jobs.json`, which every run of every job rewrites. The output file has all of it."""
    half = _MAX_ERROR // 2
    return error if len(error) <= _MAX_ERROR else f"{error[:half]}\n[…]\n{error[-half:]}"
