"""The tab bar, with the state of the board at its right."""

from typing import TYPE_CHECKING

from textual import events

from hermes_tui.model.errors import Missing
from hermes_tui.ui import chrome
from hermes_tui.ui.actions import TABS
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, Span, width_of

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


class Header(Canvas):
    app: "HermesApp"

    def __init__(self) -> None:
        super().__init__(self._rows, ground="surface")
        self.badges: dict[str, Span] = {}
        """Beside a tab's name, such as `2 drifted`. Where room is short, its first word."""

    def on_click(self, event: events.Click) -> None:
        end = 0
        for tab, label in zip(TABS, self._labels(self.size.width), strict=True):
            end += width_of(label)
            if event.x < end:
                self.app.spawn(self.app.show_tab(tab))
                return

    def _labels(self, width: int) -> list[Line]:
        keys = {tab: self.app.keymap.shown(f"{tab}_tab") for tab in TABS}
        wanted = width_of(chrome.status_row(self._statuses()[1]))
        return chrome.tab_labels(self.app.tab_name, keys, self.badges, width, wanted)

    def _statuses(self) -> list[list[Span]]:
        """The board's state, in ever fewer words."""
        session = self.app.session
        board: list[Span] = [(session.slug, "bold")]
        board += [("read-only", "warn")] * session.home.read_only
        dispatcher = session.dispatcher()
        moves = [(dispatcher.label, "soft" if dispatcher.healthy else "warn")] if dispatcher else []
        if isinstance(session.live.problem, Missing):
            state = brief = ("○ no board", "warn")
        elif session.live.problem:
            state = brief = ("✗ stale", "bold alert")
        else:
            state, brief = ("● live", "good"), ("●", "good")
        return [[*board, *moves, state], [*board, *moves, brief], [*board, brief], [state], [brief]]

    def _rows(self, width: int, _height: int) -> list[Line]:
        return [chrome.top_bar(self._labels(width), self._statuses(), width)]
