"""The agent's calls to NAS: list, provision and cancel, with time-outs and retries."""

import asyncio
import random
import time
from datetime import datetime
from typing import Any, NamedTuple, Self

from hermes_tui.model import text, times
from hermes_tui.model.cron.clock import read_instant
from hermes_tui.model.cron.drift import Timer
from hermes_tui.model.errors import Failure
from hermes_tui.model.token import Token
from hermes_tui.store.cron.chronos import Chronos, read_chronos
from hermes_tui.store.files import MIB
from hermes_tui.store.home import Home
from hermes_tui.web import jwks
from hermes_tui.web.client import MAX_ANSWER_BYTES, CallFailed, exchange, open_http

MAX_LIST_BYTES = 32 * MIB
_WORTH_RETRYING = {408, 425, 429, 500, 502, 503, 504}


class Patience(NamedTuple):
    timeout: float = 10.0
    """For one attempt, from connecting to the last byte."""
    attempts: int = 3
    backoff: float = 0.25
    """The first wait, which doubles."""
    longest_wait: float = 15.0
    """A `Retry-After` past this is reported instead of waited for."""


PATIENT = Patience()
QUICK = Patience(timeout=4.0, attempts=1)
"""For a person who only wants to look."""
BRIEF = Patience(timeout=4.0, attempts=2, longest_wait=4.0)
"""For the reconcile after a change, which is saved whatever NAS says."""


class NasClient:
    """One agent's connection, used with `async with`. Every method raises `CallFailed`."""

    def __init__(self, home: Home, setup: Chronos, patience: Patience = PATIENT) -> None:
        self._home = home
        self._setup = setup
        self._patience = patience
        self._quiet_until = 0.0

    async def __aenter__(self) -> Self:
        self._http = await asyncio.to_thread(open_http, self._setup.portal)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def armed(self) -> dict[str, Timer]:
        """The agent's timers by job id. An answer that is odd anywhere is trusted nowhere."""
        answer = await self._call("list")
        items = answer.get("armed") if isinstance(answer, dict) else None
        if isinstance(items, list):
            timers = {timer.job_id: timer for timer in map(_timer, items) if timer}
            if len(timers) == len(items):
                return timers
        raise CallFailed(f"{self._setup.portal} answered with something other than timers.", 200)

    async def provision(self, job_id: str, fire_at: str, callback_url: str) -> None:
        self._home.require_writable()
        fire_at = _with_offset(fire_at)
        body = {"job_id": job_id, "fire_at": fire_at, "agent_callback_url": callback_url}
        await self._call("provision", {**body, "dedup_key": f"{job_id}:{fire_at}"})

    async def cancel(self, job_id: str) -> None:
        self._home.require_writable()
        await self._call("cancel", {"job_id": job_id})

    async def _call(self, verb: str, body: dict[str, str] | None = None) -> Any:
        url = f"{self._setup.portal}/api/agent-cron/{verb}"
        limit = MAX_ANSWER_BYTES if body else MAX_LIST_BYTES
        timeout, attempts, wait, longest = self._patience
        while True:
            await self._keep_quiet(longest)
            token = self._fresh_token()
            try:
                return await exchange(self._http, url, timeout, body=body, token=token, limit=limit)
            except CallFailed as error:
                attempts -= 1
                if error.status is not None and error.status not in _WORTH_RETRYING:
                    raise
                self._quiet_until = max(self._quiet_until, time.monotonic() + error.retry_after)
                if attempts <= 0:
                    raise
            await asyncio.sleep(wait * random.uniform(0.5, 1))
            wait *= 2

    async def _keep_quiet(self, longest: float) -> None:
        """`Retry-After` holds back every call, not just the one that was told."""
        while (left := self._quiet_until - time.monotonic()) > 0:
            if left > longest:
                raise CallFailed(f"NAS asks for a pause of {times.span(left, 2)}; try then.", 429)
            await asyncio.sleep(left)

    def _fresh_token(self) -> Token:
        try:
            setup = read_chronos(self._home, self._setup.profile)
        except Failure as failure:
            raise CallFailed(str(failure), 401) from None
        token, now = setup.token, time.time()
        if token is None or setup.portal != self._setup.portal:
            raise CallFailed(setup.problem or "The Chronos settings changed; try again.", 401)
        if token.expires is not None and token.expires <= now:
            raise CallFailed(
                f"The Nous token in {token.source} expired {times.relative(token.expires, now)}; "
                "Hermes renews it at its next call to Nous, and hermes-tui never does.",
                401,
            )
        return token


def _timer(item: object) -> Timer | None:
    if not isinstance(item, dict):
        return None
    job_id, instant = item.get("job_id"), read_instant(item.get("fire_at"))
    if not job_id or not isinstance(job_id, str) or instant is None:
        return None
    return Timer(job_id, item["fire_at"], instant, str(item.get("schedule_id") or ""))


def _with_offset(fire_at: str) -> str:
    """Verbatim, unless it has no offset: that means this host's time, which NAS cannot know."""
    moment = datetime.fromisoformat(fire_at)
    return fire_at if moment.tzinfo else moment.astimezone().isoformat()


async def check_keys(setup: Chronos) -> tuple[bool, str]:
    """Whether the keys that verify a fire can be had, and a sentence that says so."""
    source = setup.nas_jwks_url
    if not source:
        return False, "nas_jwks_url is not set, so every fire is refused; set it."
    if jwks.is_pem(source):
        return True, "The public key is in the settings."
    try:
        keys = await jwks.fetch(source, QUICK.timeout)
    except CallFailed as error:
        return False, str(error)
    return bool(keys), f"{source} holds {text.count(len(keys), 'key')}."
