"""The agent's calls to NAS: list, provision and cancel, with time-outs and retries."""

import asyncio
import ipaddress
import json
import random
import ssl
import time
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Self

import httpx

from hermes_tui.model import text, times
from hermes_tui.model.cron.clock import read_instant
from hermes_tui.model.cron.drift import Timer
from hermes_tui.model.errors import Failure
from hermes_tui.store.cron.chronos import Chronos, Token, read_chronos
from hermes_tui.store.files import MIB
from hermes_tui.store.home import Home
from hermes_tui.version import VERSION

MAX_LIST_BYTES = 32 * MIB
MAX_ANSWER_BYTES = MIB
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


class NasError(Failure):
    """`status` is the HTTP status, or None if there was no answer."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


def open_http(url: str) -> httpx.AsyncClient:
    """A client for an HTTPS or loopback `url` that follows no redirect; else `NasError`.

    For HTTPS this loads certificates, which blocks for some milliseconds.
    """
    try:
        parts = httpx.URL(url)
        usable = parts.scheme in ("http", "https") and parts.host and not parts.userinfo
        usable = usable and 0 <= (parts.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise NasError(f"{url!r} is not a URL such as https://host; correct the Chronos settings.")
    local = _is_loopback(parts.host)
    if parts.scheme == "http" and not local:
        raise NasError(f"Nothing is sent to {url}: use HTTPS, or a loopback address.")
    try:
        plain = parts.scheme == "http"
        return httpx.AsyncClient(
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else httpx.create_ssl_context(),
            trust_env=not local,
            follow_redirects=False,
            timeout=None,
            headers={"User-Agent": f"hermes-tui/{VERSION}", "Accept-Encoding": "identity"},
        )
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise NasError(
            f"Cannot prepare a connection to {url} ({type(error).__name__}); "
            "check the proxy and certificate variables."
        ) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def exchange(
    http: httpx.AsyncClient,
    url: str,
    timeout: float,
    *,
    body: dict[str, str] | None = None,
    token: Token | None = None,
    limit: int = MAX_ANSWER_BYTES,
) -> Any:
    """One GET, or a POST of `body`. Returns the JSON of a 2xx answer, or None if it has none."""

    def safe(said: object) -> str:
        return text.line(token.struck_from(str(said)) if token else said, 200)

    request = http.build_request("GET", url)
    if body is not None:
        headers = {"Content-Type": "application/json"}
        request = http.build_request("POST", url, content=json.dumps(body), headers=headers)
    if token:
        request.headers["Authorization"] = token.header()
    data = bytearray()
    try:
        async with asyncio.timeout(timeout):
            response = await http.send(request, stream=True)
            try:
                async for chunk in response.aiter_raw():
                    data += chunk
                    if len(data) > limit:
                        too_long = f"The answer from {url} is over the limit of {limit // MIB} MiB."
                        raise NasError(too_long, response.status_code)
            finally:
                await response.aclose()
    except TimeoutError:
        raise NasError(f"{url} did not answer within {timeout:g} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        raise NasError(f"Cannot reach {url}: {safe(error) or type(error).__name__}.") from None
    try:
        answer = json.loads(data)
    except (ValueError, RecursionError):
        answer = None
    status = response.status_code
    if response.is_success:
        return answer
    said = answer.get("error") if isinstance(answer, dict) else None
    detail = f" ({safe(said)})" if said else ""
    if 300 <= status < 400:
        detail = ", a redirect, which is never followed; configure the final address"
    elif status in (401, 403) and token:
        detail += f"; check the token in {token.source}"
    raise NasError(f"{url} answered {status}{detail}.", status, _retry_after(response))


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "").strip()
    try:
        if value.isdigit():
            return min(float(value), 10**9)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


class NasClient:
    """One agent's connection, used with `async with`. Every method raises `NasError`."""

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
        raise NasError(f"{self._setup.portal} answered with something other than timers.", 200)

    async def provision(self, job_id: str, fire_at: str, callback_url: str) -> None:
        self._home.require_writable()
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
            except NasError as error:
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
                raise NasError(f"NAS asks for a pause of {times.span(left, 2)}; try then.", 429)
            await asyncio.sleep(left)

    def _fresh_token(self) -> Token:
        try:
            setup = read_chronos(self._home, self._setup.profile)
        except Failure as failure:
            raise NasError(str(failure), 401) from None
        token, now = setup.token, time.time()
        if token is None or setup.portal != self._setup.portal:
            raise NasError(setup.problem or "The Chronos settings changed; try again.", 401)
        if token.expires is not None and token.expires <= now:
            raise NasError(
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


async def check_keys(setup: Chronos) -> tuple[bool, str]:
    """Whether the keys that verify a fire can be had, and a sentence that says so."""
    url = setup.nas_jwks_url
    if not url:
        return False, "nas_jwks_url is not set, so every fire is refused; set it."
    if url.startswith("-----BEGIN"):
        return True, "The public key is in the settings."
    try:
        async with await asyncio.to_thread(open_http, url) as http:
            answer = await exchange(http, url, QUICK.timeout)
    except NasError as error:
        return False, str(error)
    keys = answer.get("keys") if isinstance(answer, dict) else None
    if not keys or not isinstance(keys, list):
        return False, f"{url} holds no keys; correct nas_jwks_url."
    return True, f"{url} holds {text.count(len(keys), 'key')}."
