"""One job of `jobs.json`. A value of the wrong JSON type is converted and noted here, once."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from hermes_tui.model.cron.clock import read_instant
from hermes_tui.model.cron.schedule import ONCE, Schedule, read_schedule

CLAIM_SECONDS = {"fire_claim": 300, "run_claim": 1800}
"""How long Hermes honours each kind of claim."""
_TEXTS = ("name", "prompt", "script", "workdir", "state", "paused_reason", "last_status",
          "last_error", "last_delivery_error")  # fmt: skip
_TIMES = ("next_run_at", "last_run_at", "created_at", "paused_at")


class Claim(NamedTuple):
    at: float
    by: str
    expires: float


class Job(NamedTuple):
    """Absent text is empty, and times are epoch seconds."""

    profile: str
    id: str
    """Empty if the record has none: such a job is shown, and never changed."""
    name: str
    prompt: str
    script: str
    workdir: str
    state: str
    paused_reason: str
    last_status: str
    last_error: str
    last_delivery_error: str
    next_run: float | None
    last_run: float | None
    created: float | None
    paused_at: float | None
    next_run_at: str
    """`next_run` as it is stored, which is what NAS is sent."""
    schedule: Schedule
    enabled: bool
    no_agent: bool
    skills: tuple[str, ...]
    deliver: str
    times: int | None
    """How many runs it gets in all; None for no limit."""
    completed: int
    claim: Claim | None
    flaws: tuple[str, ...]
    raw: Mapping[str, Any]
    """The stored record, unknown keys included. Shared between reads: never change it."""

    @property
    def active(self) -> bool:
        return self.enabled and self.state != "paused"

    @property
    def used_up(self) -> bool:
        """A one-shot is counted before it runs, so this holds during its only run too."""
        return self.schedule.kind == ONCE and 0 < (self.times or 0) <= self.completed

    @property
    def newer(self) -> bool:
        """Whether a Hermes later than 0.19 has written it."""
        return "failure_streak" in self.raw

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id or 'no id'})"

    def claimed(self, now: float) -> bool:
        return self.claim is not None and self.claim.at <= now < self.claim.expires


def read_job(profile: str, record: object) -> Job:
    """Any JSON value as a job; what does not fit is in `flaws`."""
    if not isinstance(record, dict):
        flaw = f"the record is {_quoted(record)}, not a job, and Hermes's ticker fails on it"
        return read_job(profile, {})._replace(name=_quoted(record), flaws=(flaw,))
    flaws: list[str] = []
    get = record.get

    def odd(key: str, wanted: str) -> None:
        found = f"holds {_quoted(record[key])}, not {wanted}" if key in record else "is missing"
        flaws.append(f"{key} {found}")

    job_id = get("id")
    if not isinstance(job_id, str) or not job_id:
        odd("id", "an id")
        job_id = ""
    texts = [get(key) or "" for key in _TEXTS]
    for i, value in enumerate(texts):
        if not isinstance(value, str):
            odd(_TEXTS[i], "text")
            texts[i] = _quoted(value)
    times = [read_instant(get(key)) for key in _TIMES]
    for key, instant in zip(_TIMES, times, strict=True):
        if instant is None and get(key) not in (None, ""):
            odd(key, "a time")
    schedule = read_schedule(get("schedule"))
    if not schedule.kind:
        odd("schedule", "a schedule")
    enabled, no_agent = get("enabled", True), get("no_agent") or False
    if not isinstance(enabled, bool):
        odd("enabled", "true or false")
    if not isinstance(no_agent, bool):
        odd("no_agent", "true or false")
    skills = _names(get("skill") if get("skills") is None else get("skills"))
    if skills is None:
        odd("skill" if get("skills") is None else "skills", "names")
    deliver = _names(get("deliver"))
    if deliver is None:
        odd("deliver", "a target")
    repeat = _repeat(get("repeat") or {})
    if repeat is None:
        odd("repeat", "counts")
    claim = None
    for key, seconds in CLAIM_SECONDS.items():
        if held := get(key):
            at = read_instant(held.get("at")) if isinstance(held, dict) else None
            if at is None:
                odd(key, "a claim")
            elif claim is None or at + seconds > claim.expires:
                claim = Claim(at, str(held.get("by") or ""), at + seconds)
    texts[0] = texts[0].strip() or default_name(texts[1], skills or (), texts[2]) or job_id
    return Job._make(
        (
            profile,
            job_id,
            *texts,
            *times,
            "" if times[0] is None else record["next_run_at"],
            schedule,
            bool(enabled),
            bool(no_agent),
            skills or (),
            ",".join(deliver or ()) or "local",
            *(repeat or (None, 0)),
            claim,
            tuple(flaws),
            record,
        )
    )


def default_name(prompt: str, skills: tuple[str, ...], script: str) -> str:
    return (prompt or (skills[0] if skills else script))[:50].strip()


def _names(value: object) -> tuple[str, ...] | None:
    if not value:
        return ()
    if isinstance(value, str):
        return (value,)
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return tuple(value)
    return None


def _repeat(value: object) -> tuple[int | None, int] | None:
    if not isinstance(value, dict):
        return None
    times, completed = value.get("times") or 0, value.get("completed") or 0
    if not all(isinstance(n, int | float) and abs(n) < 2**63 for n in (times, completed)):
        return None
    return int(times) if times >= 1 else None, int(completed)


def _quoted(value: object) -> str:
    shown = json.dumps(value, ensure_ascii=False)
    return shown if len(shown) <= 60 else shown[:59] + "…"
