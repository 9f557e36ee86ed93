"""A worker's command line and environment. No shell sees either."""

from hermes_tui.model.task import Task
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import versions
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.programs import Program, search_path

_REVIEW_SKILL = "sdlc-review"
_WIND_UP_SECONDS = 30
# Whoever runs the dispatcher may be a worker or a chat session itself.
_OF_THE_CALLER = ("HERMES_KANBAN_", "HERMES_SESSION_", "HERMES_PROFILE", "HERMES_TENANT")
_TUNING = ("_SECONDS", "_MS", "_MAX_TOKENS", "_STOP_NUDGE")


def arguments(board: Board, program: Program, task: Task, *, review: bool) -> list[str]:
    if not program.is_hermes:
        return list(program.words)
    features = versions.features(board)
    own = ["--accept-hooks"] if features.version == "0.13" else ["--cli", "--accept-hooks"]
    own += _option("provider", task.provider_override) + _option("reasoning", task.reasoning_effort)
    chat = ["chat", "-q", f"work kanban task {task.id}"]
    chat += _option("model", task.model_override)  # 0.16 ignores one that stands before `chat`
    chat += _option("skills", *([_REVIEW_SKILL] if review else task.skill_names))
    if task.goal_mode and not features.newer:
        chat.append("-Q")  # up to 0.19, only a quiet worker keeps going for its goal
    return [*program.words, "-p", program.profile, *own, *chat]


def _option(name: str, *values: str | None) -> list[str]:
    """Joined to its option, a stored value cannot be taken for another option."""
    return [f"--{name}={value}" for value in values if value]


def environment(board: Board, program: Program, task: Task, *, review: bool) -> dict[str, str]:
    """For a claimed task. It names this home and board, however the dispatcher found them."""
    home, paths = board.home, board.paths
    own_folder = home.profile_dir(program.profile)
    kanban = {
        "TASK": task.id,
        "RUN_ID": task.current_run_id,
        "CLAIM_LOCK": task.claim_lock,
        "WORKSPACE": task.workspace_path,
        "BRANCH": task.branch_name,
        "HOME": home.kanban_root,
        "BOARD": paths.slug,
        "DB": paths.db,
        "WORKSPACES_ROOT": paths.workspaces,
        "ATTACHMENTS_ROOT": paths.attachments,
        "GOAL_MODE": task.goal_mode and 1,
        "GOAL_MAX_TURNS": task.goal_mode and task.goal_max_turns,
        "REVIEW": review and 1,
    }
    given = {f"HERMES_KANBAN_{name}": value for name, value in kanban.items()} | {
        "HERMES_HOME": own_folder if own_folder.is_dir() else home.root,
        "HERMES_PROFILE": program.profile,
        "HERMES_TENANT": task.tenant,
        "HERMES_SESSION_SOURCE": versions.is_newer(board) and "kanban",
        "TERMINAL_CWD": task.workspace_path,
        "PWD": task.workspace_path,
        "PATH": search_path(home),
        **_terminal_limits(home, task),
    }
    inherited = {
        name: value
        for name, value in home.env.items()
        if name != "HERMES_TUI" and (name.endswith(_TUNING) or not name.startswith(_OF_THE_CALLER))
    }
    return inherited | {name: str(value) for name, value in given.items() if value}


def _terminal_limits(home: Home, task: Task) -> dict[str, int]:
    """Let one terminal command take nearly all of a task's run time."""
    if (task.max_runtime_seconds or 0) <= 0:
        return {}
    wanted = max(1, (task.max_runtime_seconds or 0) - _WIND_UP_SECONDS)
    limits = {}
    for name in ("TERMINAL_TIMEOUT", "TERMINAL_MAX_FOREGROUND_TIMEOUT"):
        present = home.env.get(name, "").strip()
        limits[name] = max(wanted, int(present) if present.isdecimal() else 0)
    return limits
