"""What `doctor` and `cron status` say about cron."""

import time
from collections.abc import Iterator

from hermes_tui.chronos.overview import Overview, Row, Section, look
from hermes_tui.model import text
from hermes_tui.model.cron import drift, trigger, verdict
from hermes_tui.model.findings import Finding, Severity
from hermes_tui.model.times import relative
from hermes_tui.store.home import Home

AREA = "cron"
_RECONCILE = "Run `hermes-tui cron reconcile`."


def cron_findings(home: Home) -> list[Finding]:
    """Each profile's trigger, and each job's verdict and drift. Asks NAS where it is in use."""
    overview = look(home, time.time())
    found = []
    for section in overview.sections:
        found += profile_findings(section)
        if keys := key_check(section):
            subject = f"keys of profile {section.profile.name}"
            found.append(Finding("ok" if keys[0] else "warning", AREA, subject, keys[1]))
        found += [finding for row in section.rows for finding in job_findings(row)]
    return found + orphan_findings(overview)


def key_check(section: Section) -> tuple[bool, str] | None:
    """`client.check_keys`, waited for. None if the profile names no keys."""
    setup = section.profile.chronos
    if not setup or not setup.nas_jwks_url:
        return None
    import asyncio

    from hermes_tui.chronos.client import check_keys

    return asyncio.run(check_keys(setup))


def profile_findings(section: Section) -> list[Finding]:
    profile, source = section.profile, section.trigger
    subject = f"profile {profile.name}"
    found = [Finding("error", AREA, subject, problem) for problem in profile.problems]
    found += [Finding("warning", AREA, subject, note) for note in profile.notes]
    needed = profile.file is None or any(job.active for job in profile.jobs)
    if source.state == trigger.UP or needed or source.name == trigger.NAS:
        by_state: dict[str, Severity] = {trigger.UP: "ok", trigger.DOWN: "error"}
        found.append(Finding(by_state.get(source.state, "warning"), AREA, subject, source.evidence))
    else:
        found.append(Finding("ok", AREA, subject, "It has no active jobs, so needs no trigger."))
    return found


def job_findings(row: Row) -> list[Finding]:
    subject = f"{text.line(row.job.label, 80)} in {row.job.profile}"
    return [Finding(severity, AREA, subject, sentence) for severity, sentence in remarks(row)]


def remarks(row: Row) -> Iterator[tuple[Severity, str]]:
    """A job's verdict, then whatever else is wrong with it."""
    job, judged = row.job, row.verdict
    if judged.state == verdict.WILL_FIRE and judged.at is not None:
        when = f"{row.zone.show(judged.at)} ({relative(judged.at, row.section.now, 2)})"
        yield "ok", f"Will fire {when}, by {judged.by}."
    elif judged.state == verdict.PAUSED:
        yield "ok", judged.evidence
    else:
        severity: Severity = "warning" if judged.state == verdict.UNKNOWN else "error"
        sentence = f"{judged.state.capitalize()}: {judged.evidence}"
        yield severity if judged.alarming else "ok", sentence
    if row.drift and row.drifted and "cron reconcile" not in judged.evidence:
        yield "warning", f"NAS drift, {row.drift.state}: {row.drift.reason} {_RECONCILE}"
    for warning in row.warnings:
        yield "warning", warning
    result, delivery = verdict.last_result(job)
    if job.active and result not in ("", "ok"):
        yield "warning", f"Its last run failed: {text.line(job.last_error or result, 300)}"
    if job.active and delivery == "failed":
        why = text.line(job.last_delivery_error, 300) or "no reason was recorded"
        yield "warning", f"Its last result was not delivered: {why}"


def orphan_findings(overview: Overview) -> list[Finding]:
    return [
        Finding(
            "warning",
            AREA,
            f"timer {text.line(orphan.timer.job_id, 80)}",
            f"NAS drift, orphan: it is armed for {orphan.timer.fire_at} and no job wants it. "
            + _RECONCILE,
        )
        for orphan in overview.orphans
        if orphan.state == drift.ORPHAN
    ]
