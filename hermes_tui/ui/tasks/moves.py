"""Moving tasks: between columns, between profiles, up and down the queue, and off the board."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hermes_tui.model import transitions
from hermes_tui.model.errors import Refused
from hermes_tui.model.task import STATUSES
from hermes_tui.store.kanban import blocking, claims, edits, moves
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui.dialogs.picker import Option, Picker, matching
from hermes_tui.ui.draw.lines import plain
from hermes_tui.ui.draw.theme import status_glyph, status_style
from hermes_tui.ui.tasks import answer, finish
from hermes_tui.ui.tasks.batch import Batch, Operation
from hermes_tui.ui.tasks.prompt import prompt

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

# Moves that carry a text open the prompt of their action.
_PROMPTS = {
    "unblock": answer.unblock,
    "block": answer.block,
    "schedule": answer.schedule,
    "complete": finish.complete,
    "approve": finish.approve,
    "request_review": finish.request_review,
}


async def _run(batch: Batch, verb: str, deed: str, operation: Operation, warning: str = "") -> None:
    """Ask first only if something cannot be undone."""
    if warning or batch.stops_workers:
        await prompt(
            batch,
            verb,
            deed,
            [],
            lambda b, card, _: operation(b, card),
            warning=warning,
            stops_workers=True,
        )
    else:
        await batch.run(operation, deed)


async def reclaim(app: "HermesApp") -> None:
    await _run(
        Batch(app), "Reclaim", "Reclaimed", lambda b, c: claims.reclaim(b, c.task.id, seen=c.seen)
    )


async def archive(app: "HermesApp") -> None:
    await _run(
        Batch(app), "Archive", "Archived", lambda b, c: moves.archive(b, c.task.id, seen=c.seen)
    )


async def delete(app: "HermesApp") -> None:
    batch = Batch(app)
    if batch.only and batch.only.task.status != "archived":
        raise Refused(f"Only an archived task can be deleted; archive {batch.name} first.")
    await _run(
        batch,
        "Delete",
        "Deleted",
        lambda b, c: moves.delete(b, c.task.id, seen=c.seen),
        "Comments, runs, events and attachments go too. This cannot be undone.",
    )


async def promote(app: "HermesApp") -> None:
    await Batch(app).run(lambda b, c: blocking.promote(b, c.task.id, seen=c.seen), "Promoted")


async def raise_priority(app: "HermesApp") -> None:
    await _reprioritise(app, 1, "Raised")


async def lower_priority(app: "HermesApp") -> None:
    await _reprioritise(app, -1, "Lowered")


async def _reprioritise(app: "HermesApp", step: int, way: str) -> None:
    await Batch(app).run(
        lambda b, c: edits.reprioritise(b, c.task.id, c.task.priority + step, seen=c.seen),
        f"{way} the priority of",
    )


async def assign(app: "HermesApp") -> None:
    batch = Batch(app)
    current = batch.only.task.assignee if batch.only else None
    known = [
        Option(name, plain(name), plain("now" * (name == current), "dim"))
        for name in app.session.profiles
    ]

    async def options(typed: str) -> Sequence[Option]:
        found = matching([*known, Option("", plain("nobody", "soft"))], typed)
        name = typed.strip().lower()
        if name and name not in app.session.profiles and name != "nobody":
            found.append(Option(name, plain(name), plain("not a profile here", "warn")))
        return found

    async def pick(profile: str) -> None:
        await assign_to(batch, profile)

    await app.push_screen(
        Picker(
            f"Assign {batch.name}",
            options,
            pick,
            prompt="a profile",
            verb="Assign",
            rows=8,
            width=60,
        )
    )


async def assign_to(batch: Batch, profile: str) -> None:
    await batch.run(
        lambda b, c: edits.assign(b, c.task.id, profile or None, seen=c.seen),
        f"Gave {profile or 'nobody'}",
    )


async def move(app: "HermesApp") -> None:
    batch = Batch(app)

    def option(status: str) -> Option:
        reason = re.sub(f"^{re.escape(batch.name)} ", "It ", _refusal(batch, status))
        glyph = ("  ", "") if reason else (f"{status_glyph(status)} ", status_style(status))
        name = (f"{status.title():<11}", "dim" if reason else "bold")
        return Option(status, (glyph, name, (reason, "dim")))

    async def pick(status: str) -> None:
        await move_to(batch, status)

    here = batch.cards[0].task.status
    at = STATUSES.index(here) if here in STATUSES else 0
    onward = (status for status in STATUSES[at:] + STATUSES[:at] if not _refusal(batch, status))
    options = [option(status) for status in STATUSES]
    await app.push_screen(
        Picker(
            f"Move {batch.name}", options, pick, verb="Move", start=next(onward, None), width=110
        )
    )


def _refusal(batch: Batch, status: str) -> str:
    card = batch.only
    if card is None or card.situation is None:
        return ""
    return transitions.move_refusal(card.task, status, card.situation) or ""


async def move_to(batch: Batch, status: str) -> None:
    if reason := _refusal(batch, status):
        raise Refused(reason)
    actions = {transitions.move_action(card.task, status) for card in batch.cards}
    if len(actions) == 1 and (ask := _PROMPTS.get(actions.pop())):
        await ask(batch.app, batch.cards)
    else:
        await _run(
            batch, "Move", "Moved", lambda b, c: moves.move(b, c.task.id, status, seen=c.seen)
        )


async def drop(app: "HermesApp", cards: list[Card], lane: str, by_assignee: bool) -> None:
    """Cards were dragged onto a lane."""
    app.session.home.require_writable()
    await (assign_to if by_assignee else move_to)(Batch(app, cards), lane)
