"""Carries out the remedy that a task's why names."""

import asyncio
from typing import TYPE_CHECKING

from hermes_tui.store.kanban import blocking
from hermes_tui.ui.actions import ACTIONS
from hermes_tui.ui.tasks import moves
from hermes_tui.ui.tasks.batch import Batch

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


async def fix(app: "HermesApp") -> None:
    batch = Batch(app)
    card = batch.cards[0]
    if (remedy := card.why.remedy) is None:
        return
    if remedy.action == "jump":
        await app.jump(remedy.value or card.task.id, card.slug)
    elif remedy.action == "clear_error":
        await batch.run(
            lambda b, c: blocking.clear_error(b, c.task.id, seen=c.seen), "Cleared the error of"
        )
    elif remedy.value and remedy.action in ("assign", "move"):
        await (moves.assign_to if remedy.action == "assign" else moves.move_to)(batch, remedy.value)
    else:
        await app.perform(ACTIONS[remedy.action])


async def dispatch(app: "HermesApp") -> None:
    from hermes_tui.dispatch.tick import dispatch_once

    session = app.session
    # In the inbox, the task just answered has left the list, and may be on another board.
    slug = session.last_written if app.tab_name == "inbox" else session.slug

    async def run() -> None:
        report = await asyncio.to_thread(dispatch_once, session.home, slug or session.slug)
        app.tell(" ".join(report.sentences()))

    await app.briefly(run())
