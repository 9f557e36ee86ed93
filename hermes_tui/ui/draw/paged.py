"""The frame of a detail pane: its pages, their names along the top, and enlarging."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from textual import events

from hermes_tui.ui.draw.canvas import Draw, ScrollingCanvas
from hermes_tui.ui.draw.lines import Line, clip, frame, joined, padded, width_of

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

ROOM_FOR_TITLE = 42


class PagedPane(ScrollingCanvas):
    app: "HermesApp"
    PAGES: ClassVar[tuple[str, ...]]

    def __init__(self, draw: Draw) -> None:
        super().__init__(draw)
        self.page = self.PAGES[0]
        self.enlarged = False
        self._page_at: list[tuple[int, str]] = []

    def turn_to(self, page: str) -> None:
        raise NotImplementedError

    def turn(self, pages: int) -> None:
        self.turn_to(self.PAGES[(self.PAGES.index(self.page) + pages) % len(self.PAGES)])

    def on_click(self, event: events.Click) -> None:
        if event.y == 0 and (pages := [page for x, page in self._page_at if x <= event.x]):
            self.turn_to(pages[-1])

    def framed(
        self, title: Line, page: str, counts: Mapping[str, int], rows: Sequence[Line], thumb: range
    ) -> list[Line]:
        """`rows` are those of `page`; `counts` stand beside the pages' names."""
        (width, height), keys = self.size, self.app.keymap
        names = self._page_names(page, counts, width)
        size = "shrink" if self.enlarged else "enlarge"
        return frame(
            padded(rows, width),
            width,
            height,
            clip(title, width - width_of(names) - 6),
            corner=names,
            foot=((f"{keys.shown('next_page')} page · {keys.shown('open')} {size}", "dim"),),
            border="accent" if self.enlarged else "faint",
            thumb=thumb,
        )

    def _page_names(self, shown: str, counts: Mapping[str, int], width: int) -> Line:
        """With their counts, without them, or only the open one: whichever leaves a title room."""
        for pages, numbers, gap in (
            (self.PAGES, counts, " · "),
            (self.PAGES, {}, " "),
            ((shown,), {}, ""),
        ):
            names = [
                page.capitalize() + (f" {numbers[page]:,}" if numbers.get(page) else "")
                for page in pages
            ]
            if len(gap.join(names)) <= width - ROOM_FOR_TITLE:
                break
        x, self._page_at = width - 2 - len(gap.join(names)), []
        labels = []
        for page, name in zip(pages, names, strict=True):
            self._page_at.append((x, page))
            labels.append(((name, "bold accent underline" if page == shown else "dim"),))
            x += len(name + gap)
        return joined(labels, (gap, "dim"))
