"""The board's activity feed: its newest events, live."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hermes_tui.model import times
from hermes_tui.model.activity import fold
from hermes_tui.model.task import Event, Task
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board
from hermes_tui.ui.dialogs.picker import Option, Picker, matching
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import fit

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

EVENTS_READ = 2000
ENTRIES_SHOWN = 300


async def activity(app: "HermesApp") -> None:
    def read(board: Board) -> list[Option]:
        entries = fold(reads.newest_events(board, EVENTS_READ))[:ENTRIES_SHOWN]
        tasks = reads.tasks(board, {entry.event.task_id for entry in entries})
        title_width = min(34, app.size.width // 3)
        return [
            Option(
                f"{entry.event.id} {entry.event.task_id}",
                (
                    (f"{_when(entry.event, board.now())}  ", "dim"),
                    *fit(draw.title(_task_of(entry.event, tasks)), title_width),
                    ("  ", ""),
                    *draw.event_words(entry),
                ),
            )
            for entry in entries
        ]

    async def options(typed: str) -> Sequence[Option]:
        return matching(await app.session.read_aside(read), typed)

    await app.push_screen(
        Picker(
            f"Activity on {app.session.slug}",
            options,
            lambda value: app.jump(value.partition(" ")[2]),
            prompt="narrow by any word",
            verb="Jump to the task",
            rows=100,
            width=160,
            live=True,
        )
    )


def _when(event: Event, now: int) -> str:
    return times.local(
        event.created_at, "%H:%M:%S" if now - event.created_at < 86400 else "%b %d  "
    )


def _task_of(event: Event, tasks: dict[str, Task]) -> Task:
    return tasks.get(event.task_id) or Task(title=f"{event.task_id} (deleted)")
