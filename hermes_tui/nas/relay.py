"""Turns a scheduler's signed request into one attempt to deliver a fire, and records it."""

import logging
import time
from typing import Literal, NamedTuple

from starlette.exceptions import HTTPException

from hermes_tui.nas import signature
from hermes_tui.nas.courier import Courier
from hermes_tui.nas.writer import Writer
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home
from hermes_tui.store.nas import timers
from hermes_tui.store.nas.agents import Agent, find_agent
from hermes_tui.store.nas.keys import relay_secret
from hermes_tui.web.requests import json_object, text_field

LONGEST_BACKOFF = 60

log = logging.getLogger(__name__)


class Relayed(NamedTuple):
    status: Literal["delivered", "gone", "gave_up", "in_flight", "early", "failed"]
    retry_at: float | None = None
    error: str | None = None


class Relay:
    def __init__(
        self, home: Home, db: Database, writer: Writer, courier: Courier, retry_for: float
    ) -> None:
        self._home = home
        self._db = db
        self._writer = writer
        self._courier = courier
        self._retry_for = retry_for
        self._in_flight: set[str] = set()
        # Delivered, but the disk refused to say so. They must not be delivered again.
        self._uncleared: set[str] = set()

    async def receive(self, body: bytes, signed: str) -> Relayed:
        now = time.time()
        if not signature.is_signed(relay_secret(self._home), body, signed, now):
            raise HTTPException(401, f"{signature.HEADER} is missing, wrong or too old.")
        schedule_id = text_field(json_object(body), "schedule_id")
        if schedule_id in self._in_flight:
            return Relayed("in_flight", now + 1)
        timer = timers.find_timer(self._db, schedule_id)
        agent = find_agent(self._db, "id", timer.agent_id) if timer else None
        if timer is None or agent is None:
            return Relayed("gone")
        if now < timer.due_at:  # Hermes would run it early, and then again on time
            return Relayed("early", timer.due_at)
        self._in_flight.add(schedule_id)
        try:
            return await self._attempt(agent, timer)
        finally:
            self._in_flight.remove(schedule_id)

    async def _attempt(self, agent: Agent, timer: timers.Timer) -> Relayed:
        if timer.schedule_id not in self._uncleared:
            error = await self._courier.post(agent, timer)
            if error:
                return await self._fail(timer, error)
            self._uncleared.add(timer.schedule_id)
        await self._writer.write(lambda db: timers.record_delivery(db, timer))
        self._uncleared.remove(timer.schedule_id)
        log.info("Delivered %s to %s, due %s", timer.job_id, agent.id, timer.fire_at)
        return Relayed("delivered")

    async def _fail(self, timer: timers.Timer, error: str) -> Relayed:
        now = time.time()
        spent = now - (timer.failing_since or now) >= self._retry_for
        wait = min(2**timer.attempts, LONGEST_BACKOFF)
        retry_at = None if spent else now + wait
        await self._writer.write(lambda db: timers.record_failure(db, timer, error, now, retry_at))
        then = "giving up" if spent else f"trying again in {wait} s"
        log.warning("Could not deliver %s to %s: %s; %s", timer.job_id, timer.agent_id, error, then)
        return Relayed("gave_up" if spent else "failed", retry_at, error)
