"""Will this job fire? One answer with its evidence, and what else deserves a look."""

from collections.abc import Sequence
from typing import NamedTuple

from hermes_tui.model.cron import drift, expression, trigger
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.drift import Drift
from hermes_tui.model.cron.fires import intended_time
from hermes_tui.model.cron.job import Job
from hermes_tui.model.cron.run import Run, overlap
from hermes_tui.model.cron.schedule import CRON, GRACE, ONCE, next_after
from hermes_tui.model.cron.trigger import Trigger
from hermes_tui.model.times import relative, span

WILL_FIRE, RUNNING, OVERDUE, PAUSED = "will fire", "running", "overdue", "paused"
NEVER, UNKNOWN = "will never fire", "unknown"


class Verdict(NamedTuple):
    state: str
    evidence: str
    at: float | None = None
    """When it will fire, was due, or began to run."""
    by: str = ""
    """The trigger that is to fire it."""
    finished: bool = False
    """It will never fire because it has done its work."""

    @property
    def alarming(self) -> bool:
        return self.state in (OVERDUE, NEVER, UNKNOWN) and not self.finished


class Situation(NamedTuple):
    """What holds for every job of one profile."""

    zone: Zone
    trigger: Trigger
    ticking: bool = False
    """Hermes's ticker is up, even if NAS is the trigger."""
    model: str = ""
    """The profile's default model."""


def judge(
    job: Job, here: Situation, now: float, nas: Drift | None = None, running: float | None = None
) -> Verdict:
    """`nas` is the job's drift, and `running` the start of a run that is under way."""
    if running is not None:
        return Verdict(RUNNING, f"It started {relative(running, now)}.", running)
    settled = _by_record(job, here, now)
    if settled:
        return settled
    if job.next_run is None:
        return _without_time(job, here, now)
    source, due = here.trigger, job.next_run
    timer = nas.timer if nas else None
    armed = nas and nas.state == drift.IN_SYNC and source.state != trigger.DOWN
    if source.name == trigger.NAS and here.ticking and not armed:
        source = Trigger(trigger.TICKER, trigger.UP, f"{trigger.TICKER} is running too.")
    evidence = source.evidence
    by_nas = source.name == trigger.NAS and source.state != trigger.DOWN
    if by_nas and timer:
        evidence = f"NAS has it armed for {here.zone.show(timer.instant)}."
    elif by_nas and nas and nas.state == drift.MISSING:
        evidence = "NAS has no timer for it; run `hermes-tui cron reconcile`."
        if now < due:
            return Verdict(NEVER, evidence, due)
    elif by_nas and nas:
        evidence = nas.reason or evidence
    by_timer = timer.instant if timer and by_nas else due
    if now - min(due, by_timer) > (0 if source.state == trigger.DOWN else GRACE):
        due = due if due < now else by_timer
        return Verdict(OVERDUE, f"Missed by {span(now - due, 2)}. {evidence}", due, source.name)
    if source.state == trigger.DOWN:
        return Verdict(NEVER, evidence, due)
    if source.state == trigger.UNKNOWN or (by_nas and not timer):
        return Verdict(UNKNOWN, evidence, due)
    return Verdict(WILL_FIRE, evidence, by_timer, source.name)


def _by_record(job: Job, here: Situation, now: float) -> Verdict | None:
    """The verdicts that need no look at the trigger."""
    if job.state == "completed" and not job.enabled:
        return Verdict(NEVER, "It has had all its runs.", finished=True)
    if not job.enabled or (job.state == "paused" and not here.ticking):
        since = f" {relative(job.paused_at, now)}" if job.paused_at else ""
        reason = f": {job.paused_reason}" if job.paused_reason else "."
        return Verdict(
            PAUSED, f"{'Paused' if job.state == 'paused' else 'Disabled'}{since}{reason}"
        )
    if not job.id or not job.schedule.kind:
        way_out = "give it a schedule with `cron edit`" if job.id else "correct it in jobs.json"
        return Verdict(UNKNOWN, f"In its record, {' and '.join(job.flaws)}; {way_out}.")
    if job.schedule.kind == CRON and not expression.is_valid(job.schedule.expr):
        return Verdict(NEVER, f"{job.schedule.expr!r} is no cron expression; edit the schedule.")
    if job.used_up:
        return Verdict(NEVER, "Its only run began and never finished; give it a new schedule.")
    return None


def _without_time(job: Job, here: Situation, now: float) -> Verdict:
    spent = job.schedule.kind == ONCE and job.last_run is not None
    if spent or next_after(job.schedule, here.zone, now) is None:
        return Verdict(NEVER, "Its schedule has no time to come; give it another.", finished=spent)
    lacks = "Its next_run_at cannot be read" if job.raw.get("next_run_at") else "It has no next run"
    if here.ticking:
        return Verdict(UNKNOWN, f"{lacks}; Hermes's next tick should work one out.")
    return Verdict(NEVER, f"{lacks}; run `hermes-tui cron repair {job.id}`.")


def warnings(job: Job, here: Situation, now: float, runs: Sequence[Run] = ()) -> list[str]:
    """Sentences about what is wrong with a job whatever its verdict."""
    found = [f"In its record, {flaw}." for flaw in job.flaws if job.id and job.schedule.kind]
    repair = f"run `hermes-tui cron repair {job.id}`"
    if job.enabled and job.state == "paused":
        found.append("It is marked paused but enabled, so Hermes 0.19 fires it; pause it again.")
    if job.next_run is not None and (meant := intended_time(job, here.zone, now)):
        stored, intended = here.zone.show(job.next_run), here.zone.show(meant)
        found.append(f"It is stored for {stored}, but its schedule means {intended}; {repair}.")
    if job.active and (narrow := expression.ONE_VALUE_RANGE.search(job.schedule.expr)):
        found.append(f"Hermes takes the range {narrow[0]} for every value; {repair}.")
    if job.active and _model_changed(job, here.model):
        found.append(
            f"It was made under the model {job.raw['model_snapshot']} and the default is now "
            f"{here.model}, so Hermes 0.19 skips its runs; pin a model for it in Hermes."
        )
    if pair := overlap(runs, now):
        sources = " and ".join(run.source for run in pair)
        when = here.zone.show(pair[1].began)
        found.append(f"Suspected double fire: two runs ({sources}) overlapped on {when}.")
    return found


def _model_changed(job: Job, default: str) -> bool:
    then = job.raw.get("model_snapshot")
    guarded = then and default and not (job.no_agent or job.raw.get("model") or job.newer)
    return bool(guarded) and str(then).strip().lower() != default.lower()


def last_result(job: Job) -> tuple[str, str]:
    """The last run's result and its delivery, apart: `ok`, `failed`, another word, or empty."""
    if not job.last_status:
        return "", ""
    delivery = job.last_status.partition("delivery_")[2]
    result = "ok" if delivery else job.last_status.replace("error", "failed")
    if job.last_delivery_error:
        return result, "failed"
    if job.raw.get("last_delivery_unverified"):
        return result, "unverified"
    return result, delivery or ("local" if job.deliver == "local" else "ok")
