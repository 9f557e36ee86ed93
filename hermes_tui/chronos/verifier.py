"""Checks the token on a fire against the Chronos settings of each profile."""

from collections.abc import Iterable
from typing import NamedTuple

from hermes_tui.store.cron.chronos import Chronos
from hermes_tui.web.tokens import BadToken, KeySet, verify


class _Trust(NamedTuple):
    issuer: str
    audience: str
    keys_at: str


class NasVerifier:
    def __init__(self) -> None:
        self._profiles: dict[_Trust, list[str]] = {}
        self._keys: dict[str, KeySet] = {}

    def configure(self, setups: Iterable[Chronos]) -> None:
        """Keys are fetched now, so that the first fire need not wait for them."""
        self._profiles = {}
        for setup in setups:
            trust = _Trust(setup.portal_url, setup.expected_audience, setup.nas_jwks_url)
            if all(trust):
                self._profiles.setdefault(trust, []).append(setup.profile)
        known, self._keys = self._keys, {}
        for source in {trust.keys_at for trust in self._profiles}:
            self._keys[source] = known.get(source) or KeySet(source)
            self._keys[source].prefetch()

    async def __call__(self, token: str) -> list[str]:
        """The profiles whose jobs this token may fire."""
        allowed: list[str] = []
        refusal = BadToken("no profile has portal_url, expected_audience and nas_jwks_url")
        keys = self._keys  # `configure` may replace both while we wait
        for trust, profiles in self._profiles.items():
            try:
                claims = await verify(token, keys[trust.keys_at], trust.issuer, trust.audience)
                if claims.get("purpose") != "cron_fire":
                    raise BadToken("its purpose is not cron_fire")
                allowed += profiles
            except BadToken as reason:
                refusal = reason
        if not allowed:
            raise refusal
        return allowed
