"""Which files to watch for a change in the jobs or in what fires them."""

import os
from collections.abc import Iterable
from pathlib import Path

from hermes_tui.store.cron.paths import jobs_path
from hermes_tui.store.home import Home
from hermes_tui.store.settings import settings_path


def jobs_and_settings(home: Home) -> list[Path]:
    paths = [settings_path(home), home.root / "shared" / "nous_auth.json"]
    for profile in home.profiles():
        folder = home.profile_dir(profile)
        paths += [jobs_path(home, profile), folder / "config.yaml", folder / "auth.json"]
    return paths


def by_folder(paths: Iterable[Path]) -> dict[Path, set[str]]:
    """For `store.watch.Watcher`. A symlink is watched at both its ends."""
    targets: dict[Path, set[str]] = {}
    for path in paths:
        link = os.path.realpath(path.parent), path.name
        for folder, name in (link, os.path.split(os.path.realpath(path))):
            targets.setdefault(Path(folder), set()).add(name)
    return targets
