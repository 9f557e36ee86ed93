"""The board's widget, which turns the mouse into choosing, scrolling and dragging."""

from collections.abc import Callable
from typing import NamedTuple

from textual import events
from textual.geometry import Offset
from textual.message import Message

from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.board.render import Picture, strip_labels
from hermes_tui.ui.draw.canvas import Canvas, Draw
from hermes_tui.ui.draw.lines import width_of


class Spot(NamedTuple):
    lane: str
    place: int | None = None
    """The card's place in the lane, if the pointer is on one."""


class Grip(NamedTuple):
    card: Card
    """As it was when it was picked up."""
    lane: str
    at: Offset


class BoardCanvas(Canvas):
    class Moved(Message):
        """The cursor or a column's view has moved."""

    class Opened(Message):
        """A card was double-clicked."""

    class Dropped(Message):
        def __init__(self, card: Card, lane: str) -> None:
            super().__init__()
            self.card, self.lane = card, lane

    def __init__(self, draw: Draw, picture: Callable[[], Picture]) -> None:
        super().__init__(draw)
        self._picture = picture
        self._grip: Grip | None = None
        self.drop: str | None = None

    def on_mouse_down(self, event: events.MouseDown) -> None:
        picture = self._picture()
        view = picture.viewport
        if event.button != 1 or (spot := self._spot(event)) is None:
            return
        if spot.place is None:
            view.go(spot.lane, view.index if spot.lane == view.lane else view.top(spot.lane))
        else:
            # Nothing is rearranged under the button, or a plain click could end in another lane.
            view.go(spot.lane, spot.place, reveal=False)
            if card := picture.cards.get(view.lanes[spot.lane][spot.place]):
                self._grip = Grip(card, spot.lane, event.offset)
                self.capture_mouse()
        self.post_message(self.Moved())

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if grip := self._grip:
            spot = self._spot(event) if event.offset != grip.at else None
            self.drop = spot.lane if spot and spot.lane != grip.lane else None
            self.repaint()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.on_mouse_move(event)
        if self._grip and self.drop is not None:
            self.post_message(self.Dropped(self._grip.card, self.drop))
        self._grip = self.drop = None
        self.release_mouse()
        self.repaint()

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.post_message(self.Opened())

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, cards: int) -> None:
        if spot := self._spot(event):
            self._picture().viewport.scroll(spot.lane, cards)
            self.post_message(self.Moved())

    def _spot(self, event: events.MouseEvent) -> Spot | None:
        picture = self._picture()
        view, layout = picture.viewport, picture.viewport.layout
        if layout.strip and event.y == 0:
            end = 0
            for lane, label in strip_labels(picture, self.size.width).items():
                end += width_of(label)
                if event.x < end:
                    return Spot(lane)
        slot = layout.slot_at(event.x, event.y)
        if slot is None:
            return None
        nth = (event.y - slot.y - 1) // (layout.pitch + slot.spare)
        place = view.top(slot.lane) + nth
        on_card = 0 <= nth < slot.cards and place < len(view.lanes[slot.lane])
        return Spot(slot.lane, place if on_card else None)
