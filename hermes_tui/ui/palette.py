"""The palette of commands and tasks, and the list of boards."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hermes_tui.model.query import parse_query
from hermes_tui.model.task import STATUSES
from hermes_tui.store.kanban import search
from hermes_tui.store.kanban.boards import Listed, list_boards
from hermes_tui.ui import offers
from hermes_tui.ui.actions import ACTIONS, ON_TAB, Action
from hermes_tui.ui.dialogs.picker import Option, Picker, matching
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import joined, plain
from hermes_tui.ui.draw.theme import status_glyph, status_style

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

MOST_TASKS = 40


async def palette(app: "HermesApp") -> None:
    def command(action: Action, applies: bool) -> Option:
        row = ((f"{action.label:<20}", "" if applies else "dim"), (action.help, "dim"))
        return Option(f"do {action.id}", row, ((app.keymap.shown(action.id), "key"),))

    offered = [(action, not offers.why_not(app, action)) for action in ON_TAB[app.tab_name]]
    commands = [command(*pair) for pair in sorted(offered, key=lambda pair: not pair[1])]

    async def options(typed: str) -> Sequence[Option]:
        found = matching(commands, typed)
        if len(typed.strip()) > 1 and not app.session.live.problem:
            query = parse_query(typed)
            tasks = await app.session.read_aside(lambda b: search.find_tasks(b, query, MOST_TASKS))
            found += [Option(f"go {task.id}", draw.task_row(task)) for task in tasks]
        return found

    async def pick(value: str) -> None:
        kind, _, name = value.partition(" ")
        await (app.perform(ACTIONS[name]) if kind == "do" else app.jump(name))

    prompt = "a command, or a task's title or id"
    await app.push_screen(Picker("Commands", options, pick, prompt=prompt, verb="Go", width=96))


async def boards(app: "HermesApp") -> None:
    def option(board: Listed) -> Option:
        counts = (
            ((f"{status_glyph(status)} {board.counts[status]:,}", status_style(status)),)
            for status in STATUSES
            if board.counts.get(status)
        )
        here = "  (open)" if board.slug == app.session.slug else ""
        row = (
            *plain(board.name),
            (f"  {board.slug}{here}  ", "dim"),
            *plain(board.problem, "alert"),
        )
        return Option(board.slug, row, joined(counts))

    found = await asyncio.to_thread(list_boards, app.session.home)
    options = [option(board) for board in found]
    await app.push_screen(
        Picker("Boards", options, app.open_board, prompt="a board", verb="Open", width=100)
    )
