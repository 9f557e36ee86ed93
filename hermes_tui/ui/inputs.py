"""Takes what the person types, pastes and clicks one event at a time, in order.

A letter is a command on the board and text in a prompt, so an event waits until the one before it
has opened what it opens. The app's own message loop never waits: Ctrl+C and resizing always work.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

from textual import events

from hermes_tui.model.errors import Failure, Refused
from hermes_tui.ui.shell import Shell

Input = events.InputEvent | events.Paste
TYPING_PAUSE = 0.4
"""Keys that follow one another faster than this come from someone who has not looked up."""


class Inputs:
    def __init__(self, app: Shell, take: Callable[[Input], Awaitable[None]]) -> None:
        self._app, self._take = app, take
        self._waiting: deque[Input] = deque()
        self.opened = asyncio.Event()
        """Set once there is something on the screen for keys to act on."""
        self.taking: asyncio.Task[None] | None = None
        self._typed_at = 0.0
        self._doubt: tuple[str, float] | None = None

    def put(self, event: Input) -> None:
        self._waiting.append(event)
        if self.taking is None or self.taking.done():
            self.taking = self._app.spawn(self._take_all())

    def discard(self) -> None:
        self._waiting.clear()

    def doubt(self, reason: str) -> None:
        """The screen is not what the person believes. Until they pause, their keys, which may be
        an answer meant for a prompt, change nothing."""
        self._doubt = (reason, time.monotonic())

    def trust(self) -> None:
        self._doubt = None

    def require_trust(self) -> None:
        """For the key that is being dealt with."""
        if self._doubt and self._typed_at < self._doubt[1] + TYPING_PAUSE:
            raise Refused(f"{self._doubt[0]} The keys that came straight after changed nothing.")

    async def _take_all(self) -> None:
        await self.opened.wait()
        while self._waiting:
            event = self._waiting.popleft()
            self._typed_at = event.time
            if self._doubt and isinstance(event, events.Key):
                reason, since = self._doubt
                paused = event.time > since + TYPING_PAUSE
                self._doubt = None if paused else (reason, max(since, event.time))
            try:
                await self._take(event)
            except Failure as failure:
                self._app.tell_failure(failure)
