"""What a dispatcher did, as records and as sentences."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hermes_tui.model import text
from hermes_tui.model.errors import Busy, Conflict, Failure
from hermes_tui.model.transitions import listed

_WAITS = {
    "claim_held": "an old claim is still set",
    "review_off": "kanban.review_dispatch is off",
    "unassigned": "no assignee",
    "no_profile": "the assignee is not a profile",
    "no_program": "no program to run",
    "rate_limit_cooldown": "cooling down after a rate limit",
    "infrastructure_cooldown": "cooling down after a failed start",
    "blocker_auth": "the last error reads like an auth or quota failure",
    "recent_success": "completed within the last hour",
    "active_pr": "the last worker opened a pull request",
    "open_parent": "a parent is still open",
    "waits_on_nothing": "stopped for a dependency that is not there, so a person has to look",
    "failed_gate": "its swarm's gate failed, so it is blocked until a person unblocks it",
    "lingering": "the last worker has not ended yet",
    "memory": "this host is short of memory",
    "board_cap": "no slot is free",
    "review_slot": "the last slot is kept for a review",
    "profile_cap": "the profile has no free slot",
}
_NAMED = 20


class Started(NamedTuple):
    task_id: str
    assignee: str
    workspace: str = ""
    pid: int | None = None


class Ended(NamedTuple):
    task_id: str
    event: str
    error: str
    status: str
    """Where the task went: `blocked` if the breaker gave it up."""


class Held(NamedTuple):
    reason: str
    assignee: str | None


class Report:
    """In a dry run, what would be done."""

    def __init__(self, *, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self.skipped: str | None = None
        """A sentence, if the whole pass was left out."""
        self.ended: list[Ended] = []
        self.promoted: list[str] = []
        self.started: list[Started] = []
        self.assigned: list[str] = []
        """Those of `started` that fell to the default assignee."""
        self.stopped: list[str] = []
        """Tasks whose worker had outlived its run."""
        self.held: dict[str, Held] = {}
        self.running: dict[str | None, int] = {}
        """By assignee, after the pass."""
        self.problems: list[str] = []

    @contextmanager
    def about(self, task_id: str) -> Iterator[None]:
        """Work on one task, whose failure must not keep the others waiting."""
        try:
            yield
        except Conflict:
            pass  # the commit that won wakes the daemon, and the row is decided anew
        except Busy:
            raise
        except (Failure, OSError, ValueError) as error:
            self.problem(f"{task_id}: {error}")

    def problem(self, sentence: str) -> None:
        if sentence not in self.problems:
            self.problems.append(sentence)

    def sentences(self) -> list[str]:
        """Everything, for a person. It is never empty, and holds stored text as it is."""
        told = [*self.deeds(), *self.waits(), *self.problems]
        return [self.skipped] if self.skipped else told or ["No task is ready to start."]

    def deeds(self) -> list[str]:
        def did(past: str, plain: str) -> str:
            return f"Would {plain}" if self.dry_run else past

        told = []
        for each in self.ended:
            verb = (
                did("Gave up", "give up")
                if each.status == "blocked"
                else did("Requeued", "requeue")
            )
            told.append(f"{verb} {each.task_id}: {text.line(each.error, 300).rstrip('.')}.")
        if self.stopped:
            told.append(f"Stopped the worker that outlived its run of {listed(self.stopped)}.")
        if self.promoted:
            told.append(f"{did('Promoted', 'promote')} {listed(self.promoted)}.")
        for start in self.started[:_NAMED]:
            pid = f" (pid {start.pid})" if start.pid else ""
            told.append(f"{did('Started', 'start')} {start.task_id} as {start.assignee}{pid}.")
        if more := [start.task_id for start in self.started[_NAMED:]]:
            told.append(f"{did('Started', 'start')} {listed(more)}.")
        return told

    def waits(self) -> list[str]:
        groups = defaultdict(list)
        for task_id, held in self.held.items():
            groups[held.reason].append(task_id)
        return [
            f"Passed over {listed(ids)}: {_WAITS.get(reason, reason)}."
            for reason, ids in groups.items()
        ]
