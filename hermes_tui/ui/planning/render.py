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


def slots(rails: Rails) -> list[tuple[int, int | None]]:
    """The graph's rows: a place on the rails, and its part, or None where its line turns back."""
    found: list[tuple[int, int | None]] = []
    for place, (id, feed) in enumerate(zip(rails.ids, rails.feeds, strict=True)):
        if feed.sources and feed.first == place:
            found.append((place, None))
        found.append((place, int(id)))
    return found


def turn_row(rails: Rails, place: int, width: int) -> Line:
    feed = rails.feeds[place]
    waits = numbers([int(rails.ids[source]) for source in feed.sources])
    label = " when all are done " if int(rails.ids[place]) == ROOT else f" after {waits} "
    start = {"lane": "╭────", "straight": "    ▼"}.get(feed.route, "╭╌╌╌╌")
    fill = ("─" if feed.route == "lane" else " ", "dim")
    left = fit(((start + label, "dim"),), width - 2 - rails.width, fill)
    return cursor_row((*left, (rails.turn(place), "dim")), width, False)


def part_row(
    shown: Subtask, rails: Rails, place: int, profiles: Collection[str], width: int, chosen: bool
) -> Line:
    at, outlet = int(rails.ids[place]), rails.outlet(place)
    room = width - 2 - rails.width - _INLET
    mark = ("◉ ", "violet") if at == ROOT else (f"{at + 1} ", "bold accent")
    who = _assignee(shown.assignee, profiles, 14 if room > 40 else 8)
    name = (mark, (text.line(shown.title, 300), "bold" if chosen else ""))
    middle = spread(
        (*clip(name, room - width_of(who) - 3), (" ", "")),
        ((" ", ""), *who, (" ", "")),
        room,
        ("─" if outlet.startswith("─") else " ", "faint"),
    )
    return cursor_row(((rails.inlet(place), "dim"), *middle, (outlet, "dim")), width, chosen)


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
