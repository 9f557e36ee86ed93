"""Talking to a task: answer and unblock, block, schedule and comment."""

from typing import TYPE_CHECKING

from hermes_tui.model import advice
from hermes_tui.model.task import BLOCK_KINDS
from hermes_tui.store.kanban import blocking, edits
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.tasks.batch import Batch
from hermes_tui.ui.tasks.prompt import prompt

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

_KINDS = {kind.replace("_", " "): kind for kind in BLOCK_KINDS}


async def unblock(app: "HermesApp", cards: list[Card] | None = None) -> None:
    await prompt(
        Batch(app, cards),
        "Unblock",
        "Unblocked",
        [Field("answer", kind="text", placeholder="Your answer; leave it empty to just unblock")],
        lambda board, card, v: blocking.unblock(board, card.task.id, v["answer"], seen=card.seen),
        advise=lambda prospect, v: advice.advise_answer(prospect, v["answer"]),
        preview="answer",
    )


async def block(app: "HermesApp", cards: list[Card] | None = None) -> None:
    await prompt(
        Batch(app, cards),
        "Block",
        "Blocked",
        [
            Field("reason", "Reason", kind="text", placeholder="What is it waiting for?"),
            Field("kind", "Kind", kind="choice", choices=tuple(_KINDS)),
        ],
        lambda board, card, v: blocking.block(
            board, card.task.id, v["reason"], kind=_KINDS.get(v["kind"]), seen=card.seen
        ),
        advise=lambda prospect, v: advice.advise_block(prospect, _KINDS.get(v["kind"])),
    )


async def schedule(app: "HermesApp", cards: list[Card] | None = None) -> None:
    await prompt(
        Batch(app, cards),
        "Schedule",
        "Scheduled",
        [Field("reason", kind="text", placeholder="Until when? No timer runs: unblock resumes it")],
        lambda board, card, v: blocking.schedule(board, card.task.id, v["reason"], seen=card.seen),
        stops_workers=True,
    )


async def comment(app: "HermesApp") -> None:
    await prompt(
        Batch(app),
        "Comment on",
        "Commented on",
        [Field("comment", kind="text", placeholder="Your comment; Markdown works")],
        lambda board, card, v: edits.comment(board, card.task.id, v["comment"], seen=card.seen),
        advise=lambda prospect, v: advice.advise_comment(prospect, v["comment"]),
    )
