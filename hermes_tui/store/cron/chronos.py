"""A profile's Chronos set-up, and the token that goes with its portal."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from hermes_tui.model.cron.clock import read_instant
from hermes_tui.model.errors import Broken, Missing
from hermes_tui.model.token import Token
from hermes_tui.store import files
from hermes_tui.store.config import read_config
from hermes_tui.store.home import Home
from hermes_tui.store.settings import read_settings, settings_path

DEFAULT_PORTAL = "https://portal.nousresearch.com"


class Chronos(NamedTuple):
    """Hermes's `cron.chronos`, with the `[chronos]` table of our settings over it."""

    profile: str
    chosen: bool = False
    """Whether either file asks for Chronos."""
    portal_url: str = ""
    """As written, since it is also the exact issuer of fire tokens."""
    callback_url: str = ""
    expected_audience: str = ""
    nas_jwks_url: str = ""
    """A URL, or a public key in PEM."""
    token: Token | None = None
    """As it was when this was read, for its source and expiry. To send one, read again."""
    problem: str = ""
    """Why it is chosen but not in use."""

    @property
    def active(self) -> bool:
        return self.chosen and not self.problem

    @property
    def refusal(self) -> str:
        """Why no fire could be verified, or nothing."""
        unset = [key for key in ("expected_audience", "nas_jwks_url") if not getattr(self, key)]
        keys = " and ".join(unset)
        return keys and f"Every fire is refused until you set {keys} in the Chronos settings."

    @property
    def portal(self) -> str:
        return self.portal_url.rstrip("/")


def read_chronos(home: Home, profile: str) -> Chronos:
    """The set-up as the files have it now; `Broken` if one of them cannot be read."""
    config, ours = read_config(home, profile), read_settings(home)
    in_hermes = config.text("cron.provider") == "chronos"
    our_portal, has_our_token = ours.text("chronos.portal_url"), bool(ours.text("chronos.token"))
    if not (in_hermes or our_portal or has_our_token):
        return Chronos(profile)
    their_portal = config.text("cron.chronos.portal_url", DEFAULT_PORTAL if in_hermes else "")
    keys = ("callback_url", "expected_audience", "nas_jwks_url")
    rest = [ours.text(f"chronos.{key}") or config.text(f"cron.chronos.{key}") for key in keys]
    setup = Chronos(profile, True, our_portal or their_portal, rest[0], rest[1], rest[2])
    if re.match(r"[^/]*(//)?[^/]*@", setup.portal_url):
        problem = "portal_url holds a user name or password; take it out."
        return setup._replace(portal_url="", problem=problem)
    try:
        if has_our_token and not our_portal:
            raise Missing(f"{ours.path} has a NAS token but no portal_url beside it; add it.")
        if has_our_token:
            token = _checked(ours.text("chronos.token"), settings_path(home), None)
        elif setup.portal == their_portal.rstrip("/"):
            token = _nous_token(home, profile)
        else:
            raise Missing(
                f"{ours.path} names a portal but no token, and the Nous login goes only to the "
                "portal in Hermes's config.yaml; add the token."
            )
    except Missing as failure:
        return setup._replace(problem=str(failure))
    problem = "" if setup.callback_url else f"callback_url is not set; add it to {config.path}."
    return setup._replace(token=token, problem=problem)


def _nous_token(home: Home, profile: str) -> Token:
    """The stored access token. Refreshing it is Hermes's job: a second refresh ends the login."""
    for folder in dict.fromkeys((home.profile_dir(profile), home.root)):
        path = folder / "auth.json"
        providers = _read_object(path).get("providers")
        login = providers.get("nous") if isinstance(providers, dict) else None
        if isinstance(login, dict):
            break
    if not isinstance(login, dict) or not login.get("access_token"):
        raise Missing(f"There is no Nous login in {path}; log in with `hermes auth add nous`.")
    token = _checked(login["access_token"], path, login.get("expires_at"))
    elsewhere = os.path.expanduser(home.env.get("HERMES_SHARED_AUTH_DIR", "").strip())
    path = Path(elsewhere or home.root / "shared") / "nous_auth.json"
    try:
        shared = _read_object(path)
        fresher = _checked(shared.get("access_token"), path, shared.get("expires_at"))
    except Broken:
        return token  # Hermes passes over a shared login that it cannot use
    is_fresher = shared.get("refresh_token") and (fresher.expires or 0) > (token.expires or 0)
    return fresher if is_fresher else token


def _checked(secret: object, source: Path, expires_at: object) -> Token:
    if not isinstance(secret, str) or not re.fullmatch(r"[!-~]+", secret.strip()):
        raise Broken(f"The token in {source} is not one word of ASCII text; store it again.")
    return Token(secret.strip(), source, read_instant(expires_at))


def _read_object(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(files.read_text(path) or "{}")
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise Broken(f"{path} is not a JSON object; repair it or log in again.")
    return found
