"""One attempt to run a job, as `executions.db` records it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from hermes_tui.model.cron.clock import read_instant


class Run(NamedTuple):
    id: str = ""
    job_id: str = ""
    source: str = ""
    """`builtin`, `chronos` or `direct`."""
    status: str = ""
    """`claimed`, `running`, `completed`, `failed`, or `unknown` if its process died."""
    pid: int | None = None
    process_started_at: int | None = None
    claimed_at: str = ""
    started_at: str | None = None
    finished_at: str | None = None
    error: str | None = None
    delivery_outcome: str | None = None
    """Only newer Hermes records it for each run."""
    flaws: tuple[str, ...] = ()

    @property
    def open(self) -> bool:
        return self.status in ("claimed", "running")

    @property
    def began(self) -> float | None:
        return read_instant(self.started_at or self.claimed_at)

    @property
    def ended(self) -> float | None:
        return read_instant(self.finished_at)


def overlap(runs: Sequence[Run], now: float) -> tuple[Run, Run] | None:
    """The latest two runs of one job that were under way at the same time.

    An attempt that never started lost its claim, and the end of an `unknown` one is only the time
    when its death was noticed, so neither counts.
    """
    started = [run for run in runs if run.started_at and run.status != "unknown" and run.began]
    for later, earlier in pairwise(sorted(started, key=lambda run: -(run.began or 0))):
        if (later.began or 0) < (now if earlier.open else earlier.ended or 0):
            return earlier, later
    return None
