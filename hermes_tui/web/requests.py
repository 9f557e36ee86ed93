"""Reads requests within limits, and turns every refusal into a JSON answer."""

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hermes_tui.model.errors import Failure

MAX_BODY = 16 * 1024
MAX_FIELD = 512
BODY_SECONDS = 10

log = logging.getLogger(__name__)


def json_app(routes: Sequence[Route]) -> Starlette:
    return Starlette(
        routes=routes, exception_handlers={HTTPException: _refusal, Failure: _store_failure}
    )


def bearer(request: Request) -> str:
    """The bearer token, or an empty string."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def unauthorized(reason: str) -> HTTPException:
    return HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})


async def read_body(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {MAX_BODY // 1024} KiB.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    body = b""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS} s.") from None
    return body


def json_object(body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise HTTPException(400, "The body must be a JSON object.")
    return fields


def text_field(fields: dict[str, Any], name: str, *, required: bool = True) -> str:
    """A short printable string; empty if it is absent and not `required`."""
    value = fields.get(name)
    if value is None or value == "":
        if required:
            raise HTTPException(400, f"{name} is missing.")
        return ""
    if not isinstance(value, str) or len(value) > MAX_FIELD or not value.isprintable():
        raise HTTPException(400, f"{name} must be printable text, {MAX_FIELD} characters at most.")
    return value


async def _refusal(_request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


async def _store_failure(_request: Request, error: Exception) -> Response:
    log.error("%s", error)  # it names paths, which are not the caller's business
    return JSONResponse({"error": "The server cannot use its files; its log says why."}, 503)
