"""Cron's records as `--json` prints them."""

from typing import Any

from hermes_tui.chronos.overview import Orphan, Row, Section
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.drift import Step, Timer
from hermes_tui.model.cron.run import Run
from hermes_tui.model.cron.verdict import last_result

Json = dict[str, Any]


def stamp(zone: Zone, instant: float | None) -> str | None:
    return None if instant is None else zone.stamp(instant)


def job_json(row: Row) -> Json:
    """The stored record, with what was worked out about it."""
    job, verdict = row.job, row.verdict
    result, delivery = last_result(job)
    return {
        **job.raw,
        "id": job.id or None,
        "name": job.name,
        "profile": job.profile,
        "schedule_words": row.words,
        "verdict": {
            "state": verdict.state,
            "at": stamp(row.zone, verdict.at),
            "by": verdict.by or None,
            "evidence": verdict.evidence,
        },
        "result": result or None,
        "delivery": delivery or None,
        "drift": drift_json(row) if row.drift else None,
        "warnings": row.warnings,
    }


def drift_json(row: Row) -> Json:
    state, timer, reason = row.drift or (None, None, "")
    wanted = row.job.next_run_at if row.job.active else ""
    return {"state": state, "wanted": wanted or None, **_armed(timer), "reason": reason or None}


def orphan_json(orphan: Orphan) -> Json:
    whose = {"id": orphan.timer.job_id, "profiles": orphan.profiles}
    return {**whose, "state": orphan.state, **_armed(orphan.timer)}


def step_json(step: Step, error: str) -> Json:
    job = step.job
    return {
        "action": step.action,
        "id": step.job_id,
        "name": job and job.name,
        "profile": job and job.profile,
        "wanted": job.next_run_at if job and job.active else None,
        **_armed(step.timer),
        "error": error or None,
    }


def _armed(timer: Timer | None) -> Json:
    return {"armed": timer and timer.fire_at, "schedule_id": timer and timer.schedule_id}


def run_json(run: Run, profile: str) -> Json:
    return {**run._asdict(), "profile": profile}


def profile_json(section: Section) -> Json:
    profile, setup = section.profile, section.profile.chronos
    chronos = None
    if setup and setup.chosen:
        token = setup.token
        chronos = {
            "active": setup.active,
            "portal_url": setup.portal_url,
            "callback_url": setup.callback_url,
            "expected_audience": setup.expected_audience,
            "token_source": token and str(token.source),
            "token_expires_at": token and stamp(profile.zone, token.expires),
        }
    return {
        "name": profile.name,
        "readable": profile.file is not None,
        "timezone": profile.zone.name,
        "trigger": section.trigger._asdict(),
        "chronos": chronos,
        "problems": profile.problems,
        "notes": profile.notes,
    }
