"""The list of keys."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_tui.ui.actions import GROUPS, IN_PROMPTS, Group
from hermes_tui.ui.dialogs.dialog import Reader
from hermes_tui.ui.draw.lines import Line, beside, fit, wrap

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

TWO_COLUMNS_FROM = 170


Entry = tuple[str, str, str]
"""Keys, label and help."""


async def show_help(app: "HermesApp") -> None:
    keys, read_only = app.keymap, app.session.home.read_only

    def entries(group: Group) -> list[Entry]:
        allowed = (action for action in group.actions if not (action.writes and read_only))
        return [(keys.shown(action.id, 2), action.label, action.help) for action in allowed]

    sections = [(group.title, entries(group)) for group in GROUPS if app.tab_name in group.tabs]
    sections.append(("In a prompt", list(IN_PROMPTS)))

    def listed(some: list[tuple[str, list[Entry]]], width: int) -> Iterator[Line]:
        for title, found in some:
            if found:
                yield ((title, "bold violet"),)
                for key, label, words in found:
                    lead = ((f" {key:<12}", "key"), (f"{label:<19}", ""))
                    yield from wrap(((words, "dim"),), width, lead) if width >= 60 else [lead]
                yield ()

    def rows(width: int) -> list[Line]:
        if width < TWO_COLUMNS_FROM:
            return list(listed(sections, width))
        half, middle = width // 2, (len(sections) - 1) // 2
        halves = (sections[:middle], sections[middle:])
        return beside(*([fit(row, half) for row in listed(some, half - 2)] for some in halves))

    wide = app.size.width >= TWO_COLUMNS_FROM + 10
    await app.push_screen(Reader("Keys", rows, width=TWO_COLUMNS_FROM + 10 if wide else 100))
