"""Renders the board: columns of cards, or a grouped list where it is narrow."""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hermes_tui.model.task import FINISHED, STATUSES
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.board.layout import Slot, lane_label
from hermes_tui.ui.board.viewport import Viewport
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import (
    Line,
    beside,
    cursor_row,
    fit,
    frame,
    joined,
    spread,
    text_of,
    thumb,
    width_of,
    wrap,
)
from hermes_tui.ui.draw.theme import status_glyph, status_style


class Picture(NamedTuple):
    """Everything that the board is drawn from."""

    viewport: Viewport
    cards: Mapping[int, Card]
    marked: Container[str]
    now: float
    by_assignee: bool = False
    drop: str | None = None
    """The lane that a dragged card is over."""

    def lane_style(self, lane: str) -> str:
        return "accent" if self.by_assignee else status_style(lane)


def board(picture: Picture, width: int) -> list[Line]:
    layout = picture.viewport.layout
    if layout.grouped:
        return [row for slot in layout.slots for row in _group(picture, slot)]
    strip = [joined(strip_labels(picture, width).values(), ("", ""))] if layout.strip else []
    columns = [(_column if slot.cards else _stub)(picture, slot) for slot in layout.slots]
    return strip + beside(*columns)


def strip_labels(picture: Picture, width: int) -> dict[str, Line]:
    """Every lane's name and count, with the names shortened until they fit on one row."""
    view = picture.viewport
    in_view = {slot.lane for slot in view.layout.slots}
    for letters, gap in ((40, "  "), (40, " "), (5, " "), (4, " "), (3, " "), (2, " "), (1, " ")):
        labels: dict[str, Line] = {}
        for lane, rows in view.lanes.items():
            style = picture.lane_style(lane) if rows else "dim"
            if lane in (view.lane, picture.drop):
                style += " bold underline"
            elif lane in in_view:
                style += " bold"
            name = lane_label(lane, picture.by_assignee)
            name = name if len(name) <= letters + 2 else name[:letters]
            labels[lane] = ((gap if labels else " ", ""), (f"{name} {_brief(len(rows))}", style))
        if sum(map(width_of, labels.values())) <= width:
            break
    return labels


def _brief(count: int) -> str:
    return str(count) if count < 1000 else f"{count / 1000:.{int(count < 9950)}f}k"


def _heading(picture: Picture, lane: str) -> Line:
    style = picture.lane_style(lane)
    glyph = "@" if picture.by_assignee else status_glyph(lane)
    return (
        (f"{glyph} {lane_label(lane, picture.by_assignee)} ", f"bold {style}"),
        (f"{len(picture.viewport.lanes[lane]):,}", style),
    )


def _stub(picture: Picture, slot: Slot) -> list[Line]:
    style = "accent pill" if slot.lane == picture.drop else "dim"
    rows = (lane_label(slot.lane, picture.by_assignee), "0")
    return [((row.center(slot.width), style),) for row in rows]


def _column(picture: Picture, slot: Slot) -> list[Line]:
    view = picture.viewport
    total, current = len(view.lanes[slot.lane]), slot.lane == view.lane
    border = picture.lane_style(slot.lane) if current else "faint"
    foot: Line = ((f"{view.index + 1:,}/{total:,}", "dim"),) if current and total > 1 else ()
    if slot.lane == picture.drop:
        border, foot = "bold accent", (("drop here", "accent pill"),)
    return frame(
        _cards(picture, slot, slot.width - 2),
        slot.width,
        slot.height,
        _heading(picture, slot.lane),
        foot=foot,
        border=border,
        thumb=thumb(view.top(slot.lane), slot.cards, total, slot.height - 2),
    )


def _group(picture: Picture, slot: Slot) -> list[Line]:
    view = picture.viewport
    total = len(view.lanes[slot.lane])
    place = f" {view.index + 1:,}/{total:,} " if slot.lane == view.lane else ""
    rule = ("─", "accent" if slot.lane == picture.drop else "faint")
    heading = ((" ", ""), *_heading(picture, slot.lane), (" ", ""))
    return [
        spread(heading, ((place, "dim"),), slot.width, rule),
        *_cards(picture, slot, slot.width),
    ]


def _cards(picture: Picture, slot: Slot, width: int) -> list[Line]:
    view, layout = picture.viewport, picture.viewport.layout
    top = view.top(slot.lane)
    blank = fit((), width)
    rows: list[Line] = []
    for row in view.lanes[slot.lane][top : top + slot.cards]:
        card = picture.cards.get(row)
        face = _UNREAD if card is None else _face(picture, card)
        lines = _card(face, width, row == view.row, slot.spare)
        lines = lines if layout.card_rows > 2 else lines[:-1]  # a short card has no facts
        rows += (*lines, *[blank] * (layout.pitch + slot.spare - len(lines)))
    return rows


class _Face(NamedTuple):
    title: Line
    why: Line
    facts: tuple[Line, ...]
    """The most telling first."""


_UNREAD = _Face((("…", "dim"),), (), ())


def _face(picture: Picture, card: Card) -> _Face:
    marked = card.task.id in picture.marked
    return _face_of(card, draw.age(card, picture.now), marked, picture.by_assignee)


@lru_cache(maxsize=512)
def _face_of(card: Card, age: str, marked: bool, by_assignee: bool) -> _Face:
    task = card.task
    named = by_assignee or task.status not in STATUSES
    urgent = task.priority and task.status not in FINISHED
    facts = (
        draw.status(task) if named else (),
        () if by_assignee else ((task.assignee or "unassigned", "dim"),),
        ((draw.holds_up(card.why), "soft" if card.why.needs_person else "dim"),),
        ((age, "dim"),),
        ((f"P{task.priority}" if urgent else "", "dim"),),
    )
    style = "violet" if marked else "soft" if task.status in FINISHED else ""
    return _Face(
        (("◉ " if marked else "", "violet"), *draw.title(task, style)),
        draw.why_row(card.why),
        facts,
    )


@lru_cache(maxsize=512)
def _card(face: _Face, width: int, selected: bool, spare: int) -> Sequence[Line]:
    title = tuple((text, f"bold {style}") for text, style in face.title) if selected else face.title
    room = width - 2
    shown = list(face.facts)
    while sum(map(bool, shown)) > 1 and width_of(joined(shown)) > room:
        shown.pop()
    why = [face.why]
    if spare and width_of(face.why) > room:
        head = next(wrap(face.why, room))
        rest = text_of(face.why)[len(text_of(head)) :].lstrip()
        why = [head, ((f"  {rest}", face.why[0][1]),)]
    return [cursor_row(fit(row, room), width, selected) for row in (title, *why, joined(shown))]
