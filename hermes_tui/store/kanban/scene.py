"""Surveys what lies outside the boards: who dispatches, with which rules, and what is amiss."""

from functools import lru_cache
from typing import NamedTuple

from hermes_tui.model.dispatch_rules import Dialect, Rules
from hermes_tui.model.errors import Failure
from hermes_tui.model.scene import Dispatcher, Scene
from hermes_tui.store import files, gateway, presence, processes
from hermes_tui.store.gateway import Gateway
from hermes_tui.store.home import DEFAULT, Home
from hermes_tui.store.kanban import programs
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.rules import Limits, Setup, read_setup, rules_in
from hermes_tui.store.presence import Presence

_UP = "dispatcher up"
_WAY_OUT = "start `hermes gateway` or `hermes-tui kanban daemon`"
_FINDS_PROGRAMS = ("PATH", "HERMES_BIN")


class _Who(NamedTuple):
    dispatcher: Dispatcher
    profile: str
    """Whose config it reads."""
    dialect: Dialect | None = None
    """None unless it is certain."""
    daemon: Presence | None = None


def daemon_details(home: Home, slug: str | None, limits: Limits) -> dict[str, object]:
    """What our daemon announces, so that a survey from any shell sees the rules as it does."""
    env = {name: home.env.get(name) for name in _FINDS_PROGRAMS}
    return {"board": slug, "env": env, **limits._asdict()}


def dispatching_gateway(home: Home) -> int | None:
    """The pid of the gateway that dispatches, if one does."""
    who = _gateway(home, gateway.live_gateways(home, home.profiles()))
    return who.dispatcher.pid if who else None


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
    gateways = gateway.live_gateways(home, folders)
    if found := _gateway(home, gateways):
        return _scene(home, folders, found)
    by_board: dict[str | None, Scene] = {}
    for daemon in presence.alive(home, "dispatcher"):
        if None not in by_board:  # a daemon stands by behind an older one that has its board
            by_board.setdefault(daemon.details.get("board"), _scene(home, folders, _ours(daemon)))
    if not by_board:
        return _scene(home, folders, _Who(_nobody(home, gateways), home.profile))
    if list(by_board) == [None]:
        return by_board[None]
    first = next(iter(by_board.values()))
    if None not in by_board:
        served = ", ".join(map(str, by_board))
        evidence = f"`hermes-tui kanban daemon` serves only {served}; start one for this board."
        nobody = Dispatcher("none", "no dispatcher", False, evidence)
        by_board[None] = _scene(home, folders, _Who(nobody, home.profile))
        if first.dispatcher.label == _UP:
            first = first._replace(dispatcher=first.dispatcher._replace(label=f"{_UP}: {served}"))
    return first._replace(by_board=tuple(by_board.items()))


def _scene(home: Home, folders: list[str], who: _Who) -> Scene:
    dispatcher, profile, dialect, daemon = who
    setup = read_setup(home, profile)
    stop = gateway.pause(home, profile)

    def rules(line: Dialect) -> Rules:
        paused = stop is not None and not (line == "hermes" and dispatcher.kind == "gateway")
        found = rules_in(home, setup, line, folders, paused)
        if daemon:
            return _as_announced(home, daemon, found, setup)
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


def _as_announced(home: Home, daemon: Presence, rules: Rules, setup: Setup) -> Rules:
    details = daemon.details
    rules = Limits(*map(details.get, Limits._fields)).over(rules, setup)
    if "env" not in details or daemon.host != processes.hostname() or setup.problems:
        return rules
    theirs = _with_variables(home, tuple(details["env"].items()))
    return rules._replace(no_program=programs.missing(theirs, rules.profiles))


@lru_cache(maxsize=8)  # what is read from a home is cached by its identity
def _with_variables(home: Home, variables: tuple[tuple[str, str | None], ...]) -> Home:
    env = {name: v for name, v in {**home.env, **dict(variables)}.items() if v is not None}
    return Home(home.root, home.profile, env=env, read_only=True)


def _gateway(home: Home, gateways: list[Gateway]) -> _Who | None:
    if holder := gateway.lock_holder(home, gateways):
        known = next((each for each in gateways if each.pid == holder), Gateway(holder, DEFAULT))
        evidence = f"{_name(known)} holds the dispatcher lock."
        found = Dispatcher("gateway", _UP, True, evidence, holder)
        return _Who(found, known.profile, "newer" if known.version else None)
    willing = _willing(home, gateways)
    if willing and not gateway.dispatcher_lock(home).exists() and _before_the_lock(home):
        first = willing[0]
        evidence = f"{_name(first)} is alive and set to dispatch; before 0.19 it takes no lock."
        return _Who(Dispatcher("gateway", _UP, True, evidence, first.pid), first.profile)
    return None


def _willing(home: Home, gateways: list[Gateway]) -> list[Gateway]:
    return [each for each in gateways if read_setup(home, each.profile).in_gateway]


def _ours(daemon: Presence) -> _Who:
    evidence = f"`hermes-tui kanban daemon` is running (pid {daemon.pid} on {daemon.host})."
    return _Who(Dispatcher("ours", _UP, True, evidence, daemon.pid), daemon.profile, "ours", daemon)


def _nobody(home: Home, gateways: list[Gateway]) -> Dispatcher:
    willing, lock = _willing(home, gateways), gateway.dispatcher_lock(home)
    if willing and not processes.HAS_PROC and processes.has_open(willing[0].pid, lock) is None:
        evidence = f"{_name(willing[0])} belongs to another user, so its locks are hidden."
        return Dispatcher("unknown", "dispatcher unknown", False, evidence)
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
    return Dispatcher("none", "no dispatcher", False, evidence)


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
