"""Applies one operation to the chosen tasks, each as a compare-and-swap of its own."""

import asyncio
import zlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from hermes_tui.model import text
from hermes_tui.model.errors import Busy, Conflict, Failure, Refused
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card, cards_named, whole_card
from hermes_tui.store.kanban.change import Moved
from hermes_tui.ui.dialogs.dialog import Reader
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import Line, paragraphs, wrap

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

Operation = Callable[[Board, Card], Moved]
MOST_LISTED = 6


class Batch:
    """The tasks that an action was asked for. Those that are done leave `cards`."""

    def __init__(self, app: "HermesApp", cards: list[Card] | None = None) -> None:
        self.app = app
        self.cards = cards or app.tab.targets()
        self._results: list[tuple[Card, str, bool]] = []

    @property
    def only(self) -> Card | None:
        return self.cards[0] if len(self.cards) == 1 else None

    @property
    def name(self) -> str:
        return self.only.task.id if self.only else text.count(len(self.cards), "task")

    @property
    def stops_workers(self) -> str:
        """A warning if taking these tasks out of running would stop a worker."""
        running = sum(card.task.status == "running" for card in self.cards)
        return f"This stops {text.count(running, 'running worker')}." if running else ""

    def draft(self, action: str) -> str:
        """The key that a form's unsent text is kept under."""
        ids = " ".join(sorted(card.task.id for card in self.cards))
        which = ids if self.only else f"marked-{zlib.crc32(ascii(ids).encode())}"
        return f"{action}/{self.cards[0].slug}/{which}"

    async def reread(self) -> None:
        """Take the tasks as they are now. Call it only where the person then sees them."""
        session, ids = self.app.session, [card.task.id for card in self.cards]

        def read(board: Board) -> list[Card]:
            if len(ids) == 1:
                return [whole_card(board, ids[0], session.scene)]
            found = cards_named(board, ids, session.scene, whole=True)
            if not found:
                raise Refused("These tasks were deleted.")
            return [found[id] for id in ids if id in found]

        self.cards = await session.read_aside(read, self.cards[0].slug)

    def rows(self, width: int) -> Iterator[Line]:
        """What a form shows above its fields: the task with its question, or the list."""
        if self.only:
            yield from wrap(draw.title(self.only.task, "bold"), width)
            yield from draw.why_block(self.only.why, width)
            return
        for card in self.cards:
            yield (*draw.title(card.task), ("  ", ""), *draw.why_row(card.why))

    async def run(self, operation: Operation, deed: str) -> None:
        """For an action without a form. Several tasks end with a list of their results."""
        try:
            await self.send(operation, deed)
        except Failure:
            if len(self._results) < 2:
                raise
            await self._show_results(deed)

    async def send(self, operation: Operation, deed: str) -> None:
        """For a form: raises unless every task took it, so that the text stays for the rest."""
        results = []
        failure: Failure | None = None
        for card in self.cards:
            try:
                if isinstance(failure, Busy):  # the rest would each wait as long
                    raise failure
                moved = await self._write(operation, card)
                results.append((card, self._outcome(moved), True))
            except Failure as error:
                results.append((card, str(error), False))
                failure = error
        self._results = results
        self.cards = [card for card, _, done in results if not done] or self.cards
        changed = [card for card, _, done in results if done]
        await self.app.attempt(self.app.tab.acted(changed))
        if changed:
            self.app.inputs.trust()  # it was the person who moved the cursor's task away
        if failure and len(results) == 1:
            raise failure
        if failure:
            lines = [words for _, words, done in results if not done][:MOST_LISTED]
            raise Conflict("\n".join([f"{self._tally(deed)}. Not done:", *lines]))
        if len(results) == 1:
            self.app.tell(f"{deed} {results[0][0].task.id}{results[0][1]}")
        else:
            self.app.spawn(self._show_results(deed))

    async def _write(self, operation: Operation, card: Card) -> Moved:
        return await self.app.session.write(lambda board: operation(board, card), card.slug)

    def _outcome(self, moved: Moved) -> str:
        status, dispatcher = moved.task.status, self.app.session.dispatcher(self.cards[0].slug)
        changed = status != moved.previous_status
        notes = list(moved.notes)
        if changed and status == "ready" and dispatcher and not dispatcher.alive:
            notes.append(f"No dispatcher is up: {self.app.keymap.shown('dispatch')} starts it now.")
        return " ".join([f", now {status}." if changed else ".", *notes])

    def _tally(self, deed: str) -> str:
        return f"{deed} {sum(done for *_, done in self._results):,} of {len(self._results):,}"

    async def _show_results(self, deed: str) -> None:
        def rows(width: int) -> Iterator[Line]:
            for card, words, done in sorted(self._results, key=lambda result: result[2]):
                yield (("✓ ", "good") if done else ("✗ ", "alert"), *draw.title(card.task))
                said = f"{deed} {card.task.id}{words}" if done else words
                yield from paragraphs(said, width, "dim" if done else "alert", (("  ", ""),))

        await asyncio.sleep(0)  # a form that has sent closes first
        await self.app.push_screen(Reader(self._tally(deed), rows, width=88))
