"""Posts a fire to an agent's registered callback, with a token minted for it."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
import jwt

from hermes_tui.store.home import Home
from hermes_tui.store.nas.agents import Agent
from hermes_tui.store.nas.keys import ALGORITHM, published_keys
from hermes_tui.store.nas.timers import Timer

TOKEN_SECONDS = 90
ANSWER_SECONDS = 30
_SHORT_ANSWER = 4096


class Courier:
    """Follows no redirect and uses no proxy. An agent's connections last as long as its burst."""

    def __init__(self, home: Home, issuer: str) -> None:
        self._home = home
        self._issuer = issuer
        self._tls = httpx.create_ssl_context()
        self._transports: dict[str, httpx.AsyncHTTPTransport] = {}
        self._users: Counter[str] = Counter()

    async def post(self, agent: Agent, timer: Timer) -> str | None:
        """None if the agent took the fire, else what went wrong."""
        try:
            request = httpx.Request(
                "POST",
                f"{agent.callback_url}/api/cron/fire",
                json={"job_id": timer.job_id, "fire_at": timer.fire_at},
                headers={"Authorization": f"Bearer {self._mint(agent)}"},
            )
            async with self._transport(agent) as transport, asyncio.timeout(ANSWER_SECONDS):
                response = await transport.handle_async_request(request)
                await _discard(response)
        except TimeoutError:
            return f"no answer within {ANSWER_SECONDS} s"
        except httpx.ConnectError as error:
            return f"cannot connect to {agent.callback_url} ({error})"
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return f"no usable answer ({type(error).__name__})"
        if response.is_success:
            return None
        if response.status_code == httpx.codes.UNAUTHORIZED:
            return (
                f"HTTP 401: the agent needs portal_url {self._issuer}, expected_audience "
                f"{agent.audience}, this NAS's nas_jwks_url, and a clock that agrees with NAS's"
            )
        return f"HTTP {response.status_code}"

    def _mint(self, agent: Agent) -> str:
        now = int(time.time())
        key = published_keys(self._home, now)[0]
        claims = {
            "iss": self._issuer,
            "aud": agent.audience,
            "purpose": "cron_fire",
            "iat": now,
            "nbf": now,
            "exp": now + TOKEN_SECONDS,
            "jti": os.urandom(12).hex(),
        }
        return jwt.encode(claims, key.private, ALGORITHM, {"kid": key.kid})

    @asynccontextmanager
    async def _transport(self, agent: Agent) -> AsyncIterator[httpx.AsyncHTTPTransport]:
        if agent.id not in self._transports:
            self._transports[agent.id] = httpx.AsyncHTTPTransport(verify=self._tls)
        self._users[agent.id] += 1
        try:
            yield self._transports[agent.id]
        finally:
            self._users[agent.id] -= 1
            if not self._users[agent.id]:
                del self._users[agent.id]
                await self._transports.pop(agent.id).aclose()


async def _discard(response: httpx.Response) -> None:
    """Read a short body, which frees the connection for the next fire. The status decides."""
    try:
        if int(response.headers.get("content-length", _SHORT_ANSWER)) < _SHORT_ANSWER:
            async with asyncio.timeout(1):
                async for _ in response.aiter_raw():
                    pass
    except (httpx.HTTPError, TimeoutError):
        pass
    finally:
        await response.aclose()
