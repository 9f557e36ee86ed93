"""Ending a task: complete it, or take it through review."""

from typing import TYPE_CHECKING

from hermes_tui.store.kanban import completion, review
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.tasks.batch import Batch
from hermes_tui.ui.tasks.prompt import prompt

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


async def complete(app: "HermesApp", cards: list[Card] | None = None) -> None:
    await prompt(
        Batch(app, cards),
        "Complete",
        "Completed",
        [Field("result", kind="text", placeholder="The result, which waiting tasks will read")],
        # The form has said that a worker will be stopped, which is what `force` asks for.
        lambda board, card, v: completion.complete(
            board, card.task.id, v["result"].strip() or None, force=True, seen=card.seen
        ),
        stops_workers=True,
    )


async def request_review(app: "HermesApp", cards: list[Card] | None = None) -> None:
    await prompt(
        Batch(app, cards),
        "Request review of",
        "Requested review of",
        [
            Field("summary", "Summary", kind="text", placeholder="What was done"),
            Field("reviewer", "Reviewer", choices=app.session.profiles, placeholder="a profile"),
        ],
        lambda board, card, v: review.request_review(
            board,
            card.task.id,
            v["summary"] or None,
            reviewer=v["reviewer"] or None,
            seen=card.seen,
        ),
    )


async def approve(app: "HermesApp", cards: list[Card] | None = None) -> None:
    await prompt(
        Batch(app, cards),
        "Approve",
        "Approved",
        [Field("summary", kind="text", placeholder="A remark, if you have one")],
        lambda board, card, v: review.approve(
            board, card.task.id, v["summary"].strip() or None, seen=card.seen
        ),
    )


async def request_changes(app: "HermesApp") -> None:
    await prompt(
        Batch(app),
        "Send back",
        "Sent back",
        [Field("reason", kind="text", placeholder="What has to change?")],
        lambda board, card, v: review.request_changes(
            board, card.task.id, v["reason"], seen=card.seen
        ),
    )
