"""The screen's dealings with NAS: asking, reconciling and checking keys, all in the background."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from hermes_tui.chronos.agents import Agent, Listing
from hermes_tui.store.cron.chronos import Chronos

if TYPE_CHECKING:
    from hermes_tui.chronos.reconcile import Report
    from hermes_tui.ui.app import HermesApp

ASK_EVERY = 30.0
ASK_AGAIN_AFTER = 3.0
"""Hermes writes a job first and tells NAS afterwards, so one look after a change can be early."""
LEAST_GAP = 0.5
_ENDPOINT = re.compile(r"\S+/api/agent-cron/\w+")
"""Left out beside a job, where it would push the cause off the row."""


class NasLink:
    """`refresh` reads the files again, and `repaint` shows what has changed here."""

    def __init__(
        self,
        app: "HermesApp",
        refresh: Callable[[], Awaitable[object]],
        repaint: Callable[[], object],
    ) -> None:
        self._app, self._refresh, self._repaint = app, refresh, repaint
        self.agents: Sequence[Agent] = ()
        self.listings: Sequence[Listing] = ()
        self.asked_at: float | None = None
        self.asking = False
        self.progress: tuple[int, int] | None = None
        """Steps finished and planned, while a reconcile is under way."""
        self.report: Report | None = None
        self.reported_at = 0.0
        self.failures: dict[str, str] = {}
        """By job id, the step that NAS refused and that is still needed."""
        self.queued: set[str | None] = set()
        """The profiles whose reconcile waits for the one under way."""
        self._keys: dict[str, tuple[bool, str] | None] = {}
        self._wanted = asyncio.Event()
        self._ask_twice = False
        self._reconciling = asyncio.Lock()
        self._reconciles = 0

    def ask_soon(self, *, twice: bool = False) -> None:
        self._ask_twice |= twice
        self._wanted.set()

    async def follow(self, showing: Callable[[], bool]) -> None:
        """Ask when told to, and regularly while `showing`. One question is open at a time."""
        wait = ASK_EVERY
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._wanted.wait()
            if self._wanted.is_set() or wait == ASK_AGAIN_AFTER or showing():
                wait = ASK_AGAIN_AFTER if self._ask_twice else ASK_EVERY
                self._wanted.clear()
                self._ask_twice = False
                await self._ask()
                await asyncio.sleep(LEAST_GAP)

    async def _ask(self) -> None:
        if not self.agents:
            return
        async with self._reconciling:  # halfway through one, the list tells nothing
            self.asking, reconciles = True, self._reconciles
        self._repaint()
        await _load_client()
        from hermes_tui.chronos.reconcile import ask

        listings = await ask(self._app.session.home, self.agents)
        await self._refresh()  # a job made meanwhile must not look like an orphan
        if reconciles == self._reconciles:
            self._take(listings)
        self.asking = False
        self._repaint()

    async def reconcile(self, profile: str | None = None) -> "Report":
        """Every agent's timers, or those of the one that `profile` belongs to."""
        self.queued.add(profile)
        async with self._reconciling:
            self.queued.discard(profile)
            self._reconciles += 1
            self._advance(0, 0)
            try:
                await _load_client()
                from hermes_tui.chronos.reconcile import reconcile

                report = await reconcile(self._app.session.home, profile, progress=self._advance)
                await self._refresh()
                covered = {listing.agent.profiles for listing in report.listings}
                others = [one for one in self.listings if one.agent.profiles not in covered]
                self._take([*others, *report.listings])
                self.report, self.reported_at = report, self._app.session.clock()
                for step, error in report.outcomes:
                    self.failures.pop(step.job_id, None)
                    if error:
                        why = _ENDPOINT.sub("it", error)
                        self.failures[step.job_id] = f"NAS did not {step.action} this: {why}"
                return report
            finally:
                self.progress = None
                self._repaint()

    def keys(self, setup: Chronos) -> tuple[bool, str] | None:
        """Whether the keys that verify a fire can be had; None until that is known."""
        if setup.nas_jwks_url not in self._keys:
            self._keys[setup.nas_jwks_url] = None
            self._app.spawn(self._check_keys(setup), endless=True)
        return self._keys[setup.nas_jwks_url]

    def forget_keys(self) -> None:
        self._keys.clear()

    async def _check_keys(self, setup: Chronos) -> None:
        await _load_client()
        from hermes_tui.chronos.client import check_keys

        self._keys[setup.nas_jwks_url] = await check_keys(setup)
        self._repaint()

    def _take(self, listings: Sequence[Listing]) -> None:
        self.listings, self.asked_at = listings, self._app.session.clock()

    def _advance(self, finished: int, planned: int) -> None:
        self.progress = finished, planned
        if finished % max(1, planned // 25) == 0:
            self._repaint()


async def _load_client() -> None:
    """Importing httpx takes several frames."""
    await asyncio.to_thread(import_module, "hermes_tui.chronos.reconcile")
