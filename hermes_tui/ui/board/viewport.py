"""Where the cursor is and what is in view. Pure: row numbers in, row numbers out."""

from collections.abc import Sequence

from hermes_tui.model.task import STATUSES
from hermes_tui.store.kanban.feed import OTHER, Lanes
from hermes_tui.ui.board.layout import Layout, arrange
from hermes_tui.ui.draw.lines import scrolled

_FIRST_LOOK = ("blocked", "review", "running", "ready", "todo")


class Viewport:
    """The cursor holds a task's row number. Only its own moves scroll; new lanes never do."""

    def __init__(self) -> None:
        self.lanes: Lanes = {}
        self.row: int | None = None
        self.lane = ""
        self.index = 0
        self.tops: dict[str, int] = {}
        self.layout = Layout()
        self._size = (0, 0)
        self._focus = ""
        """The lane that the layout keeps open: where the person last put the cursor."""

    def update(self, lanes: Lanes, by_assignee: bool = False) -> None:
        """Take the lanes as they are now, keeping the same cards under the cursor and on top."""
        was_in_view = self.row in self.in_view().get(self.lane, ())
        before, lane_before = self.lanes, self.lane
        if by_assignee:
            order = sorted((key for key in lanes if lanes[key]), key=lambda key: (not key, key))
        else:
            order = [key for key in STATUSES if key in lanes] + [OTHER] * bool(lanes.get(OTHER))
        self.lanes = {key: lanes[key] for key in order}
        for key, top in self.tops.items():
            if top and top < len(before.get(key, ())):
                found = _find(self.lanes.get(key, ()), before[key][top], top)
                self.tops[key] = top if found is None else found
        placed = self.row is not None and self.locate(self.row)
        if not placed:
            self._fall_back()
        self._arrange()
        if not placed or (was_in_view and self.lane == lane_before):
            self.reveal()

    def resize(self, width: int, height: int) -> bool:
        """Whether the size is a new one."""
        before, self._size = self._size, (width, height)
        if before != self._size:
            self.reveal()
        return before != self._size

    def in_view(self) -> dict[str, Sequence[int]]:
        return {
            slot.lane: self.lanes[slot.lane][(top := self.top(slot.lane)) : top + slot.cards]
            for slot in self.layout.slots
            if slot.cards
        }

    def top(self, lane: str) -> int:
        return max(0, min(self.tops.get(lane, 0), len(self.lanes[lane]) - self.capacity(lane)))

    def capacity(self, lane: str) -> int:
        return next((slot.cards for slot in self.layout.slots if slot.lane == lane), 0)

    def locate(self, row: int) -> bool:
        """Put the cursor on a row, without scrolling; False if no lane has it."""
        for key in sorted(self.lanes, key=lambda key: (key != self.lane, len(self.lanes[key]))):
            found = _find(self.lanes[key], row, self.index if key == self.lane else 0)
            if found is not None:
                self.row, self.lane, self.index = row, key, found
                return True
        return False

    def go(self, lane: str, index: int, *, reveal: bool = True) -> None:
        if rows := self.lanes.get(lane):
            self.lane, self.index = lane, max(0, min(index, len(rows) - 1))
            self.row = rows[self.index]
            if reveal:
                self.reveal()

    def step(self, cards: int) -> None:
        """Down or up. In the grouped list, the end of a lane leads into the next."""
        index = self.index + cards
        beyond = not 0 <= index < len(self.lanes.get(self.lane, ()))
        lane = self._beside(cards) if beyond and abs(cards) == 1 and self.layout.grouped else None
        if lane is not None:
            self.go(lane, 0 if cards > 0 else len(self.lanes[lane]))
        else:
            self.go(self.lane, index)

    def side(self, direction: int) -> None:
        """To the next lane that has cards, at the same height on the screen."""
        if (lane := self._beside(direction)) is not None:
            height = 0 if self.layout.grouped else self.index - self.top(self.lane)
            self.go(lane, self.top(lane) + max(0, min(height, self.capacity(self.lane) - 1)))

    def scroll(self, lane: str, cards: int) -> None:
        self.tops[lane] = max(0, self.top(lane) + cards)

    def reveal(self) -> None:
        self._focus = self.lane
        self._arrange()
        if rows := self.lanes.get(self.lane):
            shown = max(1, self.capacity(self.lane))
            self.tops[self.lane] = scrolled(self.top(self.lane), self.index, shown, len(rows))

    def _beside(self, direction: int) -> str | None:
        keys = [key for key, rows in self.lanes.items() if rows]
        place = keys.index(self.lane) + direction if self.lane in keys else -1
        return keys[place] if 0 <= place < len(keys) else None

    def _fall_back(self) -> None:
        """The task is gone, or none was chosen yet: its neighbour, or what most needs a look."""
        neighbours = (self.lane,) if self.row is not None else ()
        for lane in (*neighbours, *_FIRST_LOOK, *self.lanes):
            if self.lanes.get(lane):
                return self.go(lane, self.index if lane in neighbours else 0)
        self.row = None
        return None

    def _arrange(self) -> None:
        counts = {key: len(rows) for key, rows in self.lanes.items()}
        self.layout = arrange(counts, *self._size, self._focus, self.layout.first)


def _find(rows: Sequence[int], row: int, likely: int) -> int | None:
    if likely < len(rows) and rows[likely] == row:
        return likely
    try:
        return rows.index(row)
    except ValueError:
        return None
