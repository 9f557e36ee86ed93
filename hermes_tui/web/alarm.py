"""Sleeps until a time on the wall clock, or until woken."""

import asyncio
import math
import time
from contextlib import suppress

_LONGEST_SLEEP = 30.0
"""asyncio's clock stands still while a machine is suspended, so look at the real one this often."""


class Alarm:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        """End the current sleep, or the next one."""
        self._rung.set()

    async def sleep_until(self, when: float) -> None:
        while not self._rung.is_set() and (left := when - time.time()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if math.isinf(left) else min(left, _LONGEST_SLEEP)):
                    await self._rung.wait()
        await asyncio.sleep(0)
        self._rung.clear()
