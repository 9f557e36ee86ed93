"""The signature on a relay request: an HMAC over its time and its body."""

import hmac
import re

HEADER = "X-Relay-Signature"
TOLERANCE_SECONDS = 300
_FORM = re.compile(r"t=([0-9]{1,12}),v1=[0-9a-f]{64}")


def sign(secret: bytes, body: bytes, now: float) -> str:
    stamp = int(now)
    return f"t={stamp},v1={hmac.digest(secret, b'%d.%b' % (stamp, body), 'sha256').hex()}"


def is_signed(secret: bytes, body: bytes, signature: str, now: float) -> bool:
    match = _FORM.fullmatch(signature)
    return (
        match is not None
        and abs(now - int(match[1])) <= TOLERANCE_SECONDS
        and hmac.compare_digest(signature, sign(secret, body, int(match[1])))
    )
