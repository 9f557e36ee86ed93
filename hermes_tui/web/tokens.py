"""Checks JWTs against an issuer's public keys, which it caches."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import Any

import jwt

from hermes_tui.web import jwks
from hermes_tui.web.client import CallFailed

ALGORITHMS = ("RS256", "RS384", "RS512", "ES256", "ES384")
LEEWAY = 30
FRESH_SECONDS = 300
REFETCH_SECONDS = 5
"""The shortest time between two fetches, however many unknown key ids arrive."""
STALE_SECONDS = 3600
"""How long known keys stay trusted while their issuer cannot be reached."""
_FETCH_SECONDS = 10

log = logging.getLogger(__name__)


class BadToken(Exception):
    """Says why, and never quotes the token."""


class KeySet:
    """The public keys at a JWKS URL, or the one in a PEM text."""

    def __init__(self, source: str, clock: Callable[[], float] = time.time) -> None:
        self._source = source
        self._is_pem = jwks.is_pem(source)
        self._clock = clock
        self._keys: dict[str, dict[str, Any]] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._fetching: asyncio.Task[None] | None = None

    async def key(self, kid: str | None, algorithm: str) -> jwt.PyJWK:
        if self._is_pem:
            scheme = jwt.get_algorithm_by_name(algorithm)
            jwk = scheme.to_jwk(scheme.prepare_key(self._source), as_dict=True)
            return jwt.PyJWK(jwk, algorithm)
        if not kid:
            raise BadToken("it names no key")
        if self._age() > STALE_SECONDS or kid not in self._keys:
            await asyncio.shield(self._refresh())
        elif self._age() > FRESH_SECONDS:
            self._refresh()  # in the background: a known key never waits for the network
        if self._age() > STALE_SECONDS:
            raise BadToken("the issuer's keys could not be fetched")
        if kid not in self._keys:
            raise BadToken("its key is not one of the issuer's")
        return jwt.PyJWK(self._keys[kid], self._keys[kid].get("alg") or algorithm)

    def prefetch(self) -> None:
        """Start the first fetch. It does not count against the rate of later ones."""
        if self._fetching is None and not self._is_pem:
            self._fetching = asyncio.create_task(self._fetch())

    def _refresh(self) -> asyncio.Task[None]:
        """Start a fetch, unless one is under way or was just made."""
        rested = abs(self._clock() - self._tried_at) >= REFETCH_SECONDS
        if self._fetching is None or (self._fetching.done() and rested):
            self._tried_at = self._clock()
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    def _age(self) -> float:
        return abs(self._clock() - self._fetched_at)

    async def _fetch(self) -> None:
        try:
            self._keys = await jwks.fetch(self._source, _FETCH_SECONDS)
            self._fetched_at = self._clock()
        except CallFailed as error:
            log.warning("Cannot fetch the keys: %s", error)


async def verify(token: str, keys: KeySet, issuer: str, audience: str | None) -> dict[str, Any]:
    """The claims of a token that `issuer` signed and that is valid now, or `BadToken`."""
    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in ALGORITHMS:
            raise BadToken(f"its algorithm is not one of {', '.join(ALGORITHMS)}")
        return jwt.decode(
            token,
            await keys.key(header.get("kid"), header["alg"]),
            algorithms=ALGORITHMS,
            issuer=(issuer, issuer.rstrip("/")),
            audience=audience,
            leeway=LEEWAY,
            options={"require": ["exp", "iss"], "verify_aud": audience is not None},
        )
    except jwt.PyJWTError as error:
        raise BadToken(str(error).lower()) from None
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise BadToken("it is malformed, or does not suit its key") from None
