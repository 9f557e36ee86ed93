"""Reads, once, what the advice under a prompt is worked out from."""

from hermes_tui.model import advice, dispatch_rules
from hermes_tui.model.advice import Prospect
from hermes_tui.model.facts import Facts
from hermes_tui.model.scene import Scene
from hermes_tui.store.kanban import past, queue, reads, why
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.context import COMMENT_LIMIT
from hermes_tui.store.kanban.situation import situation


def read_prospect(board: Board, task_id: str, scene: Scene | None) -> Prospect:
    with board.reading():
        task = reads.task(board, task_id, brief=True)
        where, moment = situation(board, task), why.moment_of(board, scene, [task])
        history = past.histories(board, [task_id], moment.now)[task_id]._replace(
            requeued_at=moment.now, failed_gate=None
        )
        after, turn = advice.resumed(task, where), None
        free = dispatch_rules.hold(after, history, moment.rules, moment.now) is None
        if scene and free and task.status in ("blocked", "scheduled", "triage"):
            waiting = queue.read_queue(board, moment.rules, joining=[after])
            turn = why.places_in(waiting, {task_id}, moment.rules).get(task_id)
    facts = Facts(history, turn=turn)
    return Prospect(task, where, facts, moment, board.home.author, COMMENT_LIMIT)
