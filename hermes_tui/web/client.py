"""Outgoing JSON calls: over HTTPS or to loopback, bounded in time and size, with no redirect."""

import asyncio
import ipaddress
import json
import ssl
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from hermes_tui.model import text
from hermes_tui.model.errors import Failure
from hermes_tui.model.token import Token
from hermes_tui.store.files import MIB
from hermes_tui.version import VERSION

MAX_ANSWER_BYTES = MIB


class CallFailed(Failure):
    """`status` is the HTTP status, or None if there was no answer."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


def open_http(url: str) -> httpx.AsyncClient:
    """A client for an HTTPS or loopback `url` that follows no redirect; else `CallFailed`.

    For HTTPS this loads certificates, which blocks for some milliseconds.
    """
    try:
        parts = httpx.URL(url)
        if parts.userinfo:
            raise CallFailed(f"The URL of {parts.host} holds a user name or password; take it out.")
        usable = parts.scheme in ("http", "https") and bool(parts.host)
        usable = usable and 0 <= (parts.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise CallFailed(f"{url!r} is not a URL such as https://host; correct it.")
    if parts.scheme == "http" and not is_loopback(parts.host):
        raise CallFailed(f"Nothing is sent to {url}: use HTTPS, or a loopback address.")
    return client_for(parts)


def client_for(url: httpx.URL) -> httpx.AsyncClient:
    """As `open_http`, for a `url` that has been checked, and plain HTTP to any host."""
    secure = url.scheme == "https"
    try:
        return httpx.AsyncClient(
            verify=httpx.create_ssl_context()
            if secure
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy could read the token of a plain request, and cannot reach our loopback.
            trust_env=secure and not is_loopback(url.host),
            follow_redirects=False,
            timeout=None,
            headers={"User-Agent": f"hermes-tui/{VERSION}", "Accept-Encoding": "identity"},
        )
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise CallFailed(
            f"Cannot prepare a connection to {url.host} ({type(error).__name__}); "
            "check the proxy and certificate variables."
        ) from None


def is_loopback(host: str) -> bool:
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
                        raise CallFailed(too_long, response.status_code)
            finally:
                await response.aclose()
    except TimeoutError:
        raise CallFailed(f"{url} did not answer within {timeout:g} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        cause = safe(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            cause += "; for a certificate of your own, name its issuer's in SSL_CERT_FILE"
        raise CallFailed(f"Cannot reach {url}: {cause}.") from None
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
    raise CallFailed(f"{url} answered {status}{detail}.", status, _retry_after(response))


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "").strip()
    try:
        if value.isdigit():
            return min(float(value), 10**9)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
