"""A form about the chosen tasks, which shows them as they are and writes only if they stay so."""

import re
from collections.abc import Callable, Iterator, Sequence

from hermes_tui.model.advice import Advice, Prospect
from hermes_tui.model.errors import Busy
from hermes_tui.store.kanban.advice import read_prospect
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card
from hermes_tui.store.kanban.change import Moved
from hermes_tui.store.kanban.conflicts import change_since
from hermes_tui.store.kanban.context import worker_context
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.dialogs.form import Form, Values
from hermes_tui.ui.draw.lines import Span
from hermes_tui.ui.tasks.batch import Batch


async def prompt(
    batch: Batch,
    verb: str,
    deed: str,
    fields: Sequence[Field] | Callable[[], Sequence[Field]],
    operation: Callable[[Board, Card, Values], Moved],
    *,
    advise: Callable[[Prospect, Values], Advice] | None = None,
    warning: str = "",
    stops_workers: bool = False,
    preview: str = "",
) -> None:
    """`preview` names the field whose text a worker will read as its answer.

    Fields that start with the task's own values are given as a function.
    """
    session = batch.app.session
    prospect: Prospect | None = None

    async def reread() -> None:
        nonlocal prospect
        await batch.reread()
        if advise and (card := batch.only):
            prospect = await session.read(
                lambda board: read_prospect(board, card.task.id, session.scene), card.slug
            )

    def advice(values: Values) -> Iterator[Span]:
        if warning:
            yield warning, "warn"
        if stops_workers and batch.stops_workers:
            yield batch.stops_workers, "warn"
        if advise and prospect:
            said = advise(prospect, values)
            if said.outcome:
                yield said.outcome, "calm"
            yield from ((sentence, "warn") for sentence in said.warnings)

    async def send(values: Values) -> None:
        await batch.send(lambda board, card: operation(board, card, values), deed)

    async def workers_view(values: Values) -> str:
        card = batch.cards[0]
        return await session.read_aside(
            lambda board: worker_context(board, card.task.id, values[preview]), card.slug
        )

    news = None
    if shown := batch.only:
        try:
            await reread()
        except Busy:  # the person can type meanwhile, unless the fields need the task's text
            if callable(fields):
                raise
        if batch.cards[0].seen != shown.seen:
            news = await session.read(
                lambda board: change_since(board, shown.task.id, shown.seen), shown.slug
            )
    form = Form(
        f"{verb} {batch.name}",
        fields() if callable(fields) else fields,
        send,
        verb=re.sub(r" (on|of|to)\b.*", "", verb),
        draft=batch.draft(verb.lower()) if fields else "",
        context=batch.rows,
        advise=advice,
        reread=reread,
        preview=workers_view if preview and batch.only else None,
        about=lambda: "".join(batch.cards[0].why.questions[:1]),
        current=fields if callable(fields) else None,
    )
    if news:
        form.warn(news)
    await batch.app.push_screen(form)
