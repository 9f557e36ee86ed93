"""The list of keys."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_tui.ui.actions import GROUPS, IN_PROMPTS
from hermes_tui.ui.dialogs.dialog import Reader
from hermes_tui.ui.draw.lines import Line, beside, fit, wrap

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

TWO_COLUMNS_FROM = 150


async def show_help(app: "HermesApp") -> None:
    keys, read_only = app.keymap, app.session.home.read_only
    sections = [
        (
            group.title,
            [(keys.shown(a.id, 2), a.help) for a in group.actions if not (a.writes and read_only)],
        )
        for group in GROUPS
        if app.tab_name in group.tabs
    ] + [("In a prompt", list(IN_PROMPTS))]

    def listed(some: list[tuple[str, list[tuple[str, str]]]], width: int) -> Iterator[Line]:
        for title, entries in some:
            if entries:
                yield ((title, "bold"),)
                for key, words in entries:
                    yield from wrap(((words, "soft"),), width, ((f" {key:<12} ", "key"),))
                yield ()

    def rows(width: int) -> list[Line]:
        if width < TWO_COLUMNS_FROM:
            return list(listed(sections, width))
        half, middle = width // 2, (len(sections) - 1) // 2
        halves = (sections[:middle], sections[middle:])
        return beside(*([fit(row, half) for row in listed(some, half - 2)] for some in halves))

    wide = app.size.width >= TWO_COLUMNS_FROM + 10
    await app.push_screen(Reader("Keys", rows, width=TWO_COLUMNS_FROM + 10 if wide else 88))
