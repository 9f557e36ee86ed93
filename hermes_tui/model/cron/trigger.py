"""What fires a profile's jobs, judged from that profile's own evidence."""

from typing import NamedTuple

from hermes_tui.model.times import relative

TICKER, AGENT, NAS, NOTHING = "Hermes's ticker", "hermes-tui cron serve", "NAS", "nothing"
UP, DOWN, UNKNOWN = "up", "down", "unknown"
STALE = 200
"""Seconds after which a ticker, which stamps each minute, counts as silent."""
_START_ONE = "start `hermes gateway` or `hermes-tui cron serve`"


class Evidence(NamedTuple):
    heartbeat: float | None = None
    last_success: float | None = None
    last_tick: float | None = None
    """When Hermes last opened `.tick.lock`, as `hermes cron tick` does too."""
    ticker_gone: bool = False
    """The process that wrote the heartbeat is known to have ended."""
    gateway_pid: int | None = None
    agent_pid: int | None = None
    stop: str = ""
    """The path of an `ESTOP` file, with its reason."""


class Trigger(NamedTuple):
    name: str
    state: str
    evidence: str


def local_trigger(seen: Evidence, now: float) -> Trigger:
    """What on this machine fires jobs without NAS."""
    if seen.stop:
        return Trigger(NOTHING, DOWN, f"Everything is paused by {seen.stop}; run `hermes resume`.")
    ticker = _ticker(seen, now)
    if seen.agent_pid and ticker.state != UP:
        return Trigger(AGENT, UP, f"{AGENT} is running (pid {seen.agent_pid}).")
    return ticker


def nas_trigger(seen: Evidence, now: float, portal: str, error: str | None) -> Trigger:
    """For a profile that uses Chronos. `error` is empty if NAS answered, None if not asked yet."""
    if seen.stop:
        return local_trigger(seen, now)
    if error == "":
        return Trigger(NAS, UP, f"NAS at {portal} answers.")
    return Trigger(NAS, UNKNOWN, error or "NAS has not been asked yet.")


def _ticker(seen: Evidence, now: float) -> Trigger:
    def fresh(stamp: float | None) -> bool:
        return stamp is not None and abs(now - stamp) <= STALE

    beat = relative(seen.heartbeat or 0, now)
    if fresh(seen.heartbeat) and not seen.ticker_gone:
        if fresh(seen.last_success):
            return Trigger(TICKER, UP, f"{TICKER} last ticked {beat}.")
        if seen.last_success is None:
            unsure = f"{TICKER} is alive, but no tick has succeeded yet; if it stays so, its ticks"
            return Trigger(TICKER, UNKNOWN, f"{unsure} are failing: see the gateway's log.")
        good = f"its last good tick was {relative(seen.last_success, now)}"
        return Trigger(TICKER, DOWN, f"{TICKER} is alive but failing: {good}; see its log.")
    gateway = f"The gateway (pid {seen.gateway_pid}) is alive"
    if seen.gateway_pid and seen.heartbeat is None:
        return Trigger(TICKER, UNKNOWN, f"{gateway} but leaves no heartbeat, as before 0.19.")
    if seen.gateway_pid:
        return Trigger(TICKER, DOWN, f"{gateway} but its ticker stalled {beat}; restart it.")
    if seen.last_tick and fresh(seen.last_tick) and seen.last_tick > (seen.heartbeat or 0) + 60:
        tick = f"Something ran a tick {relative(seen.last_tick, now)}"
        return Trigger(NOTHING, UNKNOWN, f"{tick}, but no gateway or agent is running.")
    since = "" if seen.heartbeat is None else f" (last heartbeat {beat})"
    return Trigger(NOTHING, DOWN, f"Nothing fires this profile's jobs{since}; {_START_ONE}.")
