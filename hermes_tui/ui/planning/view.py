"""The widget that shows a plan: the graph, and beside or below it the part under the cursor."""

from collections.abc import Collection
from itertools import islice

from textual import events

from hermes_tui.model.plan import Plan
from hermes_tui.model.task import Task
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, beside, fit, scrolled, thumb
from hermes_tui.ui.draw.scroll import Scroll
from hermes_tui.ui.planning import render

SIDE_BY_SIDE_FROM = 110


class PlanView(Canvas):
    def __init__(self, plan: Plan, task: Task, profiles: Collection[str]) -> None:
        super().__init__(self._rows, ground="surface")
        self._profiles = profiles
        self._text, self._text_width = Scroll(), 0
        self._top = 0
        self._clickable: list[int | None] = []
        self._take(plan, task, None)

    def show(self, plan: Plan, task: Task, chosen: int | None = None) -> None:
        self._take(plan, task, chosen)
        self.repaint()

    def _take(self, plan: Plan, task: Task, chosen: int | None) -> None:
        self._plan, self._subject = plan, task
        self._rails = render.rails_of(plan)
        self._slots = render.slots(self._rails)
        self._order = [int(id) for id in self._rails.ids]
        self._choose(chosen if chosen is not None and chosen in self._order else self._order[0])

    def _choose(self, at: int) -> None:
        self.chosen = at
        self._text.top = self._text_width = 0

    def move(self, rows: int) -> None:
        """The cursor, or the text where there is only one part."""
        if not self._plan.subtasks:
            return self.scroll_text(rows)
        place = self._order.index(self.chosen) + rows
        self._choose(self._order[max(0, min(place, len(self._order) - 1))])
        return self.repaint()

    def scroll_text(self, rows: int) -> None:
        self._text.by(rows)
        self.repaint()

    def rows_wanted(self, width: int, most: int) -> int:
        """Enough for any part, so that the box keeps its size as the cursor moves."""
        room = self._widths(width)[1] - 1
        longest = max(self._order, key=lambda at: len(self._part_body(at)))
        rows = render.detail(self._plan, self._subject, longest, self._profiles, room)
        lines = sum(1 for _ in islice(rows, most))
        if not self._plan.subtasks:
            return min(most, lines)
        graph = len(self._slots)
        return min(most, max(graph, lines + 2) if width >= SIDE_BY_SIDE_FROM else graph + lines + 3)

    def _part_body(self, at: int) -> str:
        return render.part(self._plan, self._subject, at).body

    def _widths(self, width: int) -> tuple[int, int]:
        """Of the graph and of the text."""
        if self._plan.subtasks and width >= SIDE_BY_SIDE_FROM:
            return width // 2, width - width // 2 - 2
        return width, width

    def _rows(self, width: int, height: int) -> list[Line]:
        left, right = self._widths(width)
        self._clickable = []
        if not self._plan.subtasks:
            return self._text_rows(width, height)
        if left < width:
            rule: list[Line] = [(("│ ", "faint"),)] * height
            return beside(self._graph_rows(left, height), rule, self._text_rows(right, height))
        graph = self._graph_rows(width, max(1, height * 3 // 5))
        below = self._text_rows(width, max(0, height - len(graph) - 1))
        return [*graph, fit((), width, ("─", "faint")), *below]

    def _graph_rows(self, width: int, height: int) -> list[Line]:
        total, cursor = len(self._slots), [at for _, at in self._slots].index(self.chosen)
        self._top = scrolled(self._top, cursor, height, total)
        window = self._slots[self._top : self._top + height]
        self._clickable = [at for _, at in window]
        rows = [self._graph_row(place, at, width - 1) for place, at in window]
        return _with_bar(rows, width, thumb(self._top, height, total, height))

    def _graph_row(self, place: int, at: int | None, width: int) -> Line:
        if at is None:
            return render.turn_row(self._rails, place, width)
        shown = render.part(self._plan, self._subject, at)
        return render.part_row(shown, self._rails, place, self._profiles, width, at == self.chosen)

    def _text_rows(self, width: int, height: int) -> list[Line]:
        if width != self._text_width:
            self._text_width = width
            plan, task = self._plan, self._subject
            self._text.refill(render.detail(plan, task, self.chosen, self._profiles, width - 1))
        return _with_bar(self._text.window(height), width, self._text.thumb(height))

    def _on_graph(self, event: events.MouseEvent) -> bool:
        return event.y < len(self._clickable) and event.x < self._widths(self.size.width)[0]

    def on_click(self, event: events.Click) -> None:
        if self._on_graph(event) and (at := self._clickable[event.y]) is not None:
            self._choose(at)
            self.repaint()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, direction: int) -> None:
        if self._on_graph(event):
            self.move(direction)
        else:
            self.scroll_text(2 * direction)


def _with_bar(rows: list[Line], width: int, bar: range) -> list[Line]:
    return [(*fit(row, width - 1), ("┃" if y in bar else " ", "dim")) for y, row in enumerate(rows)]
