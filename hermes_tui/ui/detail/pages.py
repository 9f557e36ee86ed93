"""Renders the pages of the detail pane. Each yields rows lazily, the newest entry first."""

import json
from collections.abc import Callable, Iterator
from itertools import islice

from hermes_tui.model import activity, text, times
from hermes_tui.model.task import Comment, Run
from hermes_tui.store.kanban.detail import Detail
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import Line, fit, joined, paragraphs, plain, wrap
from hermes_tui.ui.draw.markdown import markdown

FACTS_WIDTH = 46
FACTS_BESIDE_FROM = 120
_RUN_STYLES = {"completed": "good", "running": "active", "blocked": "ask", "crashed": "alert"}
_BAR: Line = (("▎ ", "faint"),)


def page_rows(detail: Detail, width: int, now: float) -> Iterator[Line]:
    return _PAGES[detail.page](detail, width, now)


def _overview(detail: Detail, width: int, now: float) -> Iterator[Line]:
    if width < FACTS_BESIDE_FROM:
        yield from _story(detail, width, now)
        yield ()
        yield from _facts(detail, width, now)
        return
    room = width - FACTS_WIDTH - 3
    story = _story(detail, min(room, 130), now)
    for fact in _facts(detail, FACTS_WIDTH, now):
        yield (*fit(next(story, ()), room), (" │ ", "faint"), *fact)
    yield from story


def _story(detail: Detail, width: int, now: float) -> Iterator[Line]:
    task, why = detail.card.task, detail.card.why
    yield from draw.why_block(why, width)
    for flaw in task.flaws:
        yield from paragraphs(f"Stored oddly: {flaw}.", width, "warn", (("⚠ ", "warn"),))
    if detail.log_end:
        from hermes_tui.ui.draw.ansi import AnsiLines

        yield from _section("End of its log")
        for row in map(AnsiLines().decode, detail.log_end.split("\n")):
            yield from wrap(row, width, _BAR, _BAR)
    if task.result and task.result.strip() not in why.sentence:
        yield from _section("Result")
        yield from markdown(task.result, width)
    if task.body:
        yield ()
        yield from markdown(task.body, width)
    for comment in detail.comments:
        if not any(question.strip() in comment.body for question in why.questions):
            yield from _section("Last comment")
            yield from islice(_comment(comment, width, now), 8)


def _facts(detail: Detail, width: int, now: float) -> Iterator[Line]:
    task = detail.card.task

    def when(moment: int | None) -> str:
        return f"{times.relative(moment, now)}, {times.local(moment)}" if moment else ""

    limit = task.max_runtime_seconds
    facts = [
        ("title", task.title if len(task.title) > 40 else ""),
        ("assignee", task.assignee or "nobody"),
        ("priority", task.priority),
        ("holds up", detail.card.why.holds_up and text.count(detail.card.why.holds_up, "task")),
        ("tenant", task.tenant),
        ("created", when(task.created_at)),
        ("by", task.created_by),
        ("started", when(task.started_at)),
        ("completed", when(task.completed_at)),
        ("worker", task.worker_pid and f"pid {task.worker_pid}"),
        ("claim", task.claim_lock),
        ("workspace", task.workspace_path or task.workspace_kind),
        ("branch", task.branch_name),
        ("skills", ", ".join(task.skill_names)),
        ("model", task.model_override),
        ("time limit", limit and times.span(limit, 2)),
        ("failures", task.consecutive_failures),
        ("last error", detail.card.why.cause != "gave_up" and task.last_failure_error),
        *(("attached", f"{a.filename} ({text.count(a.size, 'byte')})") for a in detail.attachments),
        *(detail.unknown or {}).items(),
    ]
    yield (("status     ", "dim"), *draw.status(task))
    for name, value in facts:
        if value:
            yield from wrap(plain(value, "soft"), width, ((f"{name:<10} ", "dim"),))


def _section(name: str) -> Iterator[Line]:
    yield ()
    yield ((name, "bold dim"),)


def _comment(comment: Comment, width: int, now: float) -> Iterator[Line]:
    when = f"  {times.relative(comment.created_at, now)}, {times.local(comment.created_at)}"
    flaws = f"  ⚠ {'; '.join(comment.flaws)}" if comment.flaws else ""
    yield (*plain(comment.author, "bold accent"), (when, "dim"), (flaws, "warn"))
    yield from ((*_BAR, *row) for row in markdown(comment.body, width - 2))


def _thread(detail: Detail, width: int, now: float) -> Iterator[Line]:
    if not detail.comments:
        yield (("No comments yet.", "dim"),)
    for comment in reversed(detail.comments):
        yield from _comment(comment, width, now)


def _run(run: Run, width: int, now: float) -> Iterator[Line]:
    outcome = run.outcome or run.status
    lasted = times.span((run.ended_at or now) - run.started_at, 2)
    heading = (
        ((f"#{run.id} ", "dim"), (outcome, f"bold {_RUN_STYLES.get(outcome, 'warn')}")),
        plain(run.profile, "soft"),
        ((f"started {times.relative(run.started_at, now)}", "dim"),),
        ((f"ran {lasted}" if run.ended_at else f"for {lasted}", "dim"),),
        ((f"pid {run.worker_pid}" if run.worker_pid else "", "dim"),),
    )
    yield joined(heading, draw.DOT)
    metadata = json.dumps(run.data, ensure_ascii=False) if run.data else run.metadata
    for words, style in ((run.summary, ""), (run.error, "alert"), (metadata, "dim")):
        if words:
            yield from ((*_BAR, *row) for row in paragraphs(words, width - 2, style))


def _runs(detail: Detail, width: int, now: float) -> Iterator[Line]:
    if not detail.runs:
        yield (("It has not run yet.", "dim"),)
    for run in reversed(detail.runs):
        yield from _run(run, width, now)


def _links(detail: Detail, width: int, now: float) -> Iterator[Line]:
    if not detail.counts["links"]:
        yield (("It waits on nothing, and nothing waits on it.", "dim"),)
    for name, tree in (("Waits on", detail.above), ("Holds up", detail.below)):
        if tree.branches:
            yield ((name, "bold dim"),)
            yield from map(draw.branch_row, tree.branches)
            if tree.cut:
                yield (("…", "dim"),)


def _events(detail: Detail, width: int, now: float) -> Iterator[Line]:
    if not detail.events:
        yield (("No events are stored.", "dim"),)
    for entry in activity.fold(reversed(detail.events)):
        when = entry.event.created_at
        stamp = times.local(when, "%m-%d %H:%M:%S  ") if width >= 70 else ""
        first = ((f"{stamp}{times.span(now - when):>4}  ", "dim"),)
        yield from wrap(draw.event_words(entry), width, first)


_PAGES: dict[str, Callable[[Detail, int, float], Iterator[Line]]] = {
    "overview": _overview,
    "thread": _thread,
    "runs": _runs,
    "links": _links,
    "events": _events,
}
