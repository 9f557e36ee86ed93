"""Renders the pieces of a task that several views share."""

from collections.abc import Iterator

from hermes_tui.model import activity, text, times
from hermes_tui.model.activity import Folded
from hermes_tui.model.task import FINISHED, Task
from hermes_tui.model.why import Why
from hermes_tui.store.kanban.cards import Card
from hermes_tui.store.kanban.tree import Branch
from hermes_tui.ui.draw.lines import Line, Span, joined, paragraphs
from hermes_tui.ui.draw.theme import TONE_GLYPHS, status_glyph, status_style

DOT: Span = (" · ", "dim")


def title(task: Task, style: str = "") -> Line:
    mark = "⚠ " if task.flaws else ""
    return ((mark, "warn"), (text.line(task.title, 300) or "(no title)", style))


def status(task: Task) -> Line:
    return ((f"{status_glyph(task.status)} {task.status}", status_style(task.status)),)


def task_row(task: Task) -> Line:
    """One task in a list."""
    return (
        (f"{status_glyph(task.status)} ", status_style(task.status)),
        (f"{task.id}  ", "dim"),
        *title(task, "soft" if task.status in FINISHED else ""),
        (f"  {task.status}", status_style(task.status)),
        (f"  @{task.assignee}" if task.assignee else "", "dim"),
    )


def why_row(why: Why) -> Line:
    return ((TONE_GLYPHS[why.tone] + text.line(why.short, 400), why.tone),)


def age(card: Card, now: float) -> str:
    """How long the task has been as it is."""
    task = card.task
    since = card.why.since or (task.status in FINISHED and task.completed_at) or task.created_at
    return times.span(now - since) if since else ""


def holds_up(why: Why) -> str:
    return f"holds up {why.holds_up:,}{'+' * why.holds_up_more}" if why.holds_up else ""


def why_block(why: Why, width: int) -> Iterator[Line]:
    """The cause in full, and each question that its sentence does not already hold."""
    glyph: Line = ((TONE_GLYPHS[why.tone], f"bold {why.tone}"),)
    yield from paragraphs(why.sentence, width, "soft" if why.tone == "calm" else why.tone, glyph)
    for place, question in enumerate(why.questions):
        if question.strip() not in why.sentence:
            label = "  Earlier: " if place else "  Asks: "
            yield from paragraphs(question, width, "soft" if place else "ask", ((label, "dim"),))
    for note in why.notes:
        yield from paragraphs(note, width, "soft", (("· ", "dim"),))


def branch_row(branch: Branch) -> Line:
    *levels, sibling_follows = branch.path
    guides = "".join("│  " if more else "   " for more in levels)
    deeper = f"{branch.depth} " if branch.depth > len(branch.path) else ""
    return (
        (guides + ("├─ " if sibling_follows else "└─ ") + deeper, "dim"),
        *task_row(branch.task),
        ("  (also above)" if branch.repeated else "", "dim"),
    )


def event_words(entry: Folded) -> Line:
    event, tone = entry.event, activity.tone(entry.event)
    name = event.kind.replace("_", " ") + (f" ×{entry.times:,}" if entry.times > 1 else "")
    return joined(
        (
            ((name, "soft" if tone == "calm" else tone),),
            ((text.line(activity.gist(event), 600), ""),),
            ((text.line(activity.particulars(event), 600), "dim"),),
        )
    )
