"""The answer to "why is this task where it is?"."""

from typing import Literal, NamedTuple

Tone = Literal["calm", "active", "ask", "warn", "alert"]


class Remedy(NamedTuple):
    """What a person can do about a cause."""

    action: Literal[
        "unblock", "assign", "reclaim", "promote", "clear_error", "dispatch", "jump", "approve",
        "specify", "move",
    ]  # fmt: skip
    label: str
    value: str | None = None
    """The profile to suggest, or the task to jump to."""


class Why(NamedTuple):
    cause: str
    """A stable name for scripts, such as `needs_input` or `no_profile`."""
    short: str
    """The card's line: the question, or a few words."""
    sentence: str
    """The cause in full, with when it ends by itself."""
    tone: Tone = "calm"
    remedy: Remedy | None = None
    questions: tuple[str, ...] = ()
    """What the task asks of a person, newest first."""
    needs_person: bool = False
    since: int | None = None
    ends_at: int | None = None
    holds_up: int = 0
    """How many open tasks wait on this one, directly or not."""
    notes: tuple[str, ...] = ()
    """Further findings, each a sentence."""
    holds_up_more: bool = False
    """The count stopped early, as it does on a card: the true number is larger."""
    episode: int = 0
    """The event or run that began this state. It changes when the same cause comes anew."""
    blocker: str | None = None
    """The first task up the dependencies that has to move before this one can."""
    place: int | None = None
    """Its place in the queue for a slot, from 1."""
