"""Finds the `hermes` command, for the work that only Hermes can do."""

import os

from hermes_tui.model.errors import Missing
from hermes_tui.store.home import Home
from hermes_tui.store.settings import read_settings, settings_path


def find_hermes(home: Home) -> str | None:
    """The absolute path of Hermes, or None if there is none to use.

    `HERMES_BIN` comes first, then `binary` under `[hermes]` in our settings, then `PATH`. An
    empty value in either place means "no Hermes". One that names nothing runnable is an error:
    going on without Hermes would quietly skip its models and deliveries.
    """
    import shutil

    source, chosen = "HERMES_BIN", home.env.get("HERMES_BIN")
    if chosen is None:
        settings = read_settings(home)
        if settings.get("hermes.binary") is not None:
            source, chosen = (
                f"hermes.binary in {settings_path(home)}",
                settings.text("hermes.binary"),
            )
    name = "hermes" if chosen is None else os.path.expanduser(chosen.strip())
    found = shutil.which(name, path=home.env.get("PATH", os.defpath)) if name else None
    if name and chosen and not found:
        raise Missing(f"{source} names {name!r}, which cannot be run; correct or empty it.")
    return found and os.path.abspath(found)
