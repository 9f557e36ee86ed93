"""Renders the inbox: two rows an item, with the question inline."""

from collections.abc import Sequence

from hermes_tui.model import text
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import Line, cursor_row, fit, joined, spread
from hermes_tui.ui.draw.theme import TONE_GLYPHS

CAUSE_WIDTH = 15
ROOMY_FROM = 70


def pitch(height: int) -> int:
    """From the top of one item to the top of the next."""
    return 3 if height >= 18 else 2


def unread_rows(width: int, *, selected: bool) -> Sequence[Line]:
    return [cursor_row(fit(((words, "dim"),), width - 2), width, selected) for words in ("…", "")]


def item_rows(card: Card, width: int, now: float, *, selected: bool, board: bool) -> Sequence[Line]:
    why, task = card.why, card.task
    room = width - 2
    title = draw.title(task, "bold" if selected else "")
    question = text.line(why.questions[0] if why.questions else why.sentence, 400)
    words = ((question, why.tone if why.questions else "soft"),)
    age = ((f"{draw.age(card, now):>4}", "dim"),)
    if width < ROOMY_FROM:
        rows = [spread(title, age, room), ((TONE_GLYPHS[why.tone], why.tone), *words)]
    else:
        cause = TONE_GLYPHS[why.tone].ljust(2) + why.cause.replace("_", " ")
        facts = (
            ((draw.holds_up(why), "bold"),),
            fit(((f"@{task.assignee}" if task.assignee else "", "dim"),), 11),
            fit(((card.slug, "violet"),), 10) if board else (),
            age,
        )
        lead = (*fit(((cause, why.tone),), CAUSE_WIDTH), (" ", ""))
        rows = [
            spread((*lead, *title), ((" ", ""), *joined(facts)), room),
            ((" " * (CAUSE_WIDTH + 1), ""), *words),
        ]
    return [cursor_row(fit(row, room), width, selected) for row in rows]
