"""Shares the board's area among its lanes."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len

from hermes_tui.model import text

NARROWEST_COLUMN = 24
WIDEST_COLUMN = 64
GROUPED_BELOW = 60
_WEIGHTS = {"blocked": 22, "running": 12, "scheduled": 6, "done": 7, "archived": 6}


class Slot(NamedTuple):
    """A lane's place. One with no room for cards shows a label and a count."""

    lane: str
    x: int
    y: int
    width: int
    height: int
    cards: int = 0
    spare: int = 0
    """A further row for each card's question, where a few blocked cards have a column to share."""


class Layout(NamedTuple):
    slots: tuple[Slot, ...] = ()
    card_rows: int = 2
    pitch: int = 2
    """From the top of one card to the top of the next."""
    grouped: bool = False
    """A list with a heading for each lane, where columns would be too narrow."""
    strip: bool = False
    """The first row names every lane, since only some of them have a column."""
    first: int = 0
    """The first column in view, among the lanes that have cards."""

    def slot_at(self, x: int, y: int) -> Slot | None:
        for slot in self.slots:
            if 0 <= x - slot.x < slot.width and 0 <= y - slot.y < slot.height:
                return slot
        return None


def lane_label(lane: str, by_assignee: bool = False) -> str:
    return (text.line(lane, 40) or "unassigned") if by_assignee else lane.title()


def arrange(counts: Mapping[str, int], width: int, height: int, focus: str, first: int) -> Layout:
    """`focus` is a lane that must be open; `first` is the last layout's, moved only as needed."""
    busy = [lane for lane, count in counts.items() if count]
    if not busy:
        return Layout()
    if width < GROUPED_BELOW or height < 5:
        return _grouped({lane: counts[lane] for lane in busy}, width, height, focus)
    stubs = {lane: cell_len(lane) + 2 for lane, count in counts.items() if not count}
    strip = sum(stubs.values()) + NARROWEST_COLUMN * len(busy) > width
    if strip:
        room = width // NARROWEST_COLUMN
        at = busy.index(focus) if focus in busy else first
        first = max(0, min(max(first, at - room + 1), at, len(busy) - room))
        busy, stubs = busy[first : first + room], {}
    y = int(strip)
    inner = height - y - 2
    card_rows, pitch = (3, 4) if inner >= 15 else (2, 3) if inner >= 11 else (2, 2)
    cards = (inner + pitch - card_rows) // pitch
    widths = _widths(busy, min(width - sum(stubs.values()), WIDEST_COLUMN * len(busy)))
    slots, x = [], 0
    for lane in counts:
        if lane in stubs:
            slots.append(Slot(lane, x, y, stubs[lane], height - y))
        elif lane in busy:
            spare = (inner + pitch - card_rows) // counts[lane] - pitch if lane == "blocked" else 0
            slots.append(Slot(lane, x, y, widths[lane], height - y, cards, int(spare > 0)))
        else:
            continue
        x += slots[-1].width
    return Layout(tuple(slots), card_rows, pitch, strip=strip, first=first)


def _widths(lanes: list[str], room: int) -> dict[str, int]:
    """A question needs more room than a finished task's title does."""
    weights = [_WEIGHTS.get(lane, 10) for lane in lanes]
    base = NARROWEST_COLUMN - 3
    spare = room - base * len(lanes)
    edges = [spare * reached // sum(weights) for reached in accumulate(weights, initial=0)]
    return {lane: base + edges[i + 1] - edges[i] for i, lane in enumerate(lanes)}


def _grouped(counts: Mapping[str, int], width: int, height: int, focus: str) -> Layout:
    lanes = list(counts)
    focus = focus if focus in counts else lanes[0]
    most = max(1, height // 2 - 1)
    start = max(0, min(lanes.index(focus) - most // 2, len(lanes) - most))
    lanes = lanes[start : start + most]
    room = max(1, (height - len(lanes)) // 2)
    cards = dict.fromkeys(lanes, 0)
    cards[focus] = min(counts[focus], (room + 1) // 2)
    nearest_first = sorted(lanes, key=lambda lane: abs(lanes.index(lane) - lanes.index(focus)))
    for _ in range(room):
        for lane in nearest_first[1:] + nearest_first[:1]:
            if sum(cards.values()) < room and cards[lane] < counts[lane]:
                cards[lane] += 1
    slots, y = [], 0
    for lane in lanes:
        slots.append(Slot(lane, 0, y, width, 1 + 2 * cards[lane], cards[lane]))
        y += slots[-1].height
    return Layout(tuple(slots), grouped=True)
