"""A task that is about to be created, and the checks on what people type into one."""

from collections.abc import Sequence
from typing import NamedTuple

from hermes_tui.model.errors import Refused

WORKSPACE_KINDS = ("scratch", "worktree", "dir")
MAX_CHARACTERS = 16_000_000

# Hermes refuses these as skills: a worker that is told to load one fails as it starts.
_TOOLSETS = """
    browser clarify code_execution coding computer_use context_engine cronjob debugging delegation
    discord discord_admin feishu_doc feishu_drive file homeassistant image_gen kanban memory
    project safe search session_search skills spotify terminal todo tts video video_gen vision web
    x_search yuanbao hermes-acp hermes-api-server hermes-bluebubbles hermes-cli hermes-cron
    hermes-dingtalk hermes-discord hermes-email hermes-feishu hermes-gateway hermes-homeassistant
    hermes-matrix hermes-mattermost hermes-qqbot hermes-signal hermes-slack hermes-sms
    hermes-telegram hermes-webhook hermes-wecom hermes-wecom-callback hermes-weixin hermes-whatsapp
    hermes-yuanbao
"""


class NewTask(NamedTuple):
    title: str
    body: str | None = None
    assignee: str | None = None
    parents: Sequence[str] = ()
    priority: int = 0
    triage: bool = False
    blocked: bool = False
    created_by: str | None = None
    tenant: str | None = None
    workspace_kind: str | None = None
    """Scratch unless given."""
    workspace_path: str | None = None
    branch_name: str | None = None
    project_id: str | None = None
    """The id or slug of one of Hermes's projects."""
    skills: Sequence[str] | None = None
    idempotency_key: str | None = None
    max_runtime_seconds: int | None = None
    max_retries: int | None = None
    goal_mode: bool = False
    goal_max_turns: int | None = None
    session_id: str | None = None
    model_override: str | None = None
    provider_override: str | None = None


def checked(new: NewTask) -> NewTask:
    """`new` as it is stored, or `Refused`."""
    if new.workspace_kind not in (None, *WORKSPACE_KINDS):
        kinds = ", ".join(WORKSPACE_KINDS)
        raise Refused(f"{new.workspace_kind!r} is not a kind of workspace; choose one of {kinds}.")
    branch = (new.branch_name or "").strip() or None
    if branch and new.workspace_kind != "worktree":
        raise Refused("A branch needs a worktree workspace; choose one, or leave the branch out.")
    for name in ("max_runtime_seconds", "max_retries", "goal_max_turns"):
        if (limit := getattr(new, name)) is not None and limit < 1:
            raise Refused(f"{name} must be 1 or more, not {limit}.")
    return new._replace(
        title=required(new.title, "A title"),
        body=bounded(new.body),
        assignee=profile_name(new.assignee),
        parents=_distinct(new.parents),
        branch_name=branch,
        project_id=(new.project_id or "").strip() or None,
        skills=None if new.skills is None else _skills(new.skills),
    )


def bounded(text: str | None) -> str | None:
    if text and len(text) > MAX_CHARACTERS:
        raise Refused(f"That text is over {MAX_CHARACTERS:,} characters; attach it as a file.")
    return text


def optional(text: str | None) -> str | None:
    """`text` trimmed; None if nothing is left."""
    return (bounded(text) or "").strip() or None


def required(text: str | None, what: str) -> str:
    trimmed = optional(text)
    if trimmed is None:
        raise Refused(f"{what} cannot be empty.")
    return trimmed


def profile_name(name: str | None) -> str | None:
    return (name or "").strip().lower() or None


def _distinct(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


def _skills(names: Sequence[str]) -> list[str]:
    skills = _distinct(names)
    for name in skills:
        if "," in name:
            raise Refused(f"The skill {name!r} holds a comma; give each skill separately.")
        if name.casefold() in _TOOLSETS.split():
            raise Refused(f"{name!r} is a toolset, not a skill; set it in the profile's config.")
    return skills
