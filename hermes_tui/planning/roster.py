"""The profiles that a plan can give work to."""

from collections.abc import Mapping
from typing import NamedTuple

from hermes_tui.model import text
from hermes_tui.model.errors import Broken
from hermes_tui.model.new_task import profile_name
from hermes_tui.store.config import read_config, read_yaml
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.rules import read_rules


class Roster(NamedTuple):
    about: Mapping[str, str]
    """Each profile's description, which may be empty."""
    fallback: str
    """Gets the work for which the model names no profile that exists."""
    orchestrator: str
    """Gets the task itself once its subtasks are done."""

    def route(self, name: object) -> str:
        wanted = profile_name(name) if isinstance(name, str) else None
        return wanted if wanted and wanted in self.about else self.fallback


def read_roster(home: Home) -> Roster:
    config, names = read_config(home), sorted(read_rules(home).profiles or ())

    def chosen(key: str) -> str:
        name = config.text(f"kanban.{key}").lower()
        return name if name in names else home.profile

    about = {name: _description(home, name) for name in names}
    return Roster(about, chosen("default_assignee"), chosen("orchestrator_profile"))


def _description(home: Home, name: str) -> str:
    try:
        return text.line(read_yaml(home.profile_dir(name) / "profile.yaml").get("description"))
    except Broken:  # the profile can still be chosen by its name
        return ""
