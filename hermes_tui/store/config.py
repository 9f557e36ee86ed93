"""Hermes's `config.yaml`, read only."""

import io
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from hermes_tui.model.errors import Broken
from hermes_tui.store import files
from hermes_tui.store.home import Home

_VARIABLE = re.compile(r"\$\{([^}]+)\}")
_UNSEEN = (("\t", "tab"), ("\N{NO-BREAK SPACE}", "no-break space"))


class Config:
    """Values by dotted key, such as `kanban.failure_limit`. A wrong type raises `Broken`."""

    def __init__(self, path: Path, tree: Mapping[str, Any], env: Mapping[str, str]) -> None:
        self.path = path
        self._tree = tree
        self._env = env

    def get(self, key: str) -> Any:
        """The raw value or None, with `${NAME}` in a string expanded as Hermes does."""
        value: Any = self._tree
        for part in key.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        if isinstance(value, str):
            return _VARIABLE.sub(lambda match: self._env.get(match[1], match[0]), value)
        return value

    def text(self, key: str, default: str = "") -> str:
        value = self.get(key)
        if isinstance(value, Mapping | list):
            raise self._wrong(key, "text")
        return default if value is None else str(value).strip() or default

    def number(self, key: str) -> int | None:
        value = self.text(key)
        try:
            return int(float(value)) if value else None
        except (ValueError, OverflowError):
            raise self._wrong(key, "a number") from None

    def flag(self, key: str, default: bool) -> bool:
        value = self.text(key, str(default)).lower()
        if value not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise self._wrong(key, "true or false")
        return value in ("true", "yes", "on", "1")

    def _wrong(self, key: str, wanted: str) -> Broken:
        return Broken(f"{key} in {self.path} must be {wanted}.")


def read_config(home: Home, profile: str | None = None) -> Config:
    """A profile's settings; empty without a file. Cheap to call again: it parses on change."""
    path = home.profile_dir(profile) / "config.yaml"
    return Config(path, read_yaml(path), home.env)


def read_variables(home: Home, profile: str | None = None) -> Mapping[str, str]:
    """Our environment with the profile's `.env` over it, as Hermes sees it."""
    path = home.profile_dir(profile) / ".env"
    return {**home.env, **_parse_dotenv(path, files.fingerprint(path))}


@lru_cache(maxsize=256)
def _parse_dotenv(path: Path, _fingerprint: object) -> dict[str, str]:
    text = files.read_text(path)
    if not text:
        return {}
    import logging

    from dotenv import dotenv_values

    logging.getLogger("dotenv").addHandler(logging.NullHandler())  # it would write on the screen
    values = dotenv_values(stream=io.StringIO(text))
    return {name: value for name, value in values.items() if value is not None}


def read_yaml(path: Path) -> Mapping[str, Any]:
    return _parse(path, files.fingerprint(path))


@lru_cache(maxsize=256)
def _parse(path: Path, _fingerprint: object) -> Mapping[str, Any]:
    text = files.read_text(path)
    if not text:
        return {}
    import yaml

    try:
        tree = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The library's own message may quote the line, and the line may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        line = "".join(text.split("\n")[mark.line : mark.line + 1]) if mark else ""
        hint = next((f"; replace its {name} with spaces" for c, name in _UNSEEN if c in line), "")
        raise Broken(f"{path} is not valid YAML{where}{hint}.") from None
    if not isinstance(tree, dict | None):
        raise Broken(f"{path} must hold keys and values, not a {type(tree).__name__}.")
    return tree or {}
