"""The compare of compare-and-swap: has a task changed since someone saw it, and how?"""

from hermes_tui.model import text, times
from hermes_tui.model.task import Event, Seen, Task
from hermes_tui.model.transitions import ASKING_EVENTS
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board

_ROUTINE = (
    "heartbeat", "claim_extended", "reclaim_deferred", "respawn_guarded", "skipped_nonspawnable",
    "spawned", "tip_scratch_workspace",
)  # fmt: skip
_CHATTER = ("commented", "attached")
"""What a worker adds as it goes, which must not keep a person from stopping it."""
_DEEDS = {
    "block_loop_detected": "blocked",
    "dependency_wait": "set to wait on a parent",
    "gave_up": "blocked after repeated failures",
    "commented": "commented on",
    "attached": "given an attachment",
    "attachment_removed": "relieved of an attachment",
    "linked": "given a parent",
    "unlinked": "freed from a parent",
    "promoted_manual": "promoted",
    "reprioritized": "reprioritised",
    "review_requested": "sent to review",
    "changes_requested": "sent back for changes",
    "review_reopened": "taken out of review",
    "claim_rejected": "sent back to todo",
    **{
        kind: kind
        for kind in ("archived", "blocked", "claimed", "completed", "decomposed", "edited",
                     "promoted", "reclaimed", "scheduled", "specified", "unblocked")
    },
}  # fmt: skip
_WITH_COMMENT = (*ASKING_EVENTS, "dependency_wait", "scheduled", "unblocked")
_MOST_DEEDS = 4


def change_since(board: Board, task_id: str, seen: Seen) -> str | None:
    """A sentence on what happened to the task after `seen`; None if nothing that matters did."""
    with board.reading():
        task = reads.find(board, task_id, brief=True)
        if task is None:
            return f"{task_id} was deleted."
        ignored = _ROUTINE + _CHATTER if task.status == "running" else _ROUTINE
        clause = (
            f"WHERE t.task_id = ? AND +t.id > ? AND t.kind NOT {reads.AMONG} "
            "ORDER BY +t.id DESC LIMIT 50"
        )
        events = board.select(Event, clause, (task_id, seen.last_event_id, reads.among(ignored)))
    return _story(task, seen, events[::-1], board.now()) if events else _difference(task, seen)


def _story(task: Task, seen: Seen, events: list[Event], now: int) -> str:
    deeds: list[str] = []
    for before, event, after in zip([None, *events], events, [*events[1:], None], strict=False):
        if _explains(event, after):
            continue
        deed = _deed(event)
        if deed == "blocked" and seen.status in ("blocked", "triage"):
            deed += " again"
        source = before if before and _explains(before, event) else event
        if author := source.data.get("author") or source.data.get("actor"):
            deed += f" by {text.line(author, 40)}"
        if deed not in deeds[-1:]:
            deeds.append(deed)
    *earlier, last = deeds[-_MOST_DEEDS:]
    story = f"{', '.join(earlier)} and {last}" if earlier else last
    sentence = f"{task.id} was {story} {times.span(now - events[-1].created_at)} ago"
    blocks = [event for event in events if event.kind in ASKING_EVENTS]
    if task.status in ("blocked", "triage") and blocks and blocks[-1].data.get("reason"):
        return f"{sentence}, asking: {text.line(blocks[-1].data['reason'], 300)}"
    return f"{sentence}." if task.status == seen.status else f"{sentence}; it is now {task.status}."


def _explains(event: Event, following: Event | None) -> bool:
    """Whether `event` is the comment that came with the move after it, and so names its author."""
    return (
        event.kind == "commented"
        and following is not None
        and following.kind in _WITH_COMMENT
        and following.id == event.id + 1
        and following.created_at - event.created_at <= 1
    )


def _deed(event: Event) -> str:
    if event.kind == "assigned":
        return f"assigned to {text.line(event.data.get('assignee') or 'nobody', 40)}"
    if event.kind == "status":
        return f"moved to {text.line(event.data.get('status'), 40)}"
    return _DEEDS.get(event.kind) or f"marked {text.line(event.kind, 40).replace('_', ' ')}"


def _difference(task: Task, seen: Seen) -> str | None:
    """For the changes that leave no event."""
    for differs, words in (
        (task.status != seen.status, f"is now {task.status}"),
        (task.current_run_id != seen.run_id, "is now in another run"),
        (task.assignee != seen.assignee, f"is now assigned to {task.assignee or 'nobody'}"),
        (task.title != seen.title, f"is now titled {task.title!r}"),
        (task.priority != seen.priority, f"now has priority {task.priority}"),
    ):
        if differs:
            return f"{task.id} {text.line(words, 300)}."
    return None
