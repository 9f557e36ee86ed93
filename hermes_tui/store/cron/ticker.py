"""The traces on disk of whatever fires a profile's jobs."""

import math
from pathlib import Path

from hermes_tui.model.cron.trigger import Evidence
from hermes_tui.model.errors import Broken
from hermes_tui.model.task import json_object
from hermes_tui.store import files, gateway, presence, processes
from hermes_tui.store.cron.paths import cron_dir
from hermes_tui.store.home import Home


def read_evidence(home: Home, profile: str) -> Evidence:
    folder = cron_dir(home, profile)
    heartbeat, writer = _stamp(folder / "ticker_heartbeat")
    live = gateway.live_gateway(home, profile)
    agents = presence.alive(home, "cron-agent")
    pause = gateway.pause(home, profile)
    tick = files.fingerprint(folder / ".tick.lock")
    gone = not processes.alive(writer) if writer else _gateway_ended(home, profile, heartbeat)
    return Evidence(
        heartbeat=heartbeat,
        last_success=_stamp(folder / "ticker_last_success")[0],
        last_tick=tick[1] / 1e9 if tick else None,
        ticker_gone=gone and not live,
        gateway_pid=live.pid if live else None,
        agent_pid=agents[0].pid if agents else None,
        stop=f"{pause.path}{f' ({pause.reason})' if pause.reason else ''}" if pause else "",
    )


def _stamp(path: Path) -> tuple[float | None, int | None]:
    """The time in a stamp file, and the pid that newer Hermes puts after it."""
    try:
        seconds, *rest = (files.read_text(path) or "").split()
        stamp = float(seconds)
        return stamp if math.isfinite(stamp) else None, int(rest[0]) if rest else None
    except (Broken, ValueError):
        return None, None


def _gateway_ended(home: Home, profile: str, heartbeat: float | None) -> bool:
    """With no gateway alive, whether one wrote the heartbeat: Hermes's desktop app ticks too."""
    folder = home.profile_dir(profile)
    if files.fingerprint(folder / "gateway.pid"):
        return True  # a gateway that was killed leaves it behind
    path = folder / "gateway_state.json"
    try:
        state = json_object(files.read_text(path)).get("gateway_state")
    except Broken:
        return False
    written = files.fingerprint(path)
    return bool(state and written and written[1] / 1e9 >= (heartbeat or 0))
