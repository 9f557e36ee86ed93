"""Where a profile's cron files are."""

import os
from pathlib import Path

from hermes_tui.model.errors import Refused
from hermes_tui.store.home import Home


def cron_dir(home: Home, profile: str) -> Path:
    return home.profile_dir(profile) / "cron"


def jobs_path(home: Home, profile: str) -> Path:
    return cron_dir(home, profile) / "jobs.json"


def executions_path(home: Home, profile: str) -> Path:
    return cron_dir(home, profile) / "executions.db"


def output_dir(home: Home, profile: str, job_id: str) -> Path | None:
    """None if the id, which anyone may have written, is not a plain folder name."""
    if job_id.strip() in ("", ".", "..") or "/" in job_id or not job_id.isprintable():
        return None
    return cron_dir(home, profile) / "output" / job_id


def script_path(home: Home, profile: str, script: str) -> Path:
    """The real file that a job's script names, which must be inside the profile's `scripts/`."""
    folder = home.profile_dir(profile) / "scripts"
    if script.isprintable():
        path = Path(os.path.realpath(folder / os.path.expanduser(script)))
        if path.is_relative_to(os.path.realpath(folder)):
            return path
    raise Refused(f"The script {script!r} is outside {folder}; move it there and give its name.")
