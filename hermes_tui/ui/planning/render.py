"""Renders a plan: its subtasks on their rails, and the text of one of its parts."""

from collections.abc import Collection, Iterator

from hermes_tui.model import text
from hermes_tui.model.plan import Plan, Subtask, layers, numbers
from hermes_tui.model.task import Task
from hermes_tui.ui.draw.lines import (
    Line,
    clip,
    cursor_row,
    fit,
    joined,
    paragraphs,
    spread,
    width_of,
)
from hermes_tui.ui.draw.markdown import markdown
from hermes_tui.ui.draw.task import DOT
from hermes_tui.ui.swarms.rails import Rails

ROOT = -1
"""Stands for the task itself among the places of the subtasks."""
_INLET = 4


def part(plan: Plan, task: Task, at: int) -> Subtask:
    """A subtask, or the task itself as the plan leaves it."""
    if at != ROOT:
        return plan.subtasks[at]
    return Subtask(
        task.title if plan.title is None else plan.title,
        (task.body or "") if plan.body is None else plan.body,
        task.assignee if plan.assignee is None else plan.assignee or None,
        tuple(range(len(plan.subtasks))),
    )


def rails_of(plan: Plan) -> Rails:
    """The task itself comes last, since it waits on all the others."""
    depths = layers(plan.subtasks)
    shape = [
        (str(at), depths[at], tuple(map(str, plan.subtasks[at].parents)))
        for at in sorted(range(len(depths)), key=depths.__getitem__)
    ]
    return Rails([*shape, (str(ROOT), len(depths), tuple(id for id, _, _ in shape))], None)


def graph(
    plan: Plan, task: Task, rails: Rails, chosen: int, profiles: Collection[str], width: int
) -> list[tuple[int | None, Line]]:
    """Each row, with the place of the part that it shows."""
    rows: list[tuple[int | None, Line]] = []
    body = width - 2 - rails.width
    for place, at in enumerate(map(int, rails.ids)):
        feed = rails.feeds[place]
        if feed.sources and feed.first == place:
            waits = numbers([int(rails.ids[source]) for source in feed.sources])
            label = (" when all are done " if at == ROOT else f" after {waits} ", "dim")
            start = {"lane": "╭────", "straight": "    ▼"}.get(feed.route, "╭╌╌╌╌")
            left = fit(((start, "dim"), label), body, ("─" if feed.route == "lane" else " ", "dim"))
            rows.append((None, cursor_row((*left, (rails.turn(place), "dim")), width, False)))
        shown, outlet = part(plan, task, at), rails.outlet(place)
        mark = ("◉ ", "violet") if at == ROOT else (f"{at + 1} ", "bold accent")
        who = _assignee(shown.assignee, profiles, 14 if body > 44 else 8)
        name = (mark, (text.line(shown.title, 300), "bold" if at == chosen else ""))
        middle = spread(
            (*clip(name, body - _INLET - width_of(who) - 3), (" ", "")),
            ((" ", ""), *who, (" ", "")),
            body - _INLET,
            ("─" if outlet.startswith("─") else " ", "faint"),
        )
        row = ((rails.inlet(place), "dim"), *middle, (outlet, "dim"))
        rows.append((at, cursor_row(row, width, at == chosen)))
    return rows


def detail(
    plan: Plan, task: Task, at: int, profiles: Collection[str], width: int
) -> Iterator[Line]:
    shown = part(plan, task, at)
    yield from paragraphs(shown.title, width, "bold")
    if at == ROOT:
        when = "the task itself, which runs last" if plan.subtasks else ""
    else:
        when = f"waits on {numbers(shown.parents)}" if shown.parents else "waits on no other"
    yield joined((_assignee(shown.assignee, profiles, 64), ((when, "dim"),)), DOT)
    yield ()
    yield from markdown(shown.body, width) if shown.body else [(("No body.", "dim"),)]
    if at == ROOT and (shown.title, shown.body) != (task.title, task.body or ""):
        yield ()
        yield fit((("In place of ", "dim"),), width, ("─", "faint"))
        yield from paragraphs(task.title, width, "bold soft")
        if task.body and task.body != shown.body:
            yield from paragraphs(task.body, width, "soft")


def summary(plan: Plan) -> str:
    if not plan.subtasks:
        return "One task"
    stages = max(layers(plan.subtasks)) + 1
    return f"{text.count(len(plan.subtasks), 'subtask')} in {text.count(stages, 'stage')}"


def as_markdown(plan: Plan, task: Task) -> str:
    """For the clipboard."""
    sections = []
    for at in range(ROOT, len(plan.subtasks)):
        shown = part(plan, task, at)
        heading = f"# {shown.title}" if at == ROOT else f"## {at + 1}. {shown.title}"
        waits = f", after {numbers(shown.parents)}" if shown.parents else ""
        sections += [heading, f"For {shown.assignee or 'nobody'}{waits}.", shown.body]
    return "\n\n".join(filter(None, sections)) + "\n"


def _assignee(name: str | None, profiles: Collection[str], longest: int) -> Line:
    if name is None:
        return (("! nobody", "warn"),)
    known = name in profiles
    return ((f"{'' if known else '! '}@{text.line(name, longest)}", "dim" if known else "warn"),)
