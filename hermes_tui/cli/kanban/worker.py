"""What changes when the caller is a worker, that is, when `HERMES_KANBAN_TASK` is set.

A worker ends its own run and steers the tasks that it created. It may read, comment on and link
any task. These rules catch mistakes; a worker that can write the board's file can get round them.
"""

from collections.abc import Sequence

from hermes_tui.cli.output import warn
from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board


def own_task(home: Home) -> str | None:
    return home.env.get("HERMES_KANBAN_TASK", "").strip() or None


def subject(home: Home, task_id: str | None) -> str:
    """The id that was typed, or else the worker's own."""
    chosen = own_task(home) if task_id is None else task_id
    if not chosen:
        raise Failure("Name a task by its id; `hermes-tui kanban list` shows them.")
    return chosen


def subject_and_text(board: Board, first: str | None, rest: Sequence[str]) -> tuple[str, str]:
    """`ID WORDS…`, where a worker may begin with the words."""
    own = own_task(board.home)
    if own and first is not None and not names_a_task(board, first):
        return own, " ".join([first, *rest]).strip()
    return subject(board.home, first), " ".join(rest).strip()


def names_a_task(board: Board, word: str) -> bool:
    """A mistyped or empty id counts, so that it is refused and not taken for the worker's text."""
    like_an_id = not word or (word.startswith("t_") and len(word.split()) == 1)
    return like_an_id or reads.find(board, word, brief=True) is not None


def require_ids(board: Board, words: Sequence[str], flag: str) -> None:
    """Text after an id must stop the verb, which would otherwise go ahead without that text."""
    for word in words[1:]:
        if not names_a_task(board, word):
            raise Refused(f"{text.line(word, 40)!r} is not a task's id; give text with {flag}.")


def run_for(home: Home, task_id: str) -> int | None:
    """The run that a write to this task must still find current. Refuses another's task."""
    own = own_task(home)
    if own is None:
        return None
    if task_id != own:
        raise Refused(
            f"This worker serves {own}, so it cannot do that to {task_id}; comment on it."
        )
    run = home.env.get("HERMES_KANBAN_RUN_ID", "").strip()
    if run and not run.isdecimal():
        raise Failure(f"HERMES_KANBAN_RUN_ID must be the number of a run, not {run!r}.")
    return int(run) if run else None


def require_goal_block(board: Board, task_id: str, kind: str | None) -> None:
    """A worker in goal mode may stop only for something that it cannot get by itself."""
    limited = own_task(board.home) and kind not in ("needs_input", "dependency")
    if limited and reads.task(board, task_id, brief=True).goal_mode:
        raise Refused(f"{task_id} is in goal mode; block it with --kind needs_input or dependency.")


def require_steering(board: Board, task_id: str) -> None:
    """A worker may steer only what its profile created since its own task first started."""
    own = own_task(board.home)
    if own is None:
        return
    task, mine = reads.task(board, task_id, brief=True), reads.find(board, own, brief=True)
    started = mine.started_at if mine and task_id != own else None
    if started is None or task.created_at < started or task.created_by != board.home.author:
        raise Refused(
            f"The worker of {own} can do that only to tasks that it created; "
            f"comment on {task_id} instead."
        )


def require_own_or_steering(board: Board, task_id: str) -> None:
    if task_id != own_task(board.home):
        require_steering(board, task_id)


def require_operator(home: Home) -> None:
    if own := own_task(home):
        raise Refused(f"The worker of {own} cannot change whole boards; ask a person by blocking.")


def author(home: Home, asked: str | None) -> str:
    """Later workers read a comment as its author's word, so a worker signs only its own name."""
    if asked and asked != home.author and own_task(home):
        warn(f"hermes-tui: A worker signs with its profile, so this is by {home.author}.")
        return home.author
    return asked or home.author
