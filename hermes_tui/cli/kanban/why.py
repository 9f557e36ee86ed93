"""`kanban why` and `kanban diagnostics`."""

import argparse
from typing import Any

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.kanban.options import add_task
from hermes_tui.cli.output import say, say_json, warn
from hermes_tui.model import text
from hermes_tui.model.diagnosis import ANSWER
from hermes_tui.model.diagnostics import SEVERITIES
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Task
from hermes_tui.model.why import Remedy, Why
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import diagnostics, reads
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.kanban.why import explain


def configure_why(parser: argparse.ArgumentParser) -> None:
    add_task(parser)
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
        "unblock": ["unblock", task_id, *(["--reason", "ANSWER"] if remedy == ANSWER else [])],
        "assign": ["assign", task_id, remedy.value or "PROFILE"],
        "approve": ["complete", task_id],
        "dispatch": ["dispatch"],
        "jump": ["why", remedy.value or task_id],
        "move": ["schedule" if remedy.value == "scheduled" else "complete", task_id],
    }.get(remedy.action, [remedy.action.replace("_", "-"), task_id])
    return shlex.join(["hermes-tui", "--board", slug, "kanban", *words])


def why_lines(slug: str, task_id: str, why: Why) -> list[str]:
    lines = [why.sentence, *(f"Asked earlier: {q}" for q in why.questions if q not in why.sentence)]
    lines += why.notes
    if why.remedy:
        lines.append(f"{why.remedy.label}: {remedy_command(slug, task_id, why.remedy)}")
    return lines


def survey_aloud(home: Home) -> Scene:
    """Defaults stand in for settings that cannot be read, and the reader must know that."""
    scene = survey(home)
    for problem in scene.problems:
        warn(f"hermes-tui: {problem}")
    return scene


def _why(home: Home, args: argparse.Namespace) -> int:
    scene = survey_aloud(home)
    with open_board(home, args) as board, board.reading():
        task = reads.task(board, worker.subject(home, args.task_id), brief=True)
        why = explain(board, [task], scene, full=True)[task.id]
    slug = board.paths.slug
    if args.json:
        say_json(why_json(slug, task, why))
        return 0
    say(text.line(f"{task.id}  {task.status}  {task.title}"))
    if why.holds_up:
        why = why._replace(notes=(f"It holds up {text.count(why.holds_up, 'task')}.", *why.notes))
    say("\n".join(why_lines(slug, task.id, why)))
    return 0


def _diagnostics(home: Home, args: argparse.Namespace) -> int:
    scene = survey_aloud(home)
    with open_board(home, args) as board, board.reading():
        if args.task:
            task = reads.task(board, args.task, brief=True)
            found = [(task, diagnostics.of_tasks(board, [task], scene)[task.id])]
        else:
            found = diagnostics.of_board(board, scene)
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
