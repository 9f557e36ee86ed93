"""Everything outside a board's database that decides whether its tasks move."""

from typing import Literal, NamedTuple

from hermes_tui.model.diagnostics import Thresholds
from hermes_tui.model.dispatch_rules import Rules


class Dispatcher(NamedTuple):
    kind: Literal["gateway", "ours", "none", "unknown"]
    """Who dispatches: a Hermes gateway, our daemon, nobody, or we cannot tell."""
    label: str
    """For the header: `dispatcher up`, `no dispatcher`, `paused`."""
    healthy: bool
    """False when the board should show `evidence` as its banner."""
    evidence: str
    pid: int | None = None

    @property
    def alive(self) -> bool:
        return self.kind in ("gateway", "ours")


class Scene(NamedTuple):
    dispatcher: Dispatcher
    rules: Rules = Rules()
    """Those of the dispatcher that is alive, else Hermes's."""
    newer_rules: Rules = Rules("newer")
    """The same for a board that a Hermes after 0.19 has written."""
    profiles: tuple[str, ...] = ("default",)
    """Every profile that has a folder or, in our settings, a command."""
    pause: str | None = None
    """A sentence about the `ESTOP` file, if there is one."""
    thresholds: Thresholds = Thresholds()
    problems: tuple[str, ...] = ()
    """What could not be read, each a sentence. Defaults stand in for it."""
    by_board: tuple[tuple[str | None, "Scene"], ...] = ()
    """Filled while a daemon serves only one board. None stands for all the others."""

    def on(self, slug: str) -> "Scene":
        """As it is for one board."""
        return next((scene for board, scene in self.by_board if board in (slug, None)), self)
