"""Tells a person who is looking elsewhere: bell, desktop notification and window title."""

from collections.abc import Mapping

from hermes_tui.model import text
from hermes_tui.store.kanban.inbox import Item


def announcement(first: Item, count: int) -> str:
    words = f"{text.line(first.task.title, 80)}: {text.line(first.why.short, 160)}"
    return words if count == 1 else f"{count:,} tasks need you. {words}"


def window_title(waiting: int) -> str:
    return f"\x1b]2;{f'({waiting}) ' if waiting else ''}hermes-tui\x07"


def notification(message: str, env: Mapping[str, str]) -> str:
    """The bell, and the one of the two notification sequences that this terminal knows."""
    message = text.line(message)
    if "VTE_VERSION" in env or env.get("TERM", "").startswith(("rxvt", "foot")):
        sequence = f"\x1b]777;notify;hermes-tui;{message}\x07"
    else:
        sequence = f"\x1b]9;hermes-tui: {message}\x07"
    if "TMUX" in env:
        sequence = f"\x1bPtmux;\x1b{sequence}\x1b\\"
    return sequence + "\x07"
