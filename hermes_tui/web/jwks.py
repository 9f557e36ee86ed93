"""Fetches the public keys that an issuer publishes."""

import asyncio
from typing import Any

from hermes_tui.web.client import CallFailed, exchange, open_http


def is_pem(source: str) -> bool:
    """Whether a setting holds the key itself, and not the URL of a key set."""
    return "-----BEGIN" in source


async def fetch(url: str, timeout: float) -> dict[str, dict[str, Any]]:
    """The signing keys by their `kid`, or `CallFailed`."""
    async with await asyncio.to_thread(open_http, url) as http:
        document = await exchange(http, url, timeout)
    entries = document.get("keys") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise CallFailed(f"{url} holds no key set; correct the URL.")
    return {
        entry["kid"]: entry
        for entry in entries
        if isinstance(entry, dict)
        and isinstance(entry.get("kid"), str)
        and entry.get("kty") in ("RSA", "EC")
        and entry.get("use", "sig") == "sig"
    }
