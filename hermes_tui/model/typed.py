"""Reads the values that people type for a task, on the command line and in a form alike."""

import os

from hermes_tui.model.errors import Refused

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(typed: str) -> int | None:
    """Seconds from `300`, `90s`, `30m`, `1.5h` or `1d`; None from nothing."""
    value = typed.strip().lower()
    if not value:
        return None
    try:
        unit = _SECONDS.get(value[-1])
        seconds = int(float(value[:-1]) * unit) if unit else int(value)
    except (ValueError, OverflowError):
        seconds = 0
    if seconds < 1:
        raise Refused(f"{typed!r} is not a duration such as 300, 90s, 30m or 2h.")
    return seconds


def parse_workspace(typed: str) -> tuple[str | None, str | None]:
    """The kind and the path; neither from nothing."""
    kind, colon, path = (part.strip() for part in typed.partition(":"))
    if kind in ("", "scratch", "worktree", "dir") and not colon:
        return kind or None, None
    if kind in ("worktree", "dir") and path:  # a dispatcher has another working directory
        return kind, os.path.abspath(os.path.expanduser(path))
    raise Refused(f"{typed!r} is not scratch, dir:PATH, worktree or worktree:PATH.")
