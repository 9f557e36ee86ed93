"""One call to an OpenAI-compatible chat endpoint, bounded in time and size."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

import httpx

from hermes_tui.model import text
from hermes_tui.model.errors import Failure, Refused
from hermes_tui.model.task import json_object
from hermes_tui.planning.endpoint import Endpoint
from hermes_tui.store.files import MIB
from hermes_tui.web.client import client_for

LONGEST_REPLY = MIB
LONGEST_STREAM = 32 * MIB
"""A stream wraps every word, and every word of a model's reasoning, in an object of its own."""


class Progress:
    """What has arrived so far, for whoever watches."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.written = 0
        self.thought = 0
        """Characters of reasoning, which are counted and not kept."""

    @property
    def reply(self) -> str:
        return "".join(self.pieces)


async def complete(endpoint: Endpoint, messages: list[dict[str, str]], progress: Progress) -> str:
    """The model's reply. Cancelling closes the connection, which stops the model."""
    model = {"model": endpoint.model} if endpoint.model else {}
    body = json.dumps(
        {**model, "stream": True, **endpoint.extra_body, "messages": messages}, default=str
    )
    headers = {"Content-Type": "application/json"}
    if endpoint.key:
        headers["Authorization"] = endpoint.key.header()
    try:
        async with (
            asyncio.timeout(endpoint.timeout),
            await asyncio.to_thread(client_for, endpoint.url) as http,
            http.stream("POST", endpoint.url, content=body, headers=headers) as response,
        ):
            if not response.is_success:
                raise _turned_down(endpoint, response, await _whole(endpoint, response))
            if "event-stream" in response.headers.get("Content-Type", ""):
                async for event in _events(endpoint, response):
                    _take(endpoint, event, progress)
            else:
                _take(endpoint, await _whole(endpoint, response), progress)
    except TimeoutError:
        raise Failure(
            f"{endpoint.host} did not finish its reply within {endpoint.timeout} s, so nothing "
            "was written; try again, or raise the timeout in Hermes's config."
        ) from None
    except (httpx.HTTPError, OSError) as error:
        cause = _safe(endpoint, error) or type(error).__name__
        raise Failure(
            f"The call to {endpoint.host} failed ({cause}); check that the model's server is up."
        ) from None
    return progress.reply


async def _whole(endpoint: Endpoint, response: httpx.Response) -> dict[str, Any]:
    data = bytearray()
    async for chunk in response.aiter_raw():
        data += chunk
        _require_within(endpoint, len(data), LONGEST_REPLY)
    return json_object(data.decode(errors="replace"))


async def _events(endpoint: Endpoint, response: httpx.Response) -> AsyncIterator[dict[str, Any]]:
    rest = b""
    async for chunk in response.aiter_raw():
        _require_within(endpoint, response.num_bytes_downloaded, LONGEST_STREAM)
        *lines, rest = (rest + chunk).split(b"\n")
        _require_within(endpoint, len(rest), LONGEST_REPLY)
        for line in lines:
            field, _, data = line.decode(errors="replace").partition(":")
            if field == "data" and data.strip() == "[DONE]":
                return
            if field == "data" and (event := json_object(data)):
                yield event


def _take(endpoint: Endpoint, answer: dict[str, Any], progress: Progress) -> None:
    """A whole completion, or one event of a stream."""
    match answer:
        case {"error": error} if error:
            raise Failure(f"{endpoint.host} reported an error{_detail(endpoint, answer)}.")
        case {"choices": [{"finish_reason": "length"}, *_]}:
            raise Refused(
                "The model ran out of tokens before its plan was whole, so nothing was written; "
                "try again, or raise max_tokens under extra_body in Hermes's config."
            )
        case {"choices": [{"delta": dict(said)} | {"message": dict(said)}, *_]}:
            progress.thought += len(
                str(said.get("reasoning_content") or said.get("reasoning") or "")
            )
            if isinstance(piece := said.get("content"), str):
                progress.written += len(piece)
                _require_within(endpoint, progress.written, LONGEST_REPLY)
                progress.pieces.append(piece)
        case _ if not answer:
            raise Failure(f"{endpoint.host} did not answer as a chat endpoint; check its base_url.")


def _require_within(endpoint: Endpoint, size: int, limit: int) -> None:
    if size > limit:
        raise Failure(
            f"The reply from {endpoint.host} is over {limit // MIB} MiB, so nothing was written."
        )


def _turned_down(endpoint: Endpoint, response: httpx.Response, answer: dict[str, Any]) -> Failure:
    status = response.status_code
    if 300 <= status < 400:
        way_out = "a redirect is never followed, so make base_url the final address"
    elif status in (401, 403):
        way_out = "check its api_key" if endpoint.key else "give it an api_key in Hermes's config"
    else:
        way_out = (
            "try again later" if status == 429 or status >= 500 else "check base_url and model"
        )
    return Failure(f"{endpoint.host} answered {status}{_detail(endpoint, answer)}; {way_out}.")


def _detail(endpoint: Endpoint, answer: dict[str, Any]) -> str:
    said = answer.get("error") or answer.get("detail") or answer.get("message")
    said = said.get("message") if isinstance(said, dict) else said
    return f" ({_safe(endpoint, said)})" if isinstance(said, str) and said else ""


def _safe(endpoint: Endpoint, said: object) -> str:
    """A server may quote the key back."""
    return text.line(endpoint.key.struck_from(str(said)) if endpoint.key else said, 200)
