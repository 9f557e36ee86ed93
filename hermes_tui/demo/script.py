"""Follows a task's script for one run: in a live worker, and to write the sample's past."""

import re
from collections.abc import Callable

from hermes_tui.demo.story import Part
from hermes_tui.model import text
from hermes_tui.model.swarm import parse_value
from hermes_tui.model.task import Task
from hermes_tui.store.kanban import blocking, claims, completion, past, reads, swarms
from hermes_tui.store.kanban.board import Board

_BLOCKS = {"?": "needs_input", "#": "capability"}
_CRASH = "exit"
_COLOURS = {"$": "1;34", "✓": "32", "+": "32", "✗": "31", "-": "31", "!": "33", ">": "36",
            "=": "35", "?": "1;33", "#": "1;33", "·": "2"}  # fmt: skip
_ANSWER = "UNBLOCK: "


def follow(
    board: Board, task: Task, part: Part, say: Callable[[str], object], pause: Callable[[], object]
) -> int:
    """Work on a claimed task, and return the worker's exit status."""
    run, lines = task.current_run_id, part.script.strip().splitlines()
    words = {"title": text.line(task.title, 80), "id": task.id, "answer": _answer(board, task)}

    def filled(template: str) -> str:
        return re.sub(r"\{(title|id|answer)\}", lambda match: words[match[1]], template)

    if past.newest_event(board, [task.id], ("blocked", "gave_up")):
        stops = [at for at, line in enumerate(lines) if line[0] in _BLOCKS or line == _CRASH]
        lines = lines[stops[-1] + 1 :] if stops else lines
    say(_coloured(f"· Scripted demo worker, as {task.assignee}: no model is called."))
    claims.heartbeat(board, task.id, run_id=run)
    for line in lines:
        if line == _CRASH:
            return 1
        mark, _, rest = filled(line).partition(" ")
        say(_coloured(filled(line)))
        if mark in _BLOCKS:
            blocking.block(
                board, task.id, rest, kind=_BLOCKS[mark], author=task.assignee, run_id=run
            )
            return 0
        if mark == ">":
            claims.heartbeat(board, task.id, rest, run_id=run)
        elif mark == "=":
            key, _, value = rest.partition(" ")
            swarms.post(board, task.id, key, parse_value(value), author=task.assignee)
        pause()
    summary = filled(part.summary)
    say(_coloured(f"✓ {summary}"))
    completion.complete(board, task.id, summary=summary, metadata=part.metadata, run_id=run)
    return 0


def _answer(board: Board, task: Task) -> str:
    given = [each.body for each in reads.comments(board, task.id) if each.body.startswith(_ANSWER)]
    return text.line(given[-1].removeprefix(_ANSWER), 300) if given else "go ahead"


def _coloured(line: str) -> str:
    colour = _COLOURS.get(line.partition(" ")[0])
    return f"\x1b[{colour}m{line}\x1b[0m" if colour else line
