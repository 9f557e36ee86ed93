"""`hermes-tui doctor`: the paths found, versions, and every problem."""

import argparse
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.output import say, say_json
from hermes_tui.model import text
from hermes_tui.model.errors import Failure
from hermes_tui.model.findings import Finding
from hermes_tui.store import gateway
from hermes_tui.store.hermes_binary import find_hermes
from hermes_tui.store.home import Home
from hermes_tui.store.settings import settings_path
from hermes_tui.version import VERSION

_SHOWN_PER_AREA = 20
_WORST_FIRST = ("error", "warning", "ok")


def configure(parser: argparse.ArgumentParser, _words: Sequence[str] | None) -> None:
    parser.add_argument(
        "--all", action="store_true", help=f"every finding, not the worst {_SHOWN_PER_AREA} an area"
    )
    add_json(parser, "print every finding as JSON")
    parser.set_defaults(run=_doctor)


def _doctor(home: Home, args: argparse.Namespace) -> int:
    from hermes_tui.chronos.findings import cron_findings
    from hermes_tui.store.kanban.checkup import kanban_findings

    checks: dict[str, Callable[[Home], Iterable[Finding]]] = {
        "paths": _paths,
        "versions": _versions,
        "boards": kanban_findings,
        "cron": cron_findings,
    }
    findings: list[Finding] = []
    for area, check in checks.items():
        try:
            findings += check(home)
        except (Failure, OSError) as failure:  # the other areas are still worth a look
            findings.append(Finding("error", area, "not checked", str(failure)))
    totals = Counter(finding.severity for finding in findings)
    problems = totals["error"] + totals["warning"]
    if args.json:
        say_json({"ok": not problems, "findings": [finding._asdict() for finding in findings]})
    else:
        _say_findings(findings, None if args.all else _SHOWN_PER_AREA)
        found = (
            f"{text.count(totals['error'], 'error')}, {text.count(totals['warning'], 'warning')}."
        )
        say(found if problems else "No problems found.")
    return 1 if problems else 0


def _say_findings(findings: list[Finding], most: int | None) -> None:
    for area in dict.fromkeys(finding.area for finding in findings):
        here = [finding for finding in findings if finding.area == area]
        here.sort(key=lambda finding: _WORST_FIRST.index(finding.severity))
        say(area.capitalize())
        for finding in here[:most]:
            say(f"  {finding.severity:<7}  {text.line(f'{finding.subject}: {finding.sentence}')}")
        if most and len(here) > most:
            say(f"  and {len(here) - most:,} more; --all lists them")
        say()


def _paths(home: Home) -> Iterator[Finding]:
    if not home.root.is_dir():
        absent = f"There is no Hermes home at {home.root}; name one with --home or HERMES_HOME."
        yield Finding("error", "paths", "home", absent)
        return
    yield Finding("ok", "paths", "home", str(home.root))
    if home.kanban_root != home.root:
        yield Finding("ok", "paths", "boards", f"{home.kanban_root} (from HERMES_KANBAN_HOME)")
    profiles = f"{', '.join(home.profiles())}; acting as {home.profile}"
    yield Finding("ok", "paths", "profiles", profiles)
    for name, path in (
        ("config", home.profile_dir() / "config.yaml"),
        ("settings", settings_path(home)),
    ):
        yield Finding(
            "ok", "paths", name, f"{path}{'' if path.exists() else ' (none; defaults apply)'}"
        )


def _versions(home: Home) -> Iterator[Finding]:
    python = sys.version.split()[0]
    ours = f"{VERSION}, on Python {python} with SQLite {sqlite3.sqlite_version}"
    yield Finding("ok", "versions", "hermes-tui", ours)
    binary = find_hermes(home)
    hermes = f"{_installed_version(binary)} at {binary}" if binary else "not found on PATH"
    yield Finding("ok", "versions", "hermes", hermes)
    for each in gateway.live_gateways(home):
        version = each.version or "0.19 or older"
        yield Finding("ok", "versions", f"gateway of {each.profile}", f"{version}, pid {each.pid}")


def _installed_version(binary: str) -> str:
    """From the environment that holds the command. Running Hermes would write to the home."""
    prefix = Path(os.path.realpath(binary)).parent.parent
    for folder in prefix.glob("lib/python*/site-packages/hermes_agent-*.dist-info"):
        return folder.stem.removeprefix("hermes_agent-")
    return "an unknown version"
