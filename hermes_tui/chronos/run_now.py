"""One manual run of a job, in the foreground."""

import threading

from hermes_tui.chronos.firing import Brakes, Fire, fire_job
from hermes_tui.model.cron.marking import RunResult
from hermes_tui.store.home import Home


def run_now(
    home: Home, profile: str, job_id: str, interrupt: threading.Event | None = None
) -> RunResult:
    """Blocks until the run ends; setting `interrupt` from another thread ends it early.

    It counts as a run and moves `next_run_at`, as `hermes cron run` does, so reconcile afterwards.
    Raises `Refused` if nothing ran: the job is gone, paused or running, or `ESTOP` is set.
    """
    home.require_writable()
    interrupt = interrupt or threading.Event()
    return fire_job(home, Fire(profile, job_id, None, "direct"), Brakes(interrupt, interrupt))
