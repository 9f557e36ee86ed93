"""Tells which agent a bearer token stands for."""

from typing import NamedTuple

from starlette.exceptions import HTTPException

from hermes_tui.store.database import Database
from hermes_tui.store.nas.agents import TOKEN_PREFIX, Agent, agent_with_token, find_agent
from hermes_tui.web.requests import unauthorized
from hermes_tui.web.tokens import BadToken, KeySet, verify

BOOTSTRAP_CLIENT = "hermes-cli-vps"


class Issuer(NamedTuple):
    """A login service whose JWTs identify agents."""

    name: str
    keys: KeySet
    audience: str | None


async def identify(db: Database, issuer: Issuer | None, token: str) -> Agent:
    if issuer is None or not token or token.startswith(TOKEN_PREFIX):
        agent = agent_with_token(db, token)
        if agent is None:
            raise unauthorized("Unknown token; `hermes-tui nas agent add` issues one.")
        return agent
    try:
        claims = await verify(token, issuer.keys, issuer.name, issuer.audience)
    except BadToken as reason:
        raise unauthorized(f"The token was refused: {reason}.") from None
    client, sid = claims.get("client_id") or claims.get("azp"), claims.get("sid")
    agent = None
    if client == BOOTSTRAP_CLIENT and isinstance(sid, str):
        agent = find_agent(db, "sid", sid)
    elif isinstance(client, str) and client.startswith("agent:"):
        agent = find_agent(db, "id", client.removeprefix("agent:"))
    if agent is None:
        raise HTTPException(403, "invalid_client")  # the word that Hermes looks for
    return agent
