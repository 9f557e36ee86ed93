"""What the detail pane shows of a task. Only the open page is read."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hermes_tui.model.errors import Failure
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import FINISHED, Attachment, Comment, Event, Run
from hermes_tui.store.kanban import logs, reads, tree
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card, whole_card
from hermes_tui.store.kanban.tree import Tree

PAGES = ("overview", "thread", "runs", "log", "links", "events")
_DIED = ("crashed", "timed_out", "gave_up", "spawn_failed", "failed")


class Detail(NamedTuple):
    card: Card
    page: str
    counts: Mapping[str, int]
    """How many entries a page has, where that is cheap to know."""
    most: int
    more: bool = False
    """The page has more than the `most` entries that were read."""
    comments: Sequence[Comment] = ()
    runs: Sequence[Run] = ()
    events: Sequence[Event] = ()
    attachments: Sequence[Attachment] = ()
    above: Tree = Tree()
    below: Tree = Tree()
    unknown: Mapping[str, Any] | None = None
    log_end: str = ""


def read_detail(board: Board, task_id: str, scene: Scene | None, page: str, most: int) -> Detail:
    card = whole_card(board, task_id, scene)
    thread, runs, links = board.rows(
        "SELECT (SELECT count(*) FROM task_comments WHERE task_id = :id), "
        "(SELECT count(*) FROM task_runs WHERE task_id = :id), "
        "(SELECT count(*) FROM task_links WHERE parent_id = :id OR child_id = :id)",
        {"id": task_id},
    )[0]
    detail = Detail(card, page, {"thread": thread, "runs": runs, "links": links}, most)
    if page == "overview":
        last = reads.runs(board, task_id, 1)
        died = last and last[0].outcome in _DIED and card.task.status not in FINISHED
        return detail._replace(
            comments=reads.comments(board, task_id, 1),
            runs=last,
            attachments=reads.attachments(board, task_id),
            unknown=reads.unknown_columns(board, task_id),
            log_end=log_end(board, task_id) if died else "",
        )
    if page == "thread":
        return detail._replace(comments=reads.comments(board, task_id, most), more=thread > most)
    if page == "runs":
        return detail._replace(runs=reads.runs(board, task_id, most), more=runs > most)
    if page == "events":
        events = reads.events(board, task_id, 5 * most)  # most of a long history folds away
        return detail._replace(events=events, more=len(events) == 5 * most)
    if page == "links":
        above, below = tree.ancestors(board, task_id, most), tree.descendants(board, task_id, most)
        return detail._replace(above=above, below=below, more=above.cut or below.cut)
    return detail


def log_end(board: Board, task_id: str) -> str:
    """The last lines that a task's worker wrote, or why they cannot be had."""
    try:
        text = logs.tail(logs.log_path(board.paths, task_id), 2000) or ""
    except Failure as failure:
        return str(failure)
    return "\n".join(text.rstrip().split("\n")[-5:])
