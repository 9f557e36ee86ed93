"""Hermes's diagnostics: the same kinds, severities and data, in our own words."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from hermes_tui.model import times
from hermes_tui.model.task import FINISHED, Event, Run, Task

Severity = Literal["warning", "error", "critical"]
SEVERITIES: tuple[Severity, ...] = ("warning", "error", "critical")
PHANTOM_EVENTS = ("completion_blocked_hallucination", "suspected_hallucinated_references")
READY_EVENTS = ("created", "promoted", "reclaimed", "unblocked")
CLEARING_EVENTS = ("completed", "edited")
"""These end the diagnostics of `PHANTOM_EVENTS`."""


class Thresholds(NamedTuple):
    """`kanban.diagnostics` in Hermes's config, and whether triage has a model."""

    failure_limit: int = 2
    failure_threshold: int = 2
    crash_threshold: int = 2
    blocked_stale_hours: float = 24
    block_cycle_threshold: int = 3
    block_cycle_window_seconds: float = 86400
    stranded_threshold_seconds: float = 1800
    auto_decompose: bool = True
    triage_model: bool = True

    @property
    def triage_slot(self) -> str:
        return f"auxiliary.{'kanban_decomposer' if self.auto_decompose else 'triage_specifier'}"


class Action(NamedTuple):
    kind: str
    label: str
    payload: dict[str, Any]
    suggested: bool = False


class Diagnostic(NamedTuple):
    kind: str
    severity: Severity
    title: str
    detail: str
    actions: tuple[Action, ...]
    first_seen_at: int
    last_seen_at: int
    times_seen: int
    data: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        shape = self._asdict() | {"actions": [a._asdict() for a in self.actions], "run_id": None}
        shape["count"] = shape.pop("times_seen")
        return shape


class Case(NamedTuple):
    """One task with its past, oldest first."""

    task: Task
    events: Sequence[Event]
    runs: Sequence[Run]
    open_parents: Sequence[str] = ()
    """This and the next are given only on a board of newer Hermes, which alone checks them."""
    waiting_children: Sequence[str] = ()


def diagnose(case: Case, limits: Thresholds, now: int) -> list[Diagnostic]:
    """Worst first, then newest."""
    rules = (_phantom_cards, _triage, _phantom_references, _failures, _stuck, _cycling, _stranded)
    found = [each for rule in (*rules, _graph) for each in rule(case, limits, now)]
    return sorted(found, key=lambda each: (-SEVERITIES.index(each.severity), -each.last_seen_at))


def _hint(label: str, command: str, suggested: bool = True) -> Action:
    return Action("cli_hint", f"{label}: {command}", {"command": command}, suggested)


def _recovery(task: Task) -> tuple[Action, ...]:
    running = task.status == "running"
    reassign = Action("reassign", "Give it to another profile", {"reclaim_first": running})
    return (Action("reclaim", "Stop this run", {}), reassign) if running else (reassign,)


def _phantoms(case: Case, kind: str, key: str) -> tuple[list[Event], list[str]]:
    """The events of a kind since the last completion or edit, and the ids that they name."""
    hits: list[Event] = []
    for event in case.events:
        if event.kind in CLEARING_EVENTS:
            hits.clear()
        elif event.kind == kind:
            hits.append(event)
    lists = (event.data.get(key) for event in hits)
    return hits, list({str(id_): None for ids in lists if isinstance(ids, list) for id_ in ids})


def _phantom_cards(case: Case, _limits: Thresholds, _now: int) -> Iterator[Diagnostic]:
    hits, ids = _phantoms(case, PHANTOM_EVENTS[0], "phantom_cards")
    if hits:
        yield Diagnostic(
            "hallucinated_cards",
            "error",
            "Its completion was refused",
            f"The worker said that it had created tasks that it had not: {', '.join(ids)}.",
            (Action("comment", "Tell the worker what to do", {}), *_recovery(case.task)),
            hits[0].created_at,
            hits[-1].created_at,
            len(hits),
            {"phantom_ids": ids},
        )


def _phantom_references(case: Case, _limits: Thresholds, _now: int) -> Iterator[Diagnostic]:
    hits, ids = _phantoms(case, PHANTOM_EVENTS[1], "phantom_refs")
    if hits:
        yield Diagnostic(
            "prose_phantom_refs",
            "warning",
            "Its summary names unknown tasks",
            f"These are not on this board: {', '.join(ids)}.",
            _recovery(case.task),
            hits[0].created_at,
            hits[-1].created_at,
            len(hits),
            {"phantom_refs": ids},
        )


def _triage(case: Case, limits: Thresholds, now: int) -> Iterator[Diagnostic]:
    if case.task.status == "triage" and not limits.triage_model:
        slot = limits.triage_slot
        yield Diagnostic(
            "triage_aux_unavailable",
            "warning",
            "No model is set up for triage",
            f"Hermes's config names neither a main model nor one under {slot}.",
            (_hint("Choose a model", "hermes model"),),
            now,
            now,
            1,
            {
                "task_id": case.task.id,
                "auto_decompose": limits.auto_decompose,
                "primary_slot": slot,
                "main_model_visible": False,
            },
        )


def _failures(case: Case, limits: Thresholds, now: int) -> Iterator[Diagnostic]:
    task = case.task
    if task.status in (*FINISHED, "running"):
        return
    hint = _hint("Read the worker's log", f"hermes-tui kanban log {task.id}")
    data: dict[str, Any]
    if task.consecutive_failures >= limits.failure_threshold:
        kind, verb, error = "repeated_failures", "Failed", task.last_failure_error
        number, threshold = task.consecutive_failures, limits.failure_threshold
        failed = (r.outcome for r in reversed(case.runs))
        outcome = next((o for o in failed if o in ("spawn_failed", "timed_out", "crashed")), None)
        if outcome == "spawn_failed":
            hint = _hint("Check the profile and the workspace", f"hermes-tui kanban show {task.id}")
        data = {
            "consecutive_failures": number,
            "most_recent_outcome": outcome,
            "last_error": error,
            "failure_threshold": threshold,
            "failure_limit": limits.failure_limit,
        }
    else:
        crashes: list[Run] = []
        for run in reversed(case.runs):
            if run.outcome in ("completed", "reclaimed"):
                break
            if run.outcome == "crashed":
                crashes.append(run)
        kind, verb = "repeated_crashes", "Crashed"
        number, threshold = len(crashes), limits.crash_threshold
        error = next((run.error for run in crashes if run.error is not None), None)
        data = {"consecutive_crashes": number, "last_error": error}
    if number >= threshold:
        yield Diagnostic(
            kind,
            "critical" if number >= 2 * threshold else "error",
            f"{verb} {number} times in a row",
            f"The last error: {error[:500]}" if error else "No error was recorded.",
            (hint, *_recovery(task)),
            now,
            now,
            number,
            data,
        )


def _newest(case: Case, *kinds: str) -> int:
    return max((event.created_at for event in case.events if event.kind in kinds), default=0)


def _stuck(case: Case, limits: Thresholds, now: int) -> Iterator[Diagnostic]:
    if case.task.status != "blocked":
        return
    since = _newest(case, "blocked")
    hours = (now - since) / 3600
    answered = _newest(case, "commented", "unblocked") > since
    if since and hours >= limits.blocked_stale_hours and not answered:
        yield Diagnostic(
            "stuck_in_blocked",
            "warning",
            f"Blocked for {times.span(now - since, 2)}",
            "Nobody has commented since.",
            (Action("comment", "Answer it and unblock it", {}, suggested=True),),
            since,
            since,
            1,
            {"blocked_at": since, "age_hours": round(hours, 1)},
        )


def _cycling(case: Case, limits: Thresholds, now: int) -> Iterator[Diagnostic]:
    window = limits.block_cycle_window_seconds
    blocks, repeats, unblocked = [], [], False
    for event in case.events:
        if event.kind in ("blocked", "unblocked") and event.created_at >= now - window:
            if event.kind == "blocked":
                blocks.append(event.created_at)
                if unblocked:
                    repeats.append(event.created_at)
            unblocked = event.kind == "unblocked"
    if len(repeats) >= limits.block_cycle_threshold:
        yield Diagnostic(
            "block_unblock_cycling",
            "warning",
            f"Blocked again {len(repeats)} times in {times.span(window)}",
            "The answers do not seem to reach the cause; change the task or its assignee.",
            (_hint("Read the questions", f"hermes-tui kanban why {case.task.id}"),),
            blocks[0],
            repeats[-1],
            len(repeats),
            {"cycles": len(repeats), "window_seconds": int(window)},
        )


def _stranded(case: Case, limits: Thresholds, now: int) -> Iterator[Diagnostic]:
    task = case.task
    if task.status != "ready" or task.claim_lock or not (task.assignee or "").strip():
        return
    since = _newest(case, *READY_EVENTS) or task.created_at
    age, threshold = now - since, limits.stranded_threshold_seconds
    if since and age >= threshold:
        yield Diagnostic(
            "stranded_in_ready",
            SEVERITIES[(age >= 2 * threshold) + (age >= 6 * threshold)],
            f"Ready for {times.span(age, 2)}",
            "No worker has taken it.",
            (
                Action(
                    "reassign", "Give it to another profile", {"current_assignee": task.assignee}
                ),
                _hint("See the cause", f"hermes-tui kanban why {task.id}"),
            ),
            since,
            since,
            1,
            {
                "ready_since": since,
                "age_seconds": age,
                "assignee": task.assignee,
                "threshold_seconds": int(threshold),
            },
        )


def _graph(case: Case, _limits: Thresholds, now: int) -> Iterator[Diagnostic]:
    task = case.task
    if task.status == "running" and case.open_parents:
        yield Diagnostic(
            "running_with_open_parents",
            "warning",
            "Running ahead of its parents",
            f"It cannot complete until these have: {', '.join(case.open_parents)}.",
            (_hint("Drop the link", f"hermes-tui kanban unlink {case.open_parents[0]} {task.id}"),),
            now,
            now,
            len(case.open_parents),
            {"open_parent_ids": list(case.open_parents)},
        )
    if task.status == "blocked" and case.waiting_children:
        block = next((e for e in reversed(case.events) if e.kind == "blocked"), Event())
        if str(block.data.get("reason")).strip().lower().startswith("review-required:"):
            yield Diagnostic(
                "review_dependency_deadlock",
                "error",
                "It waits for a review that waits for it",
                f"These start only once it is done: {', '.join(case.waiting_children)}.",
                (_hint("Finish this part", f"hermes-tui kanban complete {task.id}"),),
                block.created_at,
                block.created_at,
                len(case.waiting_children),
                {"blocked_parent_id": task.id, "waiting_child_ids": list(case.waiting_children)},
            )
