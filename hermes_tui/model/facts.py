"""What has to be read about a task before its cause can be told."""

from typing import NamedTuple

from hermes_tui.model.dispatch_rules import History, Hold, Load, Rules
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Comment, Event, Task

_LINE_LIMIT = 200


class Blocker(NamedTuple):
    """The task up the dependencies that has to move first."""

    id: str
    status: str
    title: str
    distance: int = 1
    """1 for a parent."""
    circular: bool = False


class Worker(NamedTuple):
    """A running task and its process."""

    task: Task
    started: int
    """When the current run began."""
    alive: bool | None
    """None unless the task has a pid and was claimed on this host."""


class Turn(NamedTuple):
    """How a task that nothing else holds fares in the queue."""

    hold: Hold | None
    load: Load
    place: int | None = None


class Facts(NamedTuple):
    """Each status fills in only what its rules look at."""

    history: History = History()
    entry: Event = Event()
    """The event that put the task where it is; for a running task, its last heartbeat."""
    parked: bool = False
    """An event keeps Hermes's sweep from promoting it."""
    questions: tuple[str, ...] = ()
    comment: Comment | None = None
    """The last one, read only if nothing else gives a reason."""
    summary: str | None = None
    blocker: Blocker | None = None
    worker: Worker | None = None
    retries: int = 0
    """Runs of the last hour that ended with neither a result nor a question."""
    turn: Turn | None = None
    """None if there is no cap, or the queue was too long to work out."""


class Moment(NamedTuple):
    now: int
    rules: Rules
    scene: Scene | None
    """None when only the database has been read."""

    @property
    def no_dispatcher(self) -> bool:
        return self.scene is not None and self.scene.dispatcher.kind == "none"

    @property
    def dispatching(self) -> bool:
        return self.scene is not None and self.scene.dispatcher.alive and not self.rules.paused

    @property
    def next_tick(self) -> str:
        """When the dispatcher acts on something that is due, to end a sentence with."""
        if self.rules.paused:
            return "once the pause is lifted"
        if self.no_dispatcher:
            return "once a dispatcher runs"
        if self.rules.dialect == "ours":
            return "in a moment"
        return f"at the dispatcher's next tick (every {self.rules.interval}s)"


def gist(text: str | None) -> str:
    """The start of stored text, on one line."""
    flat = " ".join((text or "")[: 4 * _LINE_LIMIT].split())
    return flat if len(flat) <= _LINE_LIMIT else flat[: _LINE_LIMIT - 1] + "…"
