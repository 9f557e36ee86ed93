"""The time zone that Hermes reads a profile's schedules in."""

import re
from zoneinfo import ZoneInfo

from hermes_tui.model.cron.clock import Zone
from hermes_tui.store.config import read_config
from hermes_tui.store.gateway import live_gateway
from hermes_tui.store.home import Home

_IN_DOTENV = re.compile(r"^[ \t]*(?:export )?HERMES_TIMEZONE[ \t]*=[ \t]*[\"']?([^\s\"'#]*)", re.M)


def read_zone(home: Home, profile: str) -> Zone:
    """`HERMES_TIMEZONE`, else `timezone` in `config.yaml`, else the host's zone.

    A gateway ranks the first two the other way round, and while one runs it sets the times.
    """
    try:
        saved = _IN_DOTENV.findall(
            (home.profile_dir(profile) / ".env").read_text("utf-8-sig", "replace")
        )
    except OSError:
        saved = []
    variable = saved[-1] if saved else home.env.get("HERMES_TIMEZONE", "").strip()
    configured = read_config(home, profile).text("timezone")
    name, note = variable or configured, ""
    if variable and configured and variable != configured:
        name = configured if live_gateway(home, profile) else variable
        note = (
            f"HERMES_TIMEZONE says {variable} and config.yaml says {configured}; Hermes's gateway "
            "goes by the file and its commands by the variable, so make them agree."
        )
    if not name:
        return Zone()
    try:
        return Zone(ZoneInfo(name), name, note)
    except (LookupError, ValueError, OSError):
        return Zone(
            note=f"{name!r} is not a time zone, so Hermes uses the host's; "
            "name one such as Europe/Berlin."
        )
