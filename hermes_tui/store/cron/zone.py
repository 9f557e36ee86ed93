"""The time zone that Hermes reads a profile's schedules in."""

from zoneinfo import ZoneInfo

from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.errors import Broken
from hermes_tui.store.config import read_config, read_variables
from hermes_tui.store.gateway import live_gateway
from hermes_tui.store.home import Home


def read_zone(home: Home, profile: str) -> Zone:
    """`HERMES_TIMEZONE`, else `timezone` in `config.yaml`, else the host's zone.

    A gateway ranks the first two the other way round, and while one runs it sets the times.
    """
    try:
        variables = read_variables(home, profile)
    except Broken:  # it holds secrets, so it may well be closed to us
        variables = home.env
    variable = variables.get("HERMES_TIMEZONE", "").strip()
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
