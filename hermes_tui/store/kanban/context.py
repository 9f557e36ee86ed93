"""The text that a worker reads about its task, with the sections and limits of Hermes's."""

import json
from collections.abc import Iterator, Mapping

from hermes_tui.model import text, times
from hermes_tui.model.task import Comment, Run, Task
from hermes_tui.model.transitions import ANSWER_PREFIX
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board

BODY_LIMIT = 8192
FIELD_LIMIT = 4096
COMMENT_LIMIT = 2048
ATTEMPTS_SHOWN = 10
COMMENTS_SHOWN = 30
RECENT_WORK_SHOWN = 5
_SECONDS_TO_WRAP_UP = 30


def worker_context(board: Board, task_id: str, answer: str | None = None) -> str:
    """With an `answer`, as it would read once that had unblocked the task. Nothing is stored."""
    with board.reading():
        task = reads.task(board, task_id)
        sections = {
            "Body": [_cut(task.body, BODY_LIMIT)],
            "Attachments": ["\n".join(_attachments(board, task))],
            "Prior attempts on this task": _attempts(board, task),
            "Parent task results": _handoffs(board, task),
            f"Recent work by @{task.assignee}": ["\n".join(_recent_work(board, task))],
            "Comment thread": _thread(board, task, answer),
        }
        parts = [f"# Kanban task {task.id}: {task.title}", "\n".join(_facts(board, task))]
        for heading, paragraphs in sections.items():
            if content := "\n\n".join(paragraphs):
                parts.append(f"## {heading}\n{content}")
    return "\n\n".join(parts) + "\n"


def terminal_timeout(task: Task, env: Mapping[str, str]) -> int | None:
    """How long one command of the worker may take: raised to nearly the task's own limit."""
    given = env.get("TERMINAL_TIMEOUT", "").strip()
    seconds = int(given) if given.isdecimal() else 0
    if task.max_runtime_seconds is not None and task.max_runtime_seconds > 0:
        seconds = max(seconds, task.max_runtime_seconds - _SECONDS_TO_WRAP_UP, 1)
    return seconds or None


def _facts(board: Board, task: Task) -> Iterator[str]:
    yield f"Assignee: {task.assignee or '(unassigned)'}"
    yield f"Status:   {task.status}"
    if task.tenant:
        yield f"Tenant:   {task.tenant}"
    yield f"Workspace: {task.workspace_kind} @ {task.workspace_path or '(unresolved)'}"
    if task.max_runtime_seconds is not None:
        yield f"Max runtime: {task.max_runtime_seconds}s"
        if seconds := terminal_timeout(task, board.home.env):
            yield f"Terminal timeout: {seconds}s"
    if task.branch_name:
        yield f"Branch:   {task.branch_name}"


def _attachments(board: Board, task: Task) -> Iterator[str]:
    for number, file in enumerate(reads.attachments(board, task.id)):
        if not number:
            yield "Open each file at the path after its arrow:"
        size = f"{-(-file.size // 1024)} KB" if file.size else None
        about = ", ".join(filter(None, (f"`{file.filename}`", file.content_type, size)))
        yield f"- {about} → `{file.stored_path}`"


def _attempts(board: Board, task: Task) -> Iterator[str]:
    closed = "WHERE t.task_id = ? AND t.ended_at IS NOT NULL"
    newest = f"{closed} ORDER BY t.started_at DESC, t.id DESC LIMIT {ATTEMPTS_SHOWN}"
    shown = board.select(Run, newest, (task.id,))[::-1]
    earlier = board.value(f"SELECT count(*) FROM task_runs t {closed}", (task.id,)) - len(shown)
    if earlier:
        yield f"_(Not shown: {text.count(earlier, 'earlier attempt')}.)_"
    for number, run in enumerate(shown, earlier + 1):
        who = f"{run.profile or '(unknown)'}, {_when(board, run.started_at)}"
        yield _lines(
            f"### Attempt {number} — {run.outcome or run.status} ({who})",
            _cut(run.summary),
            _cut(run.error) and f"_error_: {_cut(run.error)}",
            _metadata(run),
        )


def _handoffs(board: Board, task: Task) -> Iterator[str]:
    done = [parent for parent in reads.parents(board, task.id) if parent.status == "done"]
    if done:
        yield "_Each was true when its task ended. Check an old one again before you rely on it._"
    for parent in done:
        runs = [run for run in reads.runs(board, parent.id) if run.outcome == "completed"]
        run = runs[-1] if runs else Run()
        ended = run.ended_at or parent.completed_at
        yield _lines(
            f"### {parent.id}" + (f" (completed {_age(board, ended)})" if ended else ""),
            _cut(run.summary) or _cut(reads.task(board, parent.id).result) or "(left no result)",
            _metadata(run),
        )


def _recent_work(board: Board, task: Task) -> Iterator[str]:
    if not task.assignee:
        return
    runs = board.select(
        Run,
        "WHERE t.profile = ? AND t.outcome = 'completed' AND t.task_id != ? "
        "ORDER BY t.ended_at DESC LIMIT ?",
        (task.assignee, task.id, RECENT_WORK_SHOWN),
    )
    others = reads.tasks(board, (run.task_id for run in runs))
    for run in runs:
        if other := others.get(run.task_id):
            first = (run.summary or "").strip().partition("\n")[0][:200] or "(left no summary)"
            yield f"- {other.id} — {other.title} ({_when(board, run.ended_at or 0)}): {first}"


def _thread(board: Board, task: Task, answer: str | None) -> Iterator[str]:
    comments = reads.comments(board, task.id, COMMENTS_SHOWN)
    total = board.value("SELECT count(*) FROM task_comments WHERE task_id = ?", (task.id,))
    if answer and answer.strip():
        body = ANSWER_PREFIX + answer.strip()
        comments.append(Comment(0, task.id, board.home.author, body, board.now()))
        total += 1
    if total > COMMENTS_SHOWN:
        yield f"_(Not shown: {text.count(total - COMMENTS_SHOWN, 'earlier comment')}.)_"
    for comment in comments[-COMMENTS_SHOWN:]:
        # The name is quoted, so that an author called "system" cannot pass for an instruction.
        author = text.line(comment.author.replace("`", ""))
        heading = f"A comment by `{author}` ({_when(board, comment.created_at)}):"
        yield _lines(heading, _cut(comment.body, COMMENT_LIMIT))


def _metadata(run: Run) -> str:
    data = run.data
    return (
        f"_metadata_: `{_cut(json.dumps(data, ensure_ascii=False, sort_keys=True))}`"
        if data
        else ""
    )


def _cut(value: str | None, limit: int = FIELD_LIMIT) -> str:
    whole = (value or "").strip()
    extra = len(whole) - limit
    return f"{whole[:limit]}… [cut: {text.count(extra, 'more character')}]" if extra > 0 else whole


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _when(board: Board, when: int) -> str:
    return f"{times.local(when)}, {_age(board, when)}"


def _age(board: Board, when: int) -> str:
    now = board.now()
    return "just now" if now - when < 60 else times.relative(when, now)
