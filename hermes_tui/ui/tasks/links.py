"""What hangs on a task: its dependencies, attachments and blackboard posts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_tui.model.errors import Refused
from hermes_tui.model.query import parse_query
from hermes_tui.model.swarm import parse_value
from hermes_tui.store.kanban import attachments, links, reads, search, swarms
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card
from hermes_tui.store.kanban.change import Moved, require_unchanged
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.dialogs.form import Values
from hermes_tui.ui.dialogs.picker import Option, Picker
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.tasks.batch import Batch
from hermes_tui.ui.tasks.prompt import prompt

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


async def link(app: "HermesApp") -> None:
    batch = Batch(app)
    chosen, slug = {card.task.id for card in batch.cards}, batch.cards[0].slug

    async def options(typed: str) -> Sequence[Option]:
        query = parse_query(typed)
        found = await app.session.read_aside(lambda b: search.find_tasks(b, query, 100), slug)
        return [Option(task.id, draw.task_row(task)) for task in found if task.id not in chosen]

    async def pick(parent: str) -> None:
        await batch.run(
            lambda b, c: links.link(b, parent, c.task.id, seen=c.seen), f"{parent} now holds up"
        )

    title = f"Make {batch.name} wait on"
    await app.push_screen(Picker(title, options, pick, prompt="a title or an id", verb="Link"))


async def unlink(app: "HermesApp") -> None:
    batch = Batch(app)
    card = batch.cards[0]
    parents, children = await app.session.read(
        lambda b: (reads.parents(b, card.task.id), reads.children(b, card.task.id)), card.slug
    )
    options = [
        Option(task.id, ((relation, "dim"), *draw.task_row(task)))
        for relation, tasks in (("waits on  ", parents), ("holds up  ", children))
        for task in tasks
    ]
    if not options:
        raise Refused(f"{card.task.id} has no links.")

    async def pick(other: str) -> None:
        def remove(board: Board, card: Card) -> Moved:
            if any(parent.id == other for parent in parents):
                return links.unlink(board, other, card.task.id, seen=card.seen)
            with board.writing():
                require_unchanged(board, card.task.id, card.seen)
                links.unlink(board, card.task.id, other)
            return Moved(card.task, card.task.status, [])

        await batch.run(remove, f"Unlinked {other} from")

    await app.push_screen(Picker(f"Unlink {batch.name}", options, pick, verb="Unlink"))


async def attach(app: "HermesApp") -> None:
    def store(board: Board, card: Card, values: Values) -> Moved:
        # A file dragged into a terminal arrives in quotes.
        typed = values["path"].strip().strip("'\"")
        if not typed:
            raise Refused("Give the path of a file.")
        stored = attachments.attach(
            board, card.task.id, Path(typed).expanduser(), by=board.home.author
        )
        return Moved(card.task, card.task.status, [f"It is stored as {stored.filename}."])

    fields = [Field("path", "File", placeholder="a path; the file is copied")]
    await prompt(Batch(app), "Attach to", "Attached a file to", fields, store)


async def post(app: "HermesApp") -> None:
    def store(board: Board, card: Card, values: Values) -> Moved:
        swarms.post(board, card.task.id, values["key"], parse_value(values["value"]))
        return Moved(card.task, card.task.status, [])

    batch = Batch(app)
    card = batch.cards[0]
    await app.session.read(lambda board: swarms.blackboard_root(board, card.task.id), card.slug)
    fields = [
        Field("key", "Key", placeholder="a new value replaces the key's last one"),
        Field("value", "Value", kind="text", placeholder="text or JSON"),
    ]
    await prompt(batch, "Post to the blackboard of", "Posted to the blackboard of", fields, store)
