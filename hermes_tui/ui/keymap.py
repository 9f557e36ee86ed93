"""Which key does what: the action table, amended by `[keys]` in the settings."""

import re

from textual.keys import Keys

from hermes_tui.store.config import Config
from hermes_tui.ui.actions import ACTIONS, ON_TAB, TABS, Action

_NAMED = {key.value for key in Keys} | {"space"}
_MODIFIED = re.compile(r"((ctrl|alt|shift|super)\+)+(\w+)")
_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc"}


class Keymap:
    """A faulty entry is left out and described in `complaints`; the rest still applies."""

    def __init__(self, settings: Config | None = None) -> None:
        self.complaints: list[str] = []
        self.keys = {id: action.keys.split() for id, action in ACTIONS.items()}
        chosen = self._chosen(settings) if settings else {}
        self.keys |= chosen
        self._on_tab: dict[str, dict[str, Action]] = {tab: {} for tab in TABS}
        for tab, taken in self._on_tab.items():
            # A chosen key is taken from the action that has it by default.
            for action in sorted(ON_TAB[tab], key=lambda action: action.id not in chosen):
                for key in list(self.keys[action.id]):
                    holder = taken.setdefault(key, action)
                    if holder is not action:
                        self.keys[action.id].remove(key)
                        if action.id in chosen:
                            self.complaints.append(
                                f"keys.{holder.id} and keys.{action.id} both name {key!r}."
                            )

    def action(self, tab: str, key: str, character: str | None) -> Action | None:
        taken = self._on_tab[tab]
        return taken.get(key) or (taken.get(character or "") if "+" not in key else None)

    def shown(self, action_id: str, most: int = 1) -> str:
        """An action's first keys, as they are written on the screen."""
        names = (_SHOWN.get(key, key.replace("ctrl+", "^")) for key in self.keys[action_id][:most])
        return " ".join(names)

    def _chosen(self, settings: Config) -> dict[str, list[str]]:
        table = settings.get("keys") or {}
        if not isinstance(table, dict):
            self.complaints.append(f"keys in {settings.path} must be a table.")
            return {}
        chosen = {}
        for id, value in table.items():
            given = map(str, value) if isinstance(value, list) else str(value).split()
            keys = [key if len(key) == 1 else key.lower() for key in given]
            if id not in ACTIONS:
                self.complaints.append(f"keys.{id} in {settings.path} names no action.")
            elif odd := [key for key in keys if not _is_key(key)]:
                self.complaints.append(f"keys.{id} in {settings.path}: {odd[0]!r} is not a key.")
            else:
                chosen[id] = keys
        return chosen


def _is_key(name: str) -> bool:
    modified = _MODIFIED.fullmatch(name)
    bare = modified[3] if modified else name
    return len(bare) == 1 or bare in _NAMED
