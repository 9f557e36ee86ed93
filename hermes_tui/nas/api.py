"""NAS's HTTP routes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hermes_tui.model.errors import Refused
from hermes_tui.nas import signature
from hermes_tui.nas.identity import Issuer, identify
from hermes_tui.nas.relay import Relay
from hermes_tui.nas.writer import Writer
from hermes_tui.store.database import Database
from hermes_tui.store.home import Home
from hermes_tui.store.nas import timers
from hermes_tui.store.nas.agents import Agent
from hermes_tui.store.nas.keys import published_keys
from hermes_tui.web.requests import bearer, json_app, json_object, read_body, text_field

_RELAY_STATUS = {"in_flight": 409, "early": 425, "failed": 502}


@dataclass(frozen=True)
class Api:
    home: Home
    db: Database
    writer: Writer
    relay: Relay
    issuer: Issuer | None
    max_timers: int
    on_armed: Callable[[float], None]

    def app(self) -> Starlette:
        return json_app(
            [
                Route("/api/agent-cron/provision", self._provision, methods=["POST"]),
                Route("/api/agent-cron/cancel", self._cancel, methods=["POST"]),
                Route("/api/agent-cron/list", self._list),
                Route("/api/agent-cron/relay", self._relay, methods=["POST"]),
                Route("/.well-known/jwks.json", self._jwks),
                Route("/health", self._health),
            ]
        )

    async def _caller(self, request: Request) -> Agent:
        return await identify(self.db, self.issuer, bearer(request))

    async def _provision(self, request: Request) -> Response:
        agent = await self._caller(request)
        fields = json_object(await read_body(request))
        job_id, fire_at = text_field(fields, "job_id"), text_field(fields, "fire_at")
        key = text_field(fields, "dedup_key", required=False) or f"{job_id}:{fire_at}"
        callback = text_field(fields, "agent_callback_url", required=False)
        if callback and callback.rstrip("/") != agent.callback_url:
            raise HTTPException(
                403,
                f"NAS calls this agent only at {agent.callback_url}; use that as callback_url, "
                "or register another with `hermes-tui nas agent add --replace`.",
            )
        due_at = max(_instant(fire_at), time.time())
        try:
            schedule_id = await self.writer.write(
                lambda db: timers.arm(db, agent.id, job_id, fire_at, due_at, key, self.max_timers)
            )
        except Refused as refusal:
            raise HTTPException(409, str(refusal)) from None
        self.on_armed(due_at)
        return JSONResponse({"schedule_id": schedule_id})

    async def _cancel(self, request: Request) -> Response:
        agent = await self._caller(request)
        job_id = text_field(json_object(await read_body(request)), "job_id")
        await self.writer.write(lambda db: timers.cancel(db, agent.id, job_id))
        return JSONResponse({"ok": True})

    async def _list(self, request: Request) -> Response:
        armed = timers.armed_json(self.db, (await self._caller(request)).id)
        return Response(f'{{"armed":{armed}}}', media_type="application/json")

    async def _relay(self, request: Request) -> Response:
        signed = request.headers.get(signature.HEADER, "")
        relayed = await self.relay.receive(await read_body(request), signed)
        headers = {}
        if relayed.retry_at is not None:
            headers["Retry-After"] = str(max(1, math.ceil(relayed.retry_at - time.time())))
        return JSONResponse(relayed._asdict(), _RELAY_STATUS.get(relayed.status, 200), headers)

    async def _jwks(self, _request: Request) -> Response:
        keys = [key.public_jwk() for key in published_keys(self.home, time.time())]
        return JSONResponse({"keys": keys})

    async def _health(self, _request: Request) -> Response:
        """Reads what a delivery needs, so that a lost key or database answers 503."""
        published_keys(self.home, time.time())
        timers.next_due(self.db, 0)
        return JSONResponse({"status": "ok"})


def _instant(fire_at: str) -> float:
    """Hermes reads a time without an offset on its own host's clock, which NAS cannot know."""
    try:
        moment = datetime.fromisoformat(fire_at)
        if moment.tzinfo:
            return moment.timestamp()
    except (ValueError, OverflowError):
        pass
    raise HTTPException(400, "fire_at must be an ISO 8601 time with an offset or Z.")
