"""What a dispatcher decides. `why` explains these rules, and our own dispatcher acts on them.

They come in three dialects: `hermes` is 0.19 with its quirks, `newer` is the line after it, and
`ours` follows the newer line without the traps that remain there.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from hermes_tui.model.task import Comment, Run, Task

Dialect = Literal["hermes", "newer", "ours"]
Memory = Literal["ample", "low", "critical"]

HEARTBEAT_LIMIT = 3600
SUCCESS_WINDOW = 3600
PULL_REQUEST_WINDOW = 86400
INFRASTRUCTURE_COOLDOWN = 300
QUEUE_ORDER = "t.priority DESC, t.created_at, t.rowid"
REQUEUE_EVENTS = ("status", "promoted", "unblocked", "reclaimed")
HANDOVER_EVENTS = ("changes_requested", "review_reopened", "assigned")
_MIB = 1024 * 1024

PULL_REQUEST = re.compile(r"https?://github\.com/[^/\s]+/[^/\s]+/pull/\d+", re.IGNORECASE)
_REFUSALS = (
    r"quota|rate[\s_-]?limit|429|403|unauthorized|forbidden|billing|subscription"
    r"|(?:access|permission)[\s_]denied|invalid[\s_]api[\s_]key"
)


class Rules(NamedTuple):
    """The settings that a dispatcher works with. Times are in seconds."""

    dialect: Dialect = "hermes"
    profiles: frozenset[str] = frozenset({"default"})
    """The assignees that it can start."""
    interval: int = 60
    crash_grace: int = 30
    stale_timeout: int = 14400
    rate_limit_cooldown: int = 300
    failure_limit: int = 2
    max_spawn: int | None = None
    max_in_progress: int | None = None
    """On one board for Hermes 0.19; over all boards otherwise."""
    max_per_profile: int | None = None
    default_assignee: str | None = None
    review_dispatch: bool = True
    auto_decompose: bool = True
    paused: bool = False
    memory: Memory = "ample"
    no_program: tuple[tuple[str, str], ...] = ()
    """Profiles for which our dispatcher is known to have nothing to run, each with the cause."""

    @property
    def capped(self) -> bool:
        caps = self.max_spawn, self.max_in_progress, self.max_per_profile
        return caps != (None, None, None) or self.memory != "ample"

    def can_start(self, assignee: str | None) -> bool:
        return (assignee or "").strip().lower() in self.profiles

    def program_problem(self, assignee: str | None) -> str | None:
        return dict(self.no_program).get((assignee or "").strip().lower())

    def assignee_of(self, task: Task) -> str | None:
        """Who would work on a task. A review never falls to the default assignee."""
        if task.assignee or task.status == "review" or not self.can_start(self.default_assignee):
            return task.assignee or None
        return self.default_assignee


def default_cap(total_memory: int) -> int:
    """How many workers run at once when nothing is configured: one for each 512 MiB, 2 to 8."""
    return min(8, max(2, total_memory // (512 * _MIB)))


def memory_level(available: int, total: int) -> Memory:
    if available < max(0.05 * total, 64 * _MIB):
        return "critical"
    return "low" if available < max(0.15 * total, 128 * _MIB) else "ample"


def breaker_limit(task: Task, rules: Rules, *, crashed: bool = False) -> int:
    """The failures in a row at which a task is given up. After a crash or time-out 0.19 uses 2."""
    if task.max_retries is not None:
        return task.max_retries
    return Rules().failure_limit if crashed and rules.dialect == "hermes" else rules.failure_limit


def stays_blocked(task: Task, parked: bool, rules: Rules) -> bool:
    """Whether a sweep passes over a blocked task. `parked`: an event says that it is meant to."""
    spent = task.consecutive_failures >= breaker_limit(task, rules)
    return parked or spent or rules.dialect == "ours"


# Running tasks


class Deadline(NamedTuple):
    action: Literal["orphan", "expire", "wedged", "extend", "stale", "crash", "timeout"]
    """`extend` renews the claim; every other one ends the run and queues the task again."""
    at: int


OUTCOMES = {
    **dict.fromkeys(("orphan", "expire", "wedged"), "reclaimed"),
    "stale": "stale",
    "crash": "crashed",
    "timeout": "timed_out",
}
"""How a run that a deadline ends is recorded."""


def deadlines(task: Task, started: int, alive: bool | None, rules: Rules) -> list[Deadline]:
    """What will be done to a running task if nothing changes, in the order that it is checked.

    `started` is when the current run began. `alive` is None unless the task has a pid and was
    claimed on this host.
    """
    found = []
    beat = task.last_heartbeat_at
    if rules.dialect != "hermes" and (task.claim_lock is None or task.claim_expires is None):
        if not alive:
            found.append(Deadline("orphan", started))
    elif task.claim_expires is not None:
        expiry = task.claim_expires + 1
        if alive and beat is not None:
            found.append(Deadline("wedged", max(expiry, beat + HEARTBEAT_LIMIT + 1)))
        found.append(Deadline("extend" if alive else "expire", expiry))
    if rules.stale_timeout > 0:
        silent = 0 if beat is None else beat + HEARTBEAT_LIMIT
        found.append(Deadline("stale", max(started + rules.stale_timeout, silent)))
    if alive is False and rules.dialect == "ours":
        found.insert(0, Deadline("crash", started + rules.crash_grace))
    elif alive is False:
        # Hermes counts the grace from the task's first start, so a retry has none.
        found.append(Deadline("crash", (task.started_at or 0) + rules.crash_grace))
    if alive is not None and task.max_runtime_seconds is not None:
        found.append(Deadline("timeout", started + task.max_runtime_seconds))
    return found


def due(plan: Iterable[Deadline], now: int) -> Deadline | None:
    """What a tick at `now` does. Ending a run comes before renewing its claim."""
    reached = [deadline for deadline in plan if deadline.at <= now]
    return min(reached, key=lambda deadline: deadline.action == "extend", default=None)


def counts_as_failure(action: str, rules: Rules) -> bool:
    expired = action in ("expire", "wedged") and rules.dialect != "hermes"
    return expired or action in ("crash", "timeout")


# Ready tasks and reviews


class History(NamedTuple):
    """What decides about a waiting task, besides its own row."""

    open_parents: int = 0
    last_run: Run | None = None
    """The run that ended last."""
    completed_at: int | None = None
    """The end of the last completed run within `SUCCESS_WINDOW`."""
    pull_request: Comment | None = None
    """The newest comment within `PULL_REQUEST_WINDOW` that links a pull request."""
    requeued_at: int | None = None
    """The newest of `REQUEUE_EVENTS`. Needed only with one of the two fields above."""
    handed_over_at: int | None = None
    """Likewise for `HANDOVER_EVENTS`."""
    failed_gate: str | None = None
    """The verdict of a swarm's verifier that it waited on, until a person overrules that."""


class Hold(NamedTuple):
    """Why a task is passed over. The guards have the names in Hermes's `respawn_guarded`."""

    reason: Literal[
        "claim_held", "review_off", "unassigned", "no_profile", "rate_limit_cooldown",
        "infrastructure_cooldown", "blocker_auth", "recent_success", "active_pr", "open_parent",
        "paused", "memory", "board_cap", "review_slot", "profile_cap", "failed_gate", "no_program",
    ]  # fmt: skip
    until: int | None = None


GUARDS = (
    "rate_limit_cooldown",
    "infrastructure_cooldown",
    "blocker_auth",
    "recent_success",
    "active_pr",
)
SLOT_HOLDS = ("memory", "board_cap", "review_slot", "profile_cap")


def refusal_word(error: str | None, dialect: Dialect) -> str | None:
    """The word for which an error is taken as a refusal by a provider, which no retry cures."""
    if not error:
        return None
    auth = r"auth\w*" if dialect == "hermes" else r"auth[nz]?|authenticat\w*|authori[sz]\w*"
    match = re.search(rf"\b(?:{auth}|{_REFUSALS})\b", error, re.IGNORECASE)
    return match[0] if match else None


def guard(task: Task, history: History, rules: Rules, now: int) -> Hold | None:
    """The respawn guard: reasons not to try a task again yet."""
    old, review = rules.dialect == "hermes", task.status == "review"
    if old and review:
        return None
    run = history.last_run or Run()
    ended = run.ended_at or 0
    if run.outcome == "rate_limited":
        until = ended + rules.rate_limit_cooldown
        cooling = rules.rate_limit_cooldown > 0 and now < until
        return Hold("rate_limit_cooldown", until) if cooling else None
    if not old and run.outcome == "spawn_failed" and run.data.get("infrastructure"):
        until = ended + INFRASTRUCTURE_COOLDOWN
        if now < until:
            return Hold("infrastructure_cooldown", until)
    if (old or run.outcome != "crashed") and refusal_word(task.last_failure_error, rules.dialect):
        return Hold("blocker_auth")
    if review:
        return None
    done = history.completed_at
    if done is not None and (history.requeued_at or 0) < done:
        return Hold("recent_success", done + SUCCESS_WINDOW + 1)
    link = history.pull_request
    if link and link_holds(link, history, rules.dialect):
        return Hold("active_pr", link.created_at + PULL_REQUEST_WINDOW + 1)
    return None


def link_holds(link: Comment, history: History, dialect: Dialect) -> bool:
    if dialect == "hermes":
        return True
    if (history.handed_over_at or 0) > link.created_at:
        return False
    if dialect == "newer":
        return True
    # The guard is there to stop a second pull request. A link that a person pasted, or one that
    # was there when someone sent the task round again, is no sign of a first.
    run = history.last_run
    by_worker = run is not None and link.author == run.profile
    return by_worker and (history.requeued_at or 0) < link.created_at


def hold(task: Task, history: History, rules: Rules, now: int) -> Hold | None:
    """What keeps a ready or review task from starting, however many slots are free."""
    review = task.status == "review"
    assignee = rules.assignee_of(task)
    if task.claim_lock is not None:
        return Hold("claim_held")
    if history.failed_gate and rules.dialect == "ours":
        return Hold("failed_gate")
    if review and not rules.review_dispatch:
        return Hold("review_off")
    if assignee is None:
        return Hold("unassigned")
    if not rules.can_start(assignee):
        return Hold("no_profile")
    if rules.program_problem(assignee):
        return Hold("no_program")
    if guarded := guard(task, history, rules, now):
        return guarded
    if history.open_parents and not (review and rules.dialect == "hermes"):
        return Hold("open_parent")
    return Hold("paused") if rules.paused else None


class Load(NamedTuple):
    """What is running and waiting when a tick comes to start workers."""

    running: Mapping[str | None, int]
    """On this board, by assignee."""
    elsewhere: int = 0
    """Running on the other boards."""
    any_ready: bool = True
    review_waits: bool = False
    """A review could start, given a slot."""

    @property
    def here(self) -> int:
        return sum(self.running.values())


def free_slots(load: Load, rules: Rules) -> int | None:
    """How many workers one tick may start; None if there is no limit."""
    limits = []
    if rules.max_spawn is not None:
        limits.append(rules.max_spawn - load.here)
    if rules.dialect != "hermes":
        if rules.max_in_progress is not None:
            limits.append(rules.max_in_progress - load.here - load.elsewhere)
        if rules.memory != "ample":
            limits.append(1 if rules.memory == "low" else 0)
    elif rules.max_in_progress is not None and load.any_ready:
        # With both caps set, 0.19 takes the running tasks off this one twice.
        times = 1 if rules.max_spawn is None else 2
        limits.append(rules.max_in_progress - times * load.here)
    return max(0, min(limits)) if limits else None


class Decision(NamedTuple):
    task: Task
    assignee: str | None
    hold: Hold | None
    """None: the task starts."""


def decide(
    queue: Iterable[tuple[Task, History]], load: Load, rules: Rules, now: int
) -> Iterator[Decision]:
    """One tick's choice. `queue` is the ready tasks, then the reviews, each in `QUEUE_ORDER`.

    It reads `queue` only as far as it is asked to.
    """
    old = rules.dialect == "hermes"
    slots = free_slots(load, rules)
    by_memory = slots != free_slots(load, rules._replace(memory="ample"))
    running = Counter(load.running)
    for task, history in queue:
        review = task.status == "review"
        assignee = rules.assignee_of(task)
        held = hold(task, history, rules, now)
        if held is None:
            per_profile = None if old and review else rules.max_per_profile
            if slots == 0:
                held = Hold("memory" if by_memory else "board_cap")
            elif slots == 1 and load.review_waits and not (old or review):
                held = Hold("review_slot")
            elif per_profile is not None and running[assignee] >= per_profile:
                held = Hold("profile_cap")
            else:
                running[assignee] += 1
                slots = None if slots is None else slots - 1
        yield Decision(task, assignee, held)
