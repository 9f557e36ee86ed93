"""The banner above a tab, and the footer below it."""

from typing import TYPE_CHECKING

from hermes_tui.model.errors import Missing
from hermes_tui.ui import chrome, offers
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, Span
from hermes_tui.ui.draw.passage import Passage

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


class Banner(Passage):
    app: "HermesApp"

    def __init__(self) -> None:
        super().__init__(lambda width: chrome.banner(self._shown, width), 0.15, ground="ground")
        self._shown: Span | None = None

    def update(self) -> None:
        if (message := self._message()) != self._shown:
            self._shown = message
            self.renew()

    def _message(self) -> Span | None:
        app = self.app
        problem, dispatcher = app.session.live.problem, app.session.dispatcher()
        if app.session.locked_out:
            back = app.keymap.shown("back")
            return (f"Your change waits for another program's lock; {back} gives up.", "warn")
        if app.tab_name not in ("board", "swarms"):
            return app.tab.banner()
        if problem and app.tab.subject:
            return (f"This view is stale. {problem}", "alert")
        if own := app.tab.banner():
            return own
        if dispatcher and not dispatcher.healthy and not isinstance(problem, Missing):
            return (dispatcher.evidence, "warn")
        return None


class Footer(Canvas):
    app: "HermesApp"

    def __init__(self) -> None:
        super().__init__(self._rows, ground="surface", id="footer")

    def _rows(self, width: int, _height: int) -> list[Line]:
        if (own := self.app.tab.hints()) is not None:
            return [chrome.footer(own, [], width)]
        keys = self.app.keymap
        pinned = [Hint(keys.shown("palette"), "Commands"), Hint(keys.shown("help"), "Help")]
        return [chrome.footer(offers.footer_hints(self.app), pinned, width)]
