"""Specify and decompose: ask the model, then let the person review its plan."""

import asyncio
from typing import TYPE_CHECKING

from hermes_tui.model import text
from hermes_tui.planning import planner
from hermes_tui.planning.chat import Progress
from hermes_tui.planning.endpoint import ThroughHermes, find_model
from hermes_tui.planning.jobs import DECOMPOSE, SPECIFY, Job
from hermes_tui.store.kanban.change import require_unchanged
from hermes_tui.store.kanban.plans import Subject, read_subject
from hermes_tui.ui.dialogs.form import Form, Values
from hermes_tui.ui.planning.review import Review, kept_plan
from hermes_tui.ui.planning.waiting import Waiting
from hermes_tui.ui.tasks.batch import Batch

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


async def specify(app: "HermesApp") -> None:
    await _Planning(app, SPECIFY).begin()


async def decompose(app: "HermesApp") -> None:
    await _Planning(app, DECOMPOSE).begin()


class _Planning:
    def __init__(self, app: "HermesApp", job: Job) -> None:
        self._app, self._job, self._batch = app, job, Batch(app)
        self._card = self._batch.cards[0]
        self._title = f"{job.verb.capitalize()} {self._card.task.id}"
        self._draft = self._batch.draft(f"plan-{job.verb}")

    async def begin(self) -> None:
        if kept := kept_plan(self._app.drafts.get(self._draft)):
            plan, seen = kept
            # With what was seen then, so that a change since is told before anything is written.
            subject = (await self._read())._replace(seen=seen)
            review = Review(self._title, self._batch, self._draft, subject, plan, self._ask)
            review.say("This is the plan that you kept; r asks the model for a new one.", "calm")
            await self._app.push_screen(review)
        else:
            await self._ask()

    async def _read(self) -> Subject:
        card = self._card
        return await self._app.session.read_aside(
            lambda b: read_subject(b, card.task.id), card.slug
        )

    async def _ask(self, review: Review | None = None) -> None:
        """`review` is open and takes the new plan, if there is one."""
        app, home = self._app, self._app.session.home
        model = await asyncio.to_thread(find_model, home, self._job)
        if isinstance(model, ThroughHermes):
            return await self._offer_hermes(model, review)

        async def work(progress: Progress) -> None:
            subject = await self._read()
            plan = await planner.propose(home, self._job, model, subject, progress)
            waiting.close()
            if review:
                review.replace(subject, plan)
            else:
                new = Review(self._title, self._batch, self._draft, subject, plan, self._ask)
                await app.push_screen(new)

        waiting = Waiting(
            self._title,
            self._batch.rows,
            work,
            doing=f"Asking {model.name}",
            limit=model.timeout,
            cancelled="Cancelled; nothing was written.",
        )
        await app.push_screen(waiting)
        return None

    async def _offer_hermes(self, hermes: ThroughHermes, review: Review | None) -> None:
        app, batch, job = self._app, self._batch, self._job
        session, task_id, slug = app.session, self._card.task.id, self._card.slug

        async def work(_progress: Progress) -> None:
            home = session.home
            outcome = await planner.hand_over(home, slug, job, hermes, task_id, home.author)
            waiting.close()
            if review:
                review.close()
            made = len(outcome.child_ids)
            split = f"decomposed {task_id} into {text.count(made, 'subtask')}"
            app.tell(f"Hermes {split if made else f'specified {task_id}'}.")
            await app.tab.acted(batch.cards)

        async def start(_values: Values) -> None:
            seen = batch.cards[0].seen
            await session.read(lambda board: require_unchanged(board, task_id, seen), slug)
            offer.close()
            await app.push_screen(waiting)

        warning = (
            f"Only Hermes can reach {hermes.name}. Hermes applies its plan at once, without a "
            "preview, and may replace the task's title and body."
        )
        advice = f"To see a plan first, give {job.slot} a base_url in Hermes's config."
        await batch.reread()
        waiting = Waiting(
            self._title,
            batch.rows,
            work,
            doing=f"Hermes is asking {hermes.name}",
            limit=planner.HERMES_TRIES * hermes.timeout,
            cancelled="Stopped Hermes. If the task is still in triage, nothing was written.",
        )
        offer = Form(
            self._title,
            [],
            start,
            verb="Hand it to Hermes",
            context=batch.rows,
            advise=lambda _: [(warning, "warn"), (advice, "calm")],
            reread=batch.reread,
        )
        await app.push_screen(offer)
