"""Tells a person who is looking elsewhere: bell, desktop notification and window title."""

from collections.abc import Mapping, Sequence

from hermes_tui.model import text
from hermes_tui.store.kanban.inbox import Item

_REMEMBERED_GONE = 1000


class Newcomers:
    """Picks out each item once."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, None]] = {}

    def among(self, board: str, items: Sequence[Item], *, quietly: bool) -> list[Item]:
        known = self._known.get(board, {})
        present = dict.fromkeys(item.key for item in items)
        gone = [key for key in known if key not in present][-_REMEMBERED_GONE:]
        self._known[board] = dict.fromkeys(gone) | present
        return [] if quietly else [item for item in items if item.key not in known]


def announcement(items: Sequence[Item]) -> str:
    first = f"{text.line(items[0].task.title, 80)}: {text.line(items[0].why.short, 160)}"
    return first if len(items) == 1 else f"{len(items):,} tasks need you. {first}"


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
