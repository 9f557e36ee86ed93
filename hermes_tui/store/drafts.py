"""Text that was typed and not sent, in `<root>/hermes-tui/drafts.json`."""

import json
from collections.abc import Mapping

from hermes_tui.model.errors import Broken
from hermes_tui.model.task import json_object
from hermes_tui.store import files
from hermes_tui.store.home import Home

FORMAT = 1
MOST = 200
Draft = dict[str, str]
"""The values of a form's fields."""


def read_drafts(home: Home) -> dict[str, Draft]:
    path = home.state_dir / "drafts.json"
    text = files.read_text(path, limit=256 * files.MIB)
    if not text:
        return {}
    stored = json_object(text)
    if stored.get("version") != FORMAT or not isinstance(stored.get("drafts"), dict):
        raise Broken(f"{path} is not a drafts file of format version {FORMAT}; move it away.")
    return {
        key: {name: str(value) for name, value in draft.items()}
        for key, draft in stored["drafts"].items()
        if isinstance(draft, dict)
    }


def save_drafts(home: Home, changes: Mapping[str, Draft]) -> None:
    """Store drafts, and drop those given as empty. Another open app's drafts are kept."""
    home.require_writable()
    with files.locked(home.state_dir / ".drafts.lock", wait=2):
        kept = {key: draft for key, draft in read_drafts(home).items() if key not in changes}
        newest = [item for item in (*kept.items(), *changes.items()) if item[1]][-MOST:]
        data = json.dumps({"version": FORMAT, "drafts": dict(newest)}, indent=1)
        files.replace(home.state_dir / "drafts.json", data.encode())
