"""Completes a task, and corrects what a completed one reported."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import bounded, optional
from hermes_tui.model.task import STATUSES, Seen, Task
from hermes_tui.model.transitions import gate_failed, listed
from hermes_tui.store.kanban import gates, promotion, reads, scratch, writes
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.change import Change, Moved, changing

_TASK_ID = re.compile(r"\bt_[a-f0-9]{8,}\b")


def complete(
    board: Board,
    task_id: str,
    result: str | None = None,
    *,
    summary: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    created_cards: Sequence[str] = (),
    force: bool = False,
    run_id: int | None = None,
    seen: Seen | None = None,
) -> Moved:
    """To done. The summary, which defaults to the result, is what the children's workers read.

    On a newer board, a task whose worker is alive needs `force`. `created_cards` that the worker
    cannot have made refuse the completion, and that refusal is recorded as an event.
    """
    result, summary = bounded(result), bounded(summary)
    with changing(board, task_id, "complete", seen, run_id) as change:
        verified, phantoms = _sort_cards(board, change.task, created_cards)
        if phantoms:
            payload = {
                "phantom_cards": phantoms,
                "verified_cards": verified,
                "summary_preview": headline(summary or result, 200),
            }
            change.event("completion_blocked_hallucination", payload)
        else:
            if change.situation.features.newer and change.worker and not force:
                pid = change.worker.pid
                raise Refused(f"The worker of {task_id} (pid {pid}) is alive; force it, or wait.")
            finish(change, result, summary, metadata, verified)
    if phantoms:
        raise Refused(f"{task_id} did not create {listed(phantoms)}; correct the list of cards.")
    return change.moved


def finish(
    change: Change,
    result: str | None,
    summary: str | None,
    metadata: Mapping[str, Any] | None = None,
    verified_cards: Sequence[str] = (),
) -> None:
    """The writes of a completion."""
    board, task = change.board, change.task
    newer, reviewed = change.situation.features.newer, change.situation.in_review
    prose = "\n".join(filter(None, (summary, result)))
    if newer and not reviewed and not prose.strip() and not optional(task.result):
        raise Refused(f"This board's Hermes wants to know what {task.id} did; give a result.")
    handoff = result if summary is None else summary
    data = dict(metadata or {})
    scratch.keep_artifacts(board, task, data, prose)
    keeps_result = result is None and (newer or reviewed or task.status not in STATUSES)
    change.land(
        "done",
        completed_at=board.now(),
        block_kind=None,
        block_recurrences=0,
        **writes.NO_FAILURES,
        **({} if keeps_result else {"result": result}),
    )
    always = newer or bool(result)
    run = writes.record_run(
        board, task, "completed", summary=handoff, metadata=data, status="done", always=always
    )
    payload: dict[str, Any] = {"result_len": len(result or ""), "summary": headline(handoff)}
    if verified_cards:
        payload["verified_cards"] = verified_cards
    if isinstance(named := data.get("artifacts"), list | tuple) and (
        paths := [path.strip() for path in named if isinstance(path, str) and path.strip()]
    ):
        payload["artifacts"] = paths
    change.event("completed", payload, run)
    _flag_unknown_ids(change, prose, run)
    if gate_failed(data):
        _hold_synthesizer(change)
    change.notes += promotion.freed(promotion.promote_children(board, task.id))
    scratch.clean_up(board, task)


def edit_result(
    board: Board,
    task_id: str,
    result: str,
    *,
    summary: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    seen: Seen | None = None,
) -> Moved:
    """Replace a done task's result, and the summary and metadata of the run that completed it."""
    handoff = bounded(result if summary is None else summary)
    with changing(board, task_id, "edit_result", seen) as change:
        change.set(result=bounded(result))
        run = board.value(
            "SELECT id FROM task_runs WHERE task_id = ? AND outcome = 'completed' "
            "ORDER BY coalesce(ended_at, started_at, 0) DESC, id DESC LIMIT 1",
            (task_id,),
        )
        values = {"summary": handoff}
        if metadata is not None:
            values["metadata"] = writes.as_json(metadata) or "{}"
        if run is None:
            run = writes.synthesise_run(
                board, change.task, "completed", summary=handoff, metadata=metadata
            )
        else:
            writes.update(board, "task_runs", run, values)
        payload = {
            "fields": ["result", *values],
            "result_len": len(result),
            "summary": headline(handoff),
        }
        change.event("edited", payload, run)
        if gate_failed(metadata or {}):
            _hold_synthesizer(change)
    return change.moved


def headline(text: str | None, limit: int = 400) -> str | None:
    """The first line, as events carry it."""
    lines = (text or "").strip()[:limit].splitlines()
    return lines[0] if lines else None


def _sort_cards(board: Board, task: Task, cards: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that the task's worker can have created, and the rest."""
    wanted = list(dict.fromkeys(filter(None, map(str.strip, cards))))
    if not wanted:
        return [], []
    makers = {task.id, task.assignee} - {None}
    children = set(promotion.child_ids(board, task.id))
    real = {
        card.id
        for card in reads.tasks(board, wanted).values()
        if card.created_by in makers or card.id in children
    }
    return [card for card in wanted if card in real], [card for card in wanted if card not in real]


def _flag_unknown_ids(change: Change, prose: str, run: int | None) -> None:
    named = list(dict.fromkeys(_TASK_ID.findall(prose)))
    known = reads.tasks(change.board, named) if named else {}
    if unknown := [name for name in named if name not in known]:
        payload = {"phantom_refs": unknown, "source": "completion_summary"}
        change.event("suspected_hallucinated_references", payload, run)
        change.notes.append(f"Its text names {listed(unknown)}, which this board does not have.")


def _hold_synthesizer(change: Change) -> None:
    if held := gates.hold(change.board, promotion.child_ids(change.board, change.task.id)):
        change.notes.append(f"The gate failed, so {listed(held)} is blocked until you unblock it.")
