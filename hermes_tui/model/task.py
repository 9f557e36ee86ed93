"""The rows of a Kanban board. Field names are Hermes's column names.

A column that a board lacks, or that holds NULL, reads as the field's default. `flaws` names the
values that were not of their column's type and had to be converted or left out.
"""

import json
from typing import Any, NamedTuple

STATUSES = (
    "triage",
    "todo",
    "scheduled",
    "ready",
    "running",
    "blocked",
    "review",
    "done",
    "archived",
)
FINISHED = ("done", "archived")
BLOCK_KINDS = ("needs_input", "capability", "transient", "dependency")


def json_object(text: str | None) -> dict[str, Any]:
    """Stored JSON as an object; anything else is empty."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class Task(NamedTuple):
    id: str = ""
    title: str = ""
    body: str | None = None
    assignee: str | None = None
    status: str = ""
    priority: int = 0
    created_by: str | None = None
    created_at: int = 0
    started_at: int | None = None
    completed_at: int | None = None
    workspace_kind: str = "scratch"
    workspace_path: str | None = None
    branch_name: str | None = None
    project_id: str | None = None
    claim_lock: str | None = None
    claim_expires: int | None = None
    tenant: str | None = None
    result: str | None = None
    idempotency_key: str | None = None
    consecutive_failures: int = 0
    worker_pid: int | None = None
    last_failure_error: str | None = None
    max_runtime_seconds: int | None = None
    last_heartbeat_at: int | None = None
    current_run_id: int | None = None
    workflow_template_id: str | None = None
    current_step_key: str | None = None
    skills: str | None = None
    model_override: str | None = None
    max_retries: int | None = None
    goal_mode: int = 0
    goal_max_turns: int | None = None
    session_id: str | None = None
    block_kind: str | None = None
    block_recurrences: int = 0
    provider_override: str | None = None
    reasoning_effort: str | None = None
    completion_contract: str | None = None
    worker_started_at: str | int | None = None
    flaws: tuple[str, ...] = ()

    @property
    def skill_names(self) -> list[str]:
        names = json_object(f'{{"names": {self.skills or "[]"}}}').get("names")
        return [str(name) for name in names if name] if isinstance(names, list) else []


class Run(NamedTuple):
    id: int = 0
    task_id: str = ""
    profile: str | None = None
    step_key: str | None = None
    status: str = ""
    claim_lock: str | None = None
    claim_expires: int | None = None
    worker_pid: int | None = None
    max_runtime_seconds: int | None = None
    last_heartbeat_at: int | None = None
    started_at: int = 0
    ended_at: int | None = None
    outcome: str | None = None
    summary: str | None = None
    metadata: str | None = None
    error: str | None = None
    flaws: tuple[str, ...] = ()

    @property
    def data(self) -> dict[str, Any]:
        return json_object(self.metadata)


class Event(NamedTuple):
    id: int = 0
    task_id: str = ""
    run_id: int | None = None
    kind: str = ""
    payload: str | None = None
    created_at: int = 0
    flaws: tuple[str, ...] = ()

    @property
    def data(self) -> dict[str, Any]:
        return json_object(self.payload)


class Comment(NamedTuple):
    id: int = 0
    task_id: str = ""
    author: str = ""
    body: str = ""
    created_at: int = 0
    flaws: tuple[str, ...] = ()


class Attachment(NamedTuple):
    id: int = 0
    task_id: str = ""
    filename: str = ""
    stored_path: str = ""
    content_type: str | None = None
    size: int = 0
    uploaded_by: str | None = None
    created_at: int = 0
    flaws: tuple[str, ...] = ()


class Seen(NamedTuple):
    """A task as someone saw it. A write that is given one happens only if it still holds."""

    status: str
    run_id: int | None
    assignee: str | None
    title: str
    priority: int
    last_event_id: int
