"""Surveys what lies outside the boards: who dispatches, with which rules, and what is amiss."""

from functools import lru_cache

from hermes_tui.model.dispatch_rules import Dialect, Rules
from hermes_tui.model.errors import Failure
from hermes_tui.model.scene import Dispatcher, Scene
from hermes_tui.store import files, gateway, presence, processes
from hermes_tui.store.gateway import Gateway
from hermes_tui.store.home import DEFAULT, Home
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.rules import read_setup, rules_in

__all__ = ["Scene", "survey"]

_UP = "dispatcher up"
_WAY_OUT = "start `hermes gateway` or `hermes-tui kanban daemon`"


def survey(home: Home) -> Scene:
    """Never raises, takes no lock of Hermes's, and is equal to the last one if nothing changed."""
    try:
        return _survey(home)
    except (Failure, OSError) as error:
        evidence = f"Cannot tell whether a dispatcher is alive: {str(error).rstrip('.')}."
        unknown = Dispatcher("unknown", "dispatcher unknown", False, evidence)
        return Scene(unknown, problems=(str(error),))


def _survey(home: Home) -> Scene:
    folders = home.profiles()
    dispatcher, profile, dialect = _who_dispatches(home, folders)
    setup = read_setup(home, profile)
    stop = gateway.pause(home, profile)

    def rules(line: Dialect) -> Rules:
        paused = stop is not None and not (line == "hermes" and dispatcher.kind == "gateway")
        found = rules_in(home, setup, line, folders, paused)
        if dispatcher.alive:
            return found
        # Ours may be the one to come, so a profile with a command is no mistake.
        return found._replace(profiles=found.profiles.union(setup.commands))

    pause = None
    if stop:
        reason = f" ({stop.reason})" if stop.reason else ""
        pause = f"Hermes is paused{reason}: remove {stop.path} or run `hermes resume`."
        if dispatcher.kind == "gateway" and dialect is None:
            evidence = f"{pause} A gateway of Hermes 0.19 or older, as this seems to be, goes on."
            dispatcher = dispatcher._replace(healthy=False, evidence=evidence)
        else:
            evidence = pause if dispatcher.alive else f"{pause} {dispatcher.evidence}"
            dispatcher = dispatcher._replace(label="paused", healthy=False, evidence=evidence)
    if setup.problems:
        evidence = " ".join((*setup.problems, dispatcher.evidence))
        dispatcher = dispatcher._replace(healthy=False, evidence=evidence)
    usual = rules(dialect or "hermes")
    return Scene(
        dispatcher,
        usual,
        usual if dialect else rules("newer"),
        tuple(dict.fromkeys((*folders, *setup.commands))),
        pause,
        setup.thresholds,
        setup.problems,
    )


def _who_dispatches(home: Home, folders: list[str]) -> tuple[Dispatcher, str, Dialect | None]:
    """The dispatcher, the profile whose config it reads, and its dialect if that is certain."""
    gateways = gateway.live_gateways(home, folders)
    if holder := gateway.lock_holder(home, gateways):
        known = next((each for each in gateways if each.pid == holder), Gateway(holder, DEFAULT))
        evidence = f"{_name(known)} holds the dispatcher lock."
        found = Dispatcher("gateway", _UP, True, evidence, holder)
        return found, known.profile, "newer" if known.version else None
    willing = [each for each in gateways if read_setup(home, each.profile).in_gateway]
    lock = gateway.dispatcher_lock(home)
    if willing and not lock.exists() and _before_the_lock(home):
        first = willing[0]
        evidence = f"{_name(first)} is alive and set to dispatch; before 0.19 it takes no lock."
        return Dispatcher("gateway", _UP, True, evidence, first.pid), first.profile, None
    if daemons := presence.alive(home, "dispatcher"):
        ours = daemons[0]
        evidence = f"`hermes-tui kanban daemon` is running (pid {ours.pid} on {ours.host})."
        return Dispatcher("ours", _UP, True, evidence, ours.pid), ours.profile, "ours"
    if willing and not processes.HAS_PROC and processes.has_open(willing[0].pid, lock) is None:
        evidence = f"{_name(willing[0])} belongs to another user, so its locks are hidden."
        return Dispatcher("unknown", "dispatcher unknown", False, evidence), home.profile, None
    if willing:
        evidence = (
            f"{_name(willing[0])} is alive but does not hold the dispatcher lock, which it tries "
            "for only as it starts; restart it, or start `hermes-tui kanban daemon`."
        )
    elif gateways:
        evidence = (
            f"{_name(gateways[0])} is alive, but its config sets kanban.dispatch_in_gateway to "
            "false; change that and restart it, or start `hermes-tui kanban daemon`."
        )
    else:
        evidence = f"No gateway or daemon is running, so no task starts; {_WAY_OUT}."
    return Dispatcher("none", "no dispatcher", False, evidence), home.profile, None


def _name(found: Gateway) -> str:
    return f"The gateway of the profile {found.profile} (pid {found.pid})"


def _before_the_lock(home: Home) -> bool:
    """Whether the gateway is older than 0.19: a newer one would have upgraded the default board."""
    return _lacks_block_kind(home, files.fingerprint(home.board(DEFAULT).db))


@lru_cache(maxsize=8)
def _lacks_block_kind(home: Home, _fingerprint: object) -> bool:
    try:
        with Board(home, DEFAULT, wait=0.1) as board:
            return "block_kind" not in board.columns["tasks"]
    except Failure:
        return False
