"""Records as `--json` prints them, in the shapes of `hermes kanban`."""

import json
import math
from functools import cache
from operator import attrgetter
from typing import Any

from hermes_tui.model.task import Attachment, Comment, Event, Run, Task

Shape = dict[str, Any]

_TASK = (
    "id", "title", "body", "assignee", "status", "priority", "tenant", "workspace_kind",
    "workspace_path", "branch_name", "project_id", "created_by", "created_at", "started_at",
    "completed_at", "result", "skills", "max_retries", "session_id", "workflow_template_id",
    "current_step_key",
)  # fmt: skip
_RUN = (
    "id", "profile", "step_key", "status", "outcome", "summary", "error", "metadata", "worker_pid",
    "started_at", "ended_at",
)  # fmt: skip
_ATTACHMENT = ("id", "filename", "content_type", "size", "uploaded_by", "stored_path", "created_at")
_getter = cache(attrgetter)


def task(record: Task) -> Shape:
    return _shape(record, _TASK, skills=record.skill_names if record.skills else [])


def run(record: Run) -> Shape:
    return _shape(record, _RUN, metadata=_parsed(record.metadata))


def comment(record: Comment) -> Shape:
    return _shape(record, ("author", "body", "created_at"))


def event(record: Event) -> Shape:
    names = ("kind", "payload", "created_at", "run_id")
    return _shape(record, names, payload=_parsed(record.payload))


def attachment(record: Attachment) -> Shape:
    return _shape(record, _ATTACHMENT)


def _shape(record: Any, names: tuple[str, ...], **converted: object) -> Shape:
    shape = dict(zip(names, _getter(*names)(record), strict=True), **converted)
    if record.flaws:
        shape["flaws"] = record.flaws
    return shape


def _parsed(stored: str | None) -> Any:
    """Stored JSON as a value. What does not parse stays as its text, so that it is not hidden."""
    try:
        return json.loads(stored, parse_constant=str, parse_float=_finite) if stored else None
    except (ValueError, RecursionError):
        return stored


def _finite(number: str) -> float | str:
    """Python would print `1e999` as Infinity, which is not JSON."""
    value = float(number)
    return number if math.isinf(value) else value
