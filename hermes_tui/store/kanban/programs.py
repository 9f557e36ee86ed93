"""Finds the program that works for a profile: its command in our settings, or else Hermes."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from hermes_tui.model.errors import Missing
from hermes_tui.store.hermes_binary import find_hermes
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.rules import read_setup
from hermes_tui.store.settings import settings_path


class Program(NamedTuple):
    profile: str
    words: tuple[str, ...]
    """The first is an absolute path."""
    is_hermes: bool


def find_program(home: Home, assignee: str) -> Program:
    import shutil

    profile, settings = assignee.strip().lower(), settings_path(home)
    words = read_setup(home).commands.get(profile)
    if words is None:
        if hermes := find_hermes(home):
            return Program(profile, (hermes,), True)
        raise Missing(
            f"Nothing can work as {profile}: install Hermes, set HERMES_BIN, or give "
            f"[workers.{profile}] a command in {settings}."
        )
    name = os.path.expanduser(words[0])
    # Never relative to the workspace, whose files a task chooses.
    name = os.path.join(settings.parent, name) if os.sep in name else name
    if found := shutil.which(name, path=search_path(home)):
        return Program(profile, (os.path.abspath(found), *words[1:]), False)
    raise Missing(f"workers.{profile}.command in {settings} names {name!r}, which cannot be run.")


def missing(home: Home, profiles: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """The profiles that have no program, each with a sentence on what to do."""
    found = []
    for profile in sorted(profiles):
        try:
            find_program(home, profile)
        except Missing as error:
            found.append((profile, str(error)))
    return tuple(found)


def search_path(home: Home) -> str:
    """Ends with our own folder, so that a script finds `hermes-tui` however we were started."""
    import sysconfig

    folders = (home.env.get("PATH") or os.defpath).split(os.pathsep)
    return os.pathsep.join(dict.fromkeys((*folders, sysconfig.get_path("scripts"))))
