"""A server's sleep between two looks at the clock, which another task can end."""

import asyncio
import math
from contextlib import suppress

LONGEST_SLEEP = 30.0
"""asyncio's clock misses a suspend and a clock that is set, so look at the real one this often."""


class Alarm:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        """End the current sleep, or the next one."""
        self._rung.set()

    async def sleep(self, seconds: float) -> None:
        """It may end early, so work out what is left again. An endless one waits for `ring`."""
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(
                None if seconds == math.inf else min(seconds, LONGEST_SLEEP)
            ):
                await self._rung.wait()
        self._rung.clear()
