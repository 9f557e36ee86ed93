"""The box in which a person reads a plan, edits it and applies it."""

import asyncio
import json
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

from textual import events
from textual.widget import Widget

from hermes_tui.model import plan as plans
from hermes_tui.model import text
from hermes_tui.model.errors import Conflict, Failure, Refused
from hermes_tui.model.plan import Plan, Subtask
from hermes_tui.model.task import Seen
from hermes_tui.model.transitions import in_block_loop
from hermes_tui.store.drafts import Draft
from hermes_tui.store.kanban.plans import Subject, apply_plan, read_subject
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.dialogs.dialog import Dialog, step_of
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.dialogs.form import TIME_TO_NOTICE, Form, Values
from hermes_tui.ui.draw.lines import Line, Span, paragraphs, wrap
from hermes_tui.ui.draw.passage import Passage
from hermes_tui.ui.draw.theme import TONE_GLYPHS
from hermes_tui.ui.planning import render
from hermes_tui.ui.planning.render import ROOT
from hermes_tui.ui.planning.view import PlanView
from hermes_tui.ui.tasks.batch import Batch

_FRAME_ROWS = 5
"""The border, the keys, and the gaps around the plan."""


def kept_plan(draft: Draft) -> tuple[Plan, Seen] | None:
    """The plan that a `Review` left in the drafts, and the task as it was then."""
    try:
        plan = Plan(*json.loads(draft["plan"]))
        subtasks = tuple(Subtask(*each) for each in plan.subtasks)
        return plans.checked(plan._replace(subtasks=subtasks)), Seen(*json.loads(draft["seen"]))
    except (KeyError, ValueError, TypeError, AttributeError, Refused):
        return None


class Review(Dialog):
    """The plan stays in the drafts, under `draft`, until it is applied or discarded."""

    def __init__(
        self,
        title: str,
        batch: Batch,
        draft: str,
        subject: Subject,
        plan: Plan,
        ask_again: Callable[["Review"], Awaitable[None]],
    ) -> None:
        super().__init__(title, 150 if plan.subtasks else 100)
        self._batch, self._draft, self._ask_again = batch, draft, ask_again
        self._subject, self._plan = subject, plan
        self._earlier: list[tuple[Plan, int]] = []
        self._profiles = batch.app.session.profiles
        self._heading = Passage(self._heading_rows, 0.15, id="context")
        self._view = PlanView(plan, subject.task, self._profiles)
        self._notes = Passage(self._note_rows, 0.3)
        self._status: Span | None = None
        self._applying: asyncio.Task[None] | None = None
        self._conflict_at = 0.0

    def parts(self) -> Iterable[Widget]:
        return self._heading, self._view, self._notes

    def hints(self) -> Sequence[Hint]:
        return [
            Hint("A", "Apply"),
            Hint("e", "Edit"),
            Hint("n", "Add"),
            *[Hint("x", "Drop")] * bool(self._plan.subtasks),
            *[Hint("u", "Undo")] * bool(self._earlier),
            Hint("r", "Ask again"),
            Hint("D", "Discard"),
            Hint("y", "Copy"),
            Hint("J K", "Scroll"),
            Hint("esc", "Keep"),
        ]

    def on_mount(self) -> None:
        self._keep()
        self._renew()

    def on_resize(self) -> None:
        self._renew()

    def say(self, sentence: str, tone: str) -> None:
        self._status = (sentence, tone) if sentence else None
        if self.is_mounted:
            self._renew()

    def replace(self, subject: Subject, plan: Plan) -> None:
        self._subject = subject
        self._change(plan, None)
        self.say("This is a new plan; u brings back the last one.", "calm")

    async def take_key(self, event: events.Key) -> bool:
        key, chosen = event.key, self._view.chosen
        if key == "escape":
            if self._applying:
                self.app.session.give_up()
            self.close()
            if not self._applying:  # or else its outcome is told
                self.app.tell("The plan is kept; the same key opens it again.")
        elif self._applying:
            pass
        elif rows := {"J": 3, "K": -3, "pagedown": 8, "pageup": -8}.get(key):
            self._view.scroll_text(rows)
        elif step := step_of(key, 8, letters=True):
            self._view.move(step)
        elif key == "A" and time.monotonic() - self._conflict_at > TIME_TO_NOTICE:
            self.say("Applying…", "calm")
            applying = await self.app.briefly(self._apply())
            self._applying = None if applying.done() else applying
        elif key in ("enter", "e", "n"):
            await self.app.push_screen(
                self._form(len(self._plan.subtasks) if key == "n" else chosen)
            )
        elif key in ("x", "delete") and chosen != ROOT:
            self._change(plans.without_subtask(self._plan, chosen), chosen)
        elif key == "u" and self._earlier:
            self._show(*self._earlier.pop())
        elif key == "r":
            await self.app.briefly(self._ask_again(self))
        elif key == "y":
            await self.app.briefly(self._copy())
        elif key == "D":
            await self.app.push_screen(self._discard_form())
        return True

    # Editing

    def _form(self, at: int) -> Form:
        plan, task = self._plan, self._subject.task
        is_new = at == len(plan.subtasks)
        fresh = Subtask("", assignee=render.part(plan, task, self._view.chosen).assignee)
        old = fresh if is_new else render.part(plan, task, at)

        async def send(values: Values) -> None:
            typed = values["title"], values["body"], values["assignee"]
            if at == ROOT:
                shown = {"title": old.title, "body": old.body, "assignee": old.assignee or ""}
                title, body, assignee = (
                    getattr(plan, name) if values[name] == shown[name] else values[name]
                    for name in shown
                )
                edited = plans.checked(plan._replace(title=title, body=body, assignee=assignee))
            else:
                parents = plans.parse_numbers(values["parents"])
                edited = plans.with_subtask(plan, at, Subtask(*typed, parents))
            self._change(edited, at)

        def others(_width: int) -> Iterator[Line]:
            for place, each in enumerate(plan.subtasks):
                style = "bold" if place == at else "soft"
                yield ((f"{place + 1} ", "bold accent"), (text.line(each.title), style))

        def advise(values: Values) -> Iterator[Span]:
            name = values["assignee"].strip().lower()
            if name and not any(profile.startswith(name) for profile in self._profiles):
                yield f"There is no profile {name}, so nothing would start this.", "warn"

        fields = [
            Field("title", "Title", old.title),
            Field("body", "Body", old.body, "text"),
            Field("assignee", "Assignee", old.assignee or "", choices=self._profiles),
        ]
        if at != ROOT:
            hint = "numbers, such as 1, 3"
            fields.append(
                Field("parents", "Waits on", plans.numbers(old.parents), placeholder=hint)
            )
        # By its content, since a subtask's number changes when another is dropped.
        which = "new" if is_new else zlib.crc32(json.dumps(old).encode())
        return Form(
            task.id if at == ROOT else f"Subtask {at + 1}",
            fields,
            send,
            verb="Add to the plan" if is_new else "Change the plan",
            draft=f"{self._draft}/{which}",
            context=others if plan.subtasks and at != ROOT else None,
            advise=advise,
        )

    def _discard_form(self) -> Form:
        async def discard(_values: Values) -> None:
            self.app.drafts.put(self._draft, {})
            form.close()
            self.close()

        warning = [("The plan and your edits to it go; the task stays in triage.", "warn")]
        form = Form("Discard the plan", [], discard, verb="Discard", advise=lambda _: warning)
        return form

    def _change(self, plan: Plan, chosen: int | None) -> None:
        if plan != self._plan:
            self._earlier.append((self._plan, self._view.chosen))
        self._show(plan, chosen)

    def _show(self, plan: Plan, chosen: int | None) -> None:
        self._plan = plan
        self._keep()
        self._view.show(plan, self._subject.task, chosen)
        self.say("", "calm")

    def _keep(self) -> None:
        draft = {"plan": json.dumps(self._plan), "seen": json.dumps(self._subject.seen)}
        self.app.drafts.put(self._draft, draft)

    async def _copy(self) -> None:
        self.app.copy(render.as_markdown(self._plan, self._subject.task), "the plan")

    # Applying

    async def _apply(self) -> None:
        subject, plan = self._subject, self._plan
        try:
            await self._batch.send(lambda b, _: apply_plan(b, subject, plan).moved, "Planned")
        except Failure as failure:
            if self._finished:
                raise type(failure)(f"{failure} Your plan is kept.") from None
            if isinstance(failure, Conflict):
                self.say(f"{failure} Nothing was written. {await self._reread()}", "alert")
                self._conflict_at = time.monotonic()
            else:
                self.say(f"{failure} Your plan is kept.", "alert")
        else:
            self.app.drafts.put(self._draft, {})
            self.close()
        finally:
            self._applying = None

    async def _reread(self) -> str:
        """Show the task as it now is, and say what can still be done."""
        task_id, slug = self._subject.task.id, self._batch.cards[0].slug
        try:
            self._subject = await self.app.session.read_aside(
                lambda board: read_subject(board, task_id), slug
            )
        except Failure:
            return "Your plan is kept, and y copies it."
        self._show(self._plan, ROOT)
        said = "".join(
            f"\nLast comment, by {last.author}: {text.line(last.body, 300)}"
            for last in self._subject.comments[-1:]
        )
        return f"Your plan is kept, and A now applies it all the same.{said}"

    # Drawing

    def _renew(self) -> None:
        width = max(1, min(self._width, self.app.size.width) - 4)
        height = self.app.size.height
        around = sum(
            min(len(list(rows(width - 1))), max(1, int(height * share)))
            for rows, share in ((self._heading_rows, 0.15), (self._note_rows, 0.3))
        )
        most = max(1, height - _FRAME_ROWS - around)
        self._view.styles.height = self._view.rows_wanted(width, most)
        self._heading.renew()
        self._notes.renew()
        self.hint_bar.repaint()

    def _heading_rows(self, width: int) -> Iterator[Line]:
        plan = self._plan
        reason = text.line(plan.rationale) or "Nothing is written until you apply it."
        return wrap(((render.summary(plan), "bold violet"), (f"  {reason}", "soft")), width)

    def _note_rows(self, width: int) -> Iterator[Line]:
        notes = [self._status] if self._status else []
        if in_block_loop(self._subject.task):
            notes.append(("This task waits for your answer, and a plan does not give it.", "warn"))
        if notes:
            yield ()
        for sentence, tone in notes:
            mark = ((TONE_GLYPHS[tone] or "→ ", tone),)
            yield from paragraphs(sentence, width, "soft" if tone == "calm" else tone, mark)
