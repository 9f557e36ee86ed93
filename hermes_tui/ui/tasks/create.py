"""The forms that create a board, a task or a swarm, and the one that edits a task."""

import asyncio
import re
from typing import TYPE_CHECKING

from hermes_tui.model.errors import Conflict, Missing, Refused
from hermes_tui.model.new_task import NewTask
from hermes_tui.model.swarm import parse_worker
from hermes_tui.model.typed import parse_duration, parse_workspace
from hermes_tui.store.kanban import boards, completion, creation, edits, reads, swarms
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card
from hermes_tui.store.kanban.change import Moved, require_unchanged
from hermes_tui.store.kanban.schema import init_board
from hermes_tui.ui.dialogs.fields import Field
from hermes_tui.ui.dialogs.form import Form, Values
from hermes_tui.ui.tasks.batch import Batch
from hermes_tui.ui.tasks.prompt import prompt

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


async def new(app: "HermesApp") -> None:
    session = app.session
    if isinstance(session.live.problem, Missing):
        return await _new_board(app)
    slug = session.slug

    async def send(values: Values) -> None:
        kind, path = parse_workspace(values["workspace"])
        task = NewTask(
            values["title"],
            values["body"].strip() or None,
            values["assignee"].strip() or None,
            _names(values["parents"]),
            _priority(values["priority"]),
            triage=values["start"] == "triage",
            blocked=values["start"] == "blocked",
            created_by=session.home.author,
            tenant=values["tenant"].strip() or None,
            workspace_kind=kind,
            workspace_path=path,
            skills=_names(values["skills"]) or None,
            max_runtime_seconds=parse_duration(values["limit"]),
        )
        made = await session.write(lambda board: creation.create(board, task), slug)
        app.tell(" ".join([f"Created {made.task.id} in {made.task.status}.", *made.notes]))
        await app.attempt(app.jump(made.task.id, slug))

    fields = [
        Field("title", "Title"),
        Field("body", "Body", kind="text", placeholder="What to do, in Markdown"),
        _profile(app, "assignee", "Assignee"),
        Field("priority", "Priority", placeholder="0; higher starts first"),
        Field("start", "Start in", kind="choice", choices=("ready", "triage", "blocked")),
        Field("parents", "Waits on", placeholder="task ids"),
        Field("tenant", "Tenant"),
        Field("workspace", "Workspace", placeholder="scratch, dir:PATH or worktree:PATH"),
        Field("skills", "Skills"),
        Field("limit", "Time limit", placeholder="none, or such as 30m"),
    ]
    title = f"New task on {session.slug}"
    await app.push_screen(Form(title, fields, send, verb="Create", draft=f"new/{session.slug}"))
    return None


async def _new_board(app: "HermesApp") -> None:
    home, paths = app.session.home, app.session.live.paths
    if home.has_board(paths.slug):
        await asyncio.to_thread(init_board, home, paths.slug)
    else:
        await asyncio.to_thread(boards.create, home, paths.slug)
    await app.reopen_board(paths.slug)
    app.tell(f"Created a board at {paths.db}.")


async def new_swarm(app: "HermesApp") -> None:
    session = app.session

    async def send(values: Values) -> None:
        workers = [parse_worker(row) for row in values["workers"].splitlines() if row.strip()]
        made = await session.write(
            lambda board: swarms.create(
                board,
                values["goal"],
                workers,
                verifier=values["verifier"],
                synthesizer=values["synthesizer"],
                created_by=session.home.author,
                tenant=values["tenant"].strip() or None,
                priority=_priority(values["priority"]),
            )
        )
        app.tell(f"Created the swarm {made.root_id}.")
        await app.attempt(show(made.root_id))

    async def show(root_id: str) -> None:
        await app.show_tab("swarms")
        await app.tab.jump(root_id)

    fields = [
        Field("goal", "Goal", kind="text", placeholder="What the swarm is to find out or make"),
        Field("workers", "Workers", kind="text", placeholder="profile:title[:skill,…], one a line"),
        _profile(app, "verifier", "Verifier"),
        _profile(app, "synthesizer", "Synthesizer"),
        Field("priority", "Priority", placeholder="0; higher starts first"),
        Field("tenant", "Tenant"),
    ]
    title = f"New swarm on {session.slug}"
    await app.push_screen(Form(title, fields, send, verb="Create", draft=f"swarm/{session.slug}"))


async def edit(app: "HermesApp") -> None:
    batch = Batch(app)

    def fields() -> list[Field]:
        task = batch.cards[0].task
        return [
            Field("title", "Title", task.title),
            Field("body", "Body", task.body or "", "text"),
            Field("priority", "Priority", str(task.priority)),
            *[Field("result", "Result", task.result or "", "text")] * (task.status == "done"),
        ]

    def store(board: Board, card: Card, values: Values) -> Moved:
        task, was = card.task, {field.name: field.value for field in fields()}
        changed = {name: value for name, value in values.items() if value != was.get(name, value)}
        if not changed:
            raise Refused("Nothing was changed.")
        with board.writing():
            require_unchanged(board, task.id, card.seen)
            stored = reads.task(board, task.id)
            if (stored.body, stored.result) != (card.task.body, card.task.result):
                raise Conflict(f"The text of {task.id} was changed meanwhile.")
            if changed.keys() & {"title", "body"}:
                edits.edit(board, task.id, title=changed.get("title"), body=changed.get("body"))
            if "priority" in changed:
                edits.reprioritise(board, task.id, _priority(changed["priority"]))
            if "result" in changed:
                completion.edit_result(board, task.id, changed["result"])
        return Moved(stored, stored.status, [])

    await prompt(batch, "Edit", "Edited", fields, store)


def _profile(app: "HermesApp", name: str, label: str) -> Field:
    profiles = app.session.profiles
    return Field(name, label, choices=profiles, placeholder=", ".join(profiles[:6]))


def _names(typed: str) -> list[str]:
    return re.findall(r"[^\s,]+", typed)


def _priority(typed: str) -> int:
    try:
        return int(typed.strip() or 0)
    except ValueError:
        raise Refused(f"The priority must be a whole number, not {typed!r}.") from None
