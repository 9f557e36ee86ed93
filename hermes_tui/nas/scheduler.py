"""The embedded scheduler: sleeps until a timer is due, then calls the relay as any other would."""

import asyncio
import json
import logging
import math
import time
from collections import Counter, deque

from hermes_tui.model.errors import Failure
from hermes_tui.nas import signature
from hermes_tui.nas.relay import Relay
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home
from hermes_tui.store.nas import timers
from hermes_tui.store.nas.keys import relay_secret
from hermes_tui.web.alarm import Alarm

SENDERS_PER_AGENT = 8
_PAUSE_AFTER_ERROR = 5

log = logging.getLogger(__name__)


class Scheduler:
    """Each agent has a queue and senders of its own, so a slow one holds up no other."""

    def __init__(self, home: Home, db: Database, relay: Relay) -> None:
        self._home = home
        self._db = db
        self._relay = relay
        self._alarm = Alarm()
        self._stopping = False
        self._unread_from = -math.inf
        """Every timer due before this has been queued."""
        self._wake_at = math.inf
        self._queued: set[str] = set()
        self._queues: dict[str, deque[str]] = {}
        self._senders: Counter[str] = Counter()

    def expect(self, due_at: float) -> None:
        """Tell the scheduler of a timer that was just committed."""
        self._unread_from = min(self._unread_from, due_at)
        if due_at < self._wake_at:
            self._alarm.ring()

    def stop(self) -> None:
        self._stopping = True
        self._alarm.ring()

    async def run(self) -> None:
        """Returns after `stop`, once the deliveries under way have ended."""
        async with asyncio.TaskGroup() as tasks:
            while not self._stopping:
                now = time.time()
                try:
                    self._queue_due(tasks, now)
                    self._wake_at = timers.next_due(self._db, now) or math.inf
                except Failure as failure:
                    log.error("%s", failure)
                    self._wake_at = now + _PAUSE_AFTER_ERROR
                await self._alarm.sleep(self._wake_at - time.time())

    def _queue_due(self, tasks: asyncio.TaskGroup, now: float) -> None:
        for agent_id, schedule_id in timers.due_between(self._db, self._unread_from, now):
            if schedule_id not in self._queued:
                self._queued.add(schedule_id)
                self._queues.setdefault(agent_id, deque()).append(schedule_id)
                if self._senders[agent_id] < SENDERS_PER_AGENT:
                    self._senders[agent_id] += 1
                    tasks.create_task(self._send_queue(agent_id))
        self._unread_from = now

    async def _send_queue(self, agent_id: str) -> None:
        queue = self._queues[agent_id]
        while queue and not self._stopping:
            schedule_id = queue.popleft()
            try:
                retry_at = await self._call_relay(schedule_id)
            except Exception as error:  # one timer must not end the scheduler
                log.error("Cannot relay %s: %s", schedule_id, error)
                await asyncio.sleep(_PAUSE_AFTER_ERROR)
                queue.append(schedule_id)
                continue
            self._queued.remove(schedule_id)
            if retry_at is not None:
                self.expect(retry_at)
        self._senders[agent_id] -= 1
        if not self._senders[agent_id]:
            del self._senders[agent_id], self._queues[agent_id]

    async def _call_relay(self, schedule_id: str) -> float | None:
        """When the timer is due next, if it is still armed."""
        body = json.dumps({"schedule_id": schedule_id}).encode()
        signed = signature.sign(relay_secret(self._home), body, time.time())
        while (relayed := await self._relay.receive(body, signed)).status == "in_flight":
            await asyncio.sleep(1)  # an outside scheduler was first, and may yet fail
        return relayed.retry_at
