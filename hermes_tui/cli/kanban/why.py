"""`kanban why` and `kanban diagnostics`."""

import argparse
from typing import Any

from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.kanban.options import add_json
from hermes_tui.cli.output import say, say_json, warn
from hermes_tui.model import text
from hermes_tui.model.diagnostics import SEVERITIES
from hermes_tui.model.task import Task
from hermes_tui.model.why import Remedy, Why
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import diagnostics, reads
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.kanban.why import explain


def configure_why(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", help="the task")
    add_json(parser)
    parser.set_defaults(run=_why)


def configure_diagnostics(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--severity", choices=SEVERITIES, help="only this severity or worse")
    parser.add_argument("--task", metavar="ID", help="only this task")
    add_json(parser)
    parser.set_defaults(run=_diagnostics)


def why_json(slug: str, task: Task, why: Why) -> dict[str, Any]:
    shape = {"board": slug, "task_id": task.id, "title": task.title, "status": task.status}
    fields = why._asdict()
    del fields["holds_up_more"], fields["episode"]
    command = why.remedy and remedy_command(slug, task.id, why.remedy)
    remedy = why.remedy and why.remedy._asdict() | {"command": command}
    return {**shape, "assignee": task.assignee, **fields, "remedy": remedy}


def remedy_command(slug: str, task_id: str, remedy: Remedy) -> str:
    """A command to paste into a shell. Words in capitals are for the reader to fill in."""
    import shlex

    words = {
        "unblock": ["unblock", task_id, "--reason", "ANSWER"],
        "assign": ["assign", task_id, remedy.value or "PROFILE"],
        "approve": ["complete", task_id],
        "dispatch": ["dispatch"],
        "jump": ["why", remedy.value or task_id],
        "move": ["schedule" if remedy.value == "scheduled" else "complete", task_id],
    }.get(remedy.action, [remedy.action.replace("_", "-"), task_id])
    return shlex.join(["hermes-tui", "--board", slug, "kanban", *words])


def _why(home: Home, args: argparse.Namespace) -> int:
    scene = survey(home)
    with open_board(home, args) as board, board.reading():
        task = reads.task(board, args.task_id, brief=True)
        why = explain(board, [task], scene, full=True)[task.id]
    slug = board.paths.slug
    for problem in scene.problems:
        warn(f"hermes-tui: {problem}")
    if args.json:
        say_json(why_json(slug, task, why))
        return 0
    say(text.line(f"{task.id}  {task.status}  {task.title}"))
    say(why.sentence)
    for question in why.questions:
        if question not in why.sentence:
            say(f"Asked earlier: {question}")
    if why.holds_up:
        say(f"It holds up {text.count(why.holds_up, 'task')}.")
    for note in why.notes:
        say(note)
    if why.remedy:
        say(f"{why.remedy.label}: {remedy_command(slug, task.id, why.remedy)}")
    return 0


def _diagnostics(home: Home, args: argparse.Namespace) -> int:
    scene = survey(home)
    with open_board(home, args) as board, board.reading():
        if args.task:
            task = reads.task(board, args.task, brief=True)
            found = [(task, diagnostics.of_tasks(board, [task], scene)[task.id])]
        else:
            found = diagnostics.of_board(board, scene)
    for problem in scene.problems:
        warn(f"hermes-tui: {problem}")
    if args.severity:
        shown = SEVERITIES[SEVERITIES.index(args.severity) :]
        found = [(task, [d for d in each if d.severity in shown]) for task, each in found]
        found = [(task, each) for task, each in found if each]
    if args.json:
        say_json(
            [
                {
                    "task_id": task.id,
                    "title": task.title,
                    "status": task.status,
                    "assignee": task.assignee,
                    "diagnostics": [diagnostic.as_json() for diagnostic in each],
                }
                for task, each in found
            ]
        )
    elif not any(each for _, each in found):
        say("No diagnostics.")
    else:
        for task, each in found:
            say(text.line(f"{task.id}  {task.status}  {task.assignee or '-'}  {task.title}"))
            for diagnostic in each:
                label = f"{diagnostic.severity} {diagnostic.kind}"
                say(f"  {label}: {text.line(f'{diagnostic.title}. {diagnostic.detail}')}")
                for action in diagnostic.actions:
                    if action.suggested:
                        say(f"    {text.line(action.label)}")
    return 0
