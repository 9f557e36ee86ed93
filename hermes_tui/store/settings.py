"""Our own settings, in `<root>/hermes-tui/settings.toml`."""

from pathlib import Path
from typing import Any

from hermes_tui.model.errors import Broken
from hermes_tui.store import files
from hermes_tui.store.config import Config
from hermes_tui.store.home import Home

FORMAT = 1


def settings_path(home: Home) -> Path:
    return home.state_dir / "settings.toml"


def read_settings(home: Home) -> Config:
    path = settings_path(home)
    return Config(path, _parse(path, files.read_text(path)), home.env)


def save_settings(home: Home, table: str, **values: object) -> None:
    """Set keys in one table, keeping the comments and everything else in the file."""
    import tomlkit

    home.require_writable()
    path = settings_path(home)
    with files.locked(home.state_dir / ".settings.lock", wait=2):
        text = files.read_text(path) or ""
        if not isinstance(_parse(path, text).get(table, {}), dict):
            raise Broken(f"{table} in {path} must be a table.")
        document = tomlkit.parse(text)
        document.setdefault("version", FORMAT)
        document.setdefault(table, {}).update(values)
        files.replace(path, tomlkit.dumps(document).encode())


def _parse(path: Path, text: str | None) -> dict[str, Any]:
    if not text:
        return {}
    import tomllib

    try:
        tree = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Broken(f"{path} is not valid TOML: {error}.") from None
    files.require_format(path, tree.get("version", FORMAT), FORMAT)
    return tree
