"""The agent's HTTP routes: the fire webhook, and health."""

import logging
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hermes_tui.model.cron.clock import read_instant
from hermes_tui.web.requests import (
    bearer,
    json_app,
    json_object,
    read_body,
    text_field,
    unauthorized,
)
from hermes_tui.web.tokens import BadToken

Verifier = Callable[[str], Awaitable[Collection[str]]]
"""From a bearer token to the profiles whose jobs it may fire. Raises `BadToken`."""

log = logging.getLogger(__name__)


class Call(NamedTuple):
    profiles: tuple[str, ...]
    job_id: str
    fire_at: float | None


def webhook_app(verify: Verifier, accept: Callable[[Call], bool]) -> Starlette:
    """`accept` must return at once: True if it took the call, False if the agent is stopping."""

    async def fire(request: Request) -> Response:
        try:
            profiles = await verify(bearer(request))
        except BadToken as reason:
            log.warning("Refused a fire's token: %s", reason)
            raise unauthorized("The token is not valid for this agent.") from None
        fields = json_object(await read_body(request))
        job_id = text_field(fields, "job_id")
        written = text_field(fields, "fire_at", required=False)
        fire_at = read_instant(written)
        if written and fire_at is None:
            raise HTTPException(400, "fire_at must be an ISO 8601 time.")
        if not accept(Call(tuple(profiles), job_id, fire_at)):
            raise HTTPException(503, "The agent is stopping; try again.", {"Retry-After": "1"})
        return JSONResponse({"status": "accepted", "job_id": job_id}, 202)

    async def health(_request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    return json_app([Route("/api/cron/fire", fire, methods=["POST"]), Route("/health", health)])
