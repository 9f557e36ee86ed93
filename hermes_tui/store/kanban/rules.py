"""Reads a dispatcher's rules from Hermes's config, the environment and our settings."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model import dispatch_rules
from hermes_tui.model.diagnostics import Thresholds
from hermes_tui.model.dispatch_rules import Dialect, Memory, Rules
from hermes_tui.model.errors import Broken
from hermes_tui.store import files, gateway
from hermes_tui.store.config import Config, read_config
from hermes_tui.store.home import DEFAULT, Home
from hermes_tui.store.settings import read_settings, settings_path

_PROFILE_MARKS = ("config.yaml", ".env", "SOUL.md", "profile.yaml", "auth.json", "state.db")
_GRACE = "HERMES_KANBAN_CRASH_GRACE_SECONDS"
_COOLDOWN = "HERMES_KANBAN_RATE_LIMIT_COOLDOWN_SECONDS"


class Setup(NamedTuple):
    """What one profile's config and our settings say, with defaults where they cannot be read."""

    rules: Rules
    thresholds: Thresholds
    in_gateway: bool
    allowed: frozenset[str] | None
    """Newer Hermes's `kanban.dispatch_profiles`."""
    commands: Mapping[str, tuple[str, ...]]
    problems: tuple[str, ...]


class Limits(NamedTuple):
    """What the command line may put in place of the settings."""

    max_spawn: int | None = None
    failure_limit: int | None = None
    interval: int | None = None

    def rules(self, home: Home) -> Rules:
        return self.over(read_rules(home), read_setup(home))

    def over(self, rules: Rules, setup: Setup) -> Rules:
        given = {name: value for name, value in self._asdict().items() if value is not None}
        rules = rules._replace(**given)
        if self.max_spawn and setup.rules.max_in_progress is None:
            # The default cap is a guess, which a number that was asked for outranks.
            return rules._replace(max_in_progress=max(self.max_spawn, rules.max_in_progress or 0))
        return rules


def read_rules(home: Home, dialect: Dialect = "ours") -> Rules:
    """The rules to dispatch with now; cheap enough for every tick. Bad settings raise `Broken`."""
    setup = read_setup(home)
    if setup.problems:
        raise Broken(setup.problems[0])
    return rules_in(home, setup, dialect, home.profiles(), gateway.pause(home) is not None)


def read_setup(home: Home, profile: str | None = None) -> Setup:
    """Never raises, and parses only what has changed."""
    config = home.profile_dir(profile) / "config.yaml"
    state = files.fingerprint(config), files.fingerprint(settings_path(home))
    return _setup(home, profile, state, (home.env.get(_GRACE), home.env.get(_COOLDOWN)))


def rules_in(home: Home, setup: Setup, dialect: Dialect, folders: list[str], paused: bool) -> Rules:
    """`setup` as one dialect understands it. `folders` is `home.profiles()`."""
    rules = setup.rules
    if dialect == "hermes":
        return rules._replace(profiles=frozenset(folders), review_dispatch=True, paused=paused)
    base = f"{home.root}/profiles"
    names = {name for name in folders if not os.access(f"{base}/.deleted/{name}", os.F_OK)}
    if dialect == "newer":
        names = {
            name
            for name in names
            if name == DEFAULT
            or any(os.access(f"{base}/{name}/{mark}", os.F_OK) for mark in _PROFILE_MARKS)
        }
    if setup.allowed is not None:
        names &= setup.allowed
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    level = _memory_level(total)
    capped = dialect == "ours" or level is not None  # newer Hermes measures memory on Linux only
    cap = dispatch_rules.default_cap(total) if capped else None
    return rules._replace(
        dialect=dialect,
        profiles=frozenset(names.union(setup.commands if dialect == "ours" else ())),
        max_in_progress=rules.max_in_progress or cap,
        auto_decompose=rules.auto_decompose and dialect != "ours",
        paused=paused,
        memory=level or "ample",
    )


def _memory_level(total: int) -> Memory | None:
    try:
        with open("/proc/meminfo", "rb", buffering=0) as file:
            words = file.read(256).split()
        available = int(words[words.index(b"MemAvailable:") + 1]) * 1024
    except (OSError, ValueError):
        return None
    return dispatch_rules.memory_level(available, total)


@lru_cache(maxsize=64)
def _setup(home: Home, profile: str | None, _files: object, _variables: object) -> Setup:
    problems = []
    commands: dict[str, tuple[str, ...]] = {}
    try:
        setup = _from_config(read_config(home, profile), home.env)
    except Broken as error:
        problems.append(str(error))
        setup = _from_config(Config(Path(), {}, {}), home.env)
        setup = setup._replace(thresholds=Thresholds())
    try:
        commands = _commands(read_settings(home))
    except Broken as error:
        problems.append(str(error))
    return setup._replace(commands=commands, problems=tuple(problems))


def _commands(settings: Config) -> dict[str, tuple[str, ...]]:
    workers = settings.get("workers") or {}
    if not isinstance(workers, dict) or not all(isinstance(w, dict) for w in workers.values()):
        raise Broken(f"workers in {settings.path} must be tables such as [workers.coder].")
    commands = {}
    for name, worker in workers.items():
        words = worker.get("command")
        if words is None:
            continue
        if not (isinstance(words, list) and words and all(isinstance(w, str) for w in words)):
            raise Broken(
                f"workers.{name}.command in {settings.path} must be a list of words, "
                'such as ["my-agent", "--quiet"].'
            )
        commands[name.strip().lower()] = tuple(words)
    return commands


def _from_config(config: Config, env: Mapping[str, str]) -> Setup:
    def positive(key: str) -> int | None:
        value = config.number(f"kanban.{key}")
        return value if value and value > 0 else None

    def seconds(variable: str, default: int) -> int:
        value = env.get(variable, "").strip()
        return int(value) if value.isdecimal() and len(value) < 19 else default

    rules = Rules()
    stale = config.number("kanban.dispatch_stale_timeout_seconds")
    rules = Rules(
        crash_grace=seconds(_GRACE, rules.crash_grace),
        rate_limit_cooldown=seconds(_COOLDOWN, rules.rate_limit_cooldown),
        interval=positive("dispatch_interval_seconds") or rules.interval,
        stale_timeout=rules.stale_timeout if stale is None else stale,
        failure_limit=positive("failure_limit") or rules.failure_limit,
        max_spawn=config.number("kanban.max_spawn"),  # to a gateway, 0 means that none starts
        max_in_progress=positive("max_in_progress"),
        max_per_profile=positive("max_in_progress_per_profile"),
        default_assignee=config.text("kanban.default_assignee") or None,
        review_dispatch=config.flag("kanban.review_dispatch", True),
        auto_decompose=config.flag("kanban.auto_decompose", True),
    )
    listed = config.get("kanban.dispatch_profiles")
    if not isinstance(listed, list | None):
        listed = config.text("kanban.dispatch_profiles").split(",")
    allowed = None if listed is None else frozenset(str(name).strip().lower() for name in listed)
    in_gateway = config.flag("kanban.dispatch_in_gateway", True)
    return Setup(rules, _thresholds(config, rules), in_gateway, allowed, {}, ())


def _thresholds(config: Config, rules: Rules) -> Thresholds:
    def count(key: str, default: int) -> int:
        return max(0, config.number(f"kanban.diagnostics.{key}") or 0) or default

    def amount(key: str, default: float) -> float:
        key = f"kanban.diagnostics.{key}"
        return default if config.number(key) is None else float(config.text(key))

    usual = Thresholds(auto_decompose=rules.auto_decompose)
    limit = count("failure_limit", rules.failure_limit)
    return Thresholds(
        limit,
        count("failure_threshold", limit),
        count("crash_threshold", usual.crash_threshold),
        amount("blocked_stale_hours", usual.blocked_stale_hours),
        count("block_cycle_threshold", usual.block_cycle_threshold),
        amount("block_cycle_window_seconds", usual.block_cycle_window_seconds),
        amount("stranded_threshold_seconds", usual.stranded_threshold_seconds),
        rules.auto_decompose,
        _has_model(config, usual.triage_slot),
    )


def _has_model(config: Config, slot: str) -> bool:
    def given(section: str, *keys: str) -> bool:
        return any(str(config.get(f"{section}.{key}") or "").strip() for key in keys)

    provider = str(config.get(f"{slot}.provider") or "").strip().lower()
    if provider not in ("", "auto") or given(slot, "model", "base_url", "api_key"):
        return True
    if isinstance(config.get("model"), dict):
        return given("model", "provider") and given("model", "default", "model", "name")
    return bool(str(config.get("model") or "").strip())
