"""Prints how a change went, for one task or for each of several."""

from collections.abc import Callable, Iterable

from hermes_tui.cli.output import discard_output, say, warn
from hermes_tui.model.errors import Refused
from hermes_tui.store.kanban.change import Moved


def report(line: str, moved: Moved, reason: str | None = None) -> int:
    """The line goes to stdout as Hermes prints it; what else there is to say goes to stderr."""
    say(f"{line}: {reason}" if reason else line)
    for note in moved.notes:
        warn(f"  {note}")
    return 0


def each(task_ids: Iterable[str], act: Callable[[str], object]) -> int:
    """One refusal does not stop the rest, but makes the exit status 1."""
    status = 0
    for task_id in dict.fromkeys(task_ids):
        try:
            act(task_id)
        except Refused as refusal:
            warn(f"hermes-tui: {refusal}")
            status = refusal.exit_status
        except BrokenPipeError:  # that task is changed and only its line is lost; do the rest
            discard_output()
    return status
