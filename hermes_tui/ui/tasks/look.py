"""Actions that only read a task: its tree, the worker's view, and copying."""

from typing import TYPE_CHECKING

from hermes_tui.model.errors import Refused
from hermes_tui.store.kanban.context import worker_context
from hermes_tui.store.kanban.tree import Tree, ancestors, descendants
from hermes_tui.ui.dialogs.dialog import Reader
from hermes_tui.ui.dialogs.picker import Option, Picker
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import plain, styled
from hermes_tui.ui.draw.markdown import markdown
from hermes_tui.ui.tasks.batch import Batch

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

MOST_IN_TREE = 1000


async def tree(app: "HermesApp") -> None:
    card = app.tab.subject or app.tab.targets()[0]
    id = card.task.id
    above, below = await app.session.read_aside(
        lambda b: (ancestors(b, id, MOST_IN_TREE), descendants(b, id, MOST_IN_TREE)), card.slug
    )
    if not (above.branches or below.branches):
        raise Refused(f"{id} waits on nothing, and nothing waits on it.")

    def section(name: str, found: Tree) -> list[Option]:
        return [
            *[Option(None, plain(name, "bold dim"))] * bool(found.branches),
            *(Option(branch.task.id, draw.branch_row(branch)) for branch in found.branches),
            *[Option(None, plain("… jump to see further", "dim"))] * found.cut,
        ]

    options = [
        Option(id, styled(draw.task_row(card.task), "bold")),
        *section("Waits on", above),
        *section("Holds up", below),
    ]
    await app.push_screen(
        Picker(
            f"Dependencies of {id}",
            options,
            lambda chosen: app.jump(chosen, card.slug),
            verb="Jump",
            start=card.why.blocker,
            rows=30,
            width=110,
        )
    )


async def context(app: "HermesApp") -> None:
    card = app.tab.subject or app.tab.targets()[0]
    text = await app.session.read_aside(lambda b: worker_context(b, card.task.id), card.slug)
    title = f"What a worker on {card.task.id} reads"
    await app.push_screen(Reader(title, lambda width: markdown(text, width), source=text))


def copy_id(app: "HermesApp") -> None:
    batch = Batch(app)
    what = batch.name if batch.only else f"the ids of {batch.name}"
    app.copy(" ".join(card.task.id for card in batch.cards), what)


async def copy_text(app: "HermesApp") -> None:
    batch = Batch(app)
    await batch.reread()
    parts = (
        part
        for card in batch.cards
        for part in (card.task.title, *card.why.questions, card.task.body, card.task.result)
    )
    app.copy("\n\n".join(filter(None, parts)), f"the text of {batch.name}")
