"""NAS's secrets, each in a 0600 file: the keys that sign fires, and the relay's shared secret."""

import json
import secrets
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from hermes_tui.model.errors import Broken, Missing
from hermes_tui.store import files
from hermes_tui.store.home import Home
from hermes_tui.store.nas.database import nas_dir

FORMAT = 1
ALGORITHM = "ES256"
GRACE_SECONDS = 600
"""How long a retired key stays published: well past the life of the last token it signed."""
_SHORTEST_SECRET = 32


class SigningKey(NamedTuple):
    kid: str
    created_at: float
    retired_at: float | None
    private: jwt.PyJWK

    def public_jwk(self) -> dict[str, Any]:
        jwk = ECAlgorithm.to_jwk(self.private.key.public_key(), as_dict=True)
        return jwk | {"kid": self.kid, "alg": ALGORITHM, "use": "sig"}


def keys_path(home: Home) -> Path:
    return nas_dir(home) / "keys.json"


def relay_secret_path(home: Home) -> Path:
    return nas_dir(home) / "relay.secret"


def published_keys(home: Home, now: float) -> list[SigningKey]:
    """The key that signs, then those retired lately. Cheap to call again: it parses on change."""
    path = keys_path(home)
    return [
        key
        for key in _parse(path, files.fingerprint(path))
        if key.retired_at is None or now < key.retired_at + GRACE_SECONDS
    ]


def relay_secret(home: Home) -> bytes:
    path = relay_secret_path(home)
    return _read_secret(path, files.fingerprint(path))


def create_secrets(home: Home, now: float) -> None:
    """Make those that are not there yet, and check the others."""
    if not keys_path(home).exists():
        rotate_key(home, now)
    if not relay_secret_path(home).exists():
        rotate_relay_secret(home)
    published_keys(home, now)
    relay_secret(home)


def rotate_key(home: Home, now: float, *, revoke: bool = False) -> SigningKey:
    """Sign with a new key from now on. With `revoke`, the old ones are unpublished at once."""
    home.require_writable()
    path = keys_path(home)
    with files.locked(path.with_name(".keys.lock"), wait=10):
        old = published_keys(home, now) if path.exists() and not revoke else []
        private = jwt.PyJWK(_jwk(ec.generate_private_key(ec.SECP256R1())))
        new = SigningKey(secrets.token_hex(8), now, None, private)
        keys = [new, *(key._replace(retired_at=key.retired_at or now) for key in old)]
        entries = [key._asdict() | {"private": _jwk(key.private.key)} for key in keys]
        files.replace(path, json.dumps({"version": FORMAT, "keys": entries}, indent=2).encode())
    return new


def rotate_relay_secret(home: Home) -> None:
    home.require_writable()
    files.replace(relay_secret_path(home), f"{secrets.token_hex(32)}\n".encode())


def _jwk(key: ec.EllipticCurvePrivateKey) -> dict[str, Any]:
    return ECAlgorithm.to_jwk(key, as_dict=True)


@lru_cache(maxsize=4)
def _parse(path: Path, _fingerprint: object) -> list[SigningKey]:
    text = files.read_text(path)
    if text is None:
        raise Missing(f"There is no {path}; `hermes-tui nas serve` creates it.")
    try:
        document = json.loads(text)
        files.require_format(path, document["version"], FORMAT)
        keys = [
            SigningKey(**key | {"private": jwt.PyJWK(key["private"])}) for key in document["keys"]
        ]
        if keys[0].retired_at is None:
            return keys
    except (jwt.PyJWTError, ValueError, LookupError, TypeError, AttributeError):
        pass
    raise Broken(f"{path} is damaged; replace it with `hermes-tui nas key rotate --revoke`.")


@lru_cache(maxsize=4)
def _read_secret(path: Path, _fingerprint: object) -> bytes:
    secret = (files.read_text(path) or "").strip()
    if len(secret) < _SHORTEST_SECRET:
        raise Broken(
            f"{path} must hold {_SHORTEST_SECRET} characters or more; "
            "replace it with `hermes-tui nas key rotate --relay`."
        )
    return secret.encode()
