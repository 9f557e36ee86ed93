"""The agents that a NAS knows. A token is shown once; only its hash is kept."""

import hashlib
import re
import secrets
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from hermes_tui.model.errors import Refused
from hermes_tui.store.database import Database

TOKEN_PREFIX = "nas_"
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_URL_CHARACTERS = re.compile(r"[A-Za-z0-9._~:/%\[\]+=,-]{1,500}")
_COLUMNS = "id, callback_url, sid, created_at"


class Agent(NamedTuple):
    id: str
    callback_url: str
    sid: str | None
    """The session of a bootstrap token that stands for this agent."""
    created_at: float

    @property
    def audience(self) -> str:
        return f"agent:{self.id}"


def base_url(text: str) -> str:
    """An http(s) URL that paths can be appended to, or `Refused`."""
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not _URL_CHARACTERS.fullmatch(url):
        raise Refused(
            "Give the URL as http://HOST:PORT or https://HOST/PATH, "
            "in ASCII and without a login, query or fragment."
        )
    return url


def add_agent(
    db: Database,
    agent_id: str,
    callback_url: str,
    now: float,
    *,
    sid: str | None = None,
    replace: bool = False,
) -> tuple[Agent, str]:
    """Register an agent, and return it with its token. One that is replaced keeps its timers."""
    agent_id = agent_id.removeprefix("agent:")
    if not _ID.fullmatch(agent_id):
        raise Refused(f"{agent_id!r} is not an agent id: use 1 to 128 of A-Z, a-z, 0-9, . - and _.")
    callback_url = base_url(callback_url).removesuffix("/api/cron/fire")
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    with db.writing():
        old = find_agent(db, "id", agent_id)
        if old and not replace:
            raise Refused(
                f"Agent {agent_id} exists; add --replace to give it a new token and callback."
            )
        holder = find_agent(db, "sid", sid) if sid else None
        if holder and holder.id != agent_id:
            raise Refused(f"That sid belongs to agent {holder.id}; remove that agent first.")
        agent = Agent(agent_id, callback_url, sid or None, now)
        if old:
            agent = agent._replace(sid=sid or old.sid, created_at=old.created_at)
        db.execute("REPLACE INTO agents VALUES (?, ?, ?, ?, ?)", (*agent, _hash(token)))
    return agent, token


def remove_agent(db: Database, agent_id: str) -> int:
    """Forget an agent, and return how many timers went with it."""
    with db.writing():
        require_agent(db, agent_id)
        db.execute("DELETE FROM agents WHERE id = ?", (agent_id,))
        db.execute("DELETE FROM failures WHERE agent_id = ?", (agent_id,))
        return db.execute("DELETE FROM timers WHERE agent_id = ?", (agent_id,)).rowcount


def find_agent(db: Database, by: Literal["id", "sid", "token_hash"], value: str) -> Agent | None:
    rows = db.rows(f"SELECT {_COLUMNS} FROM agents WHERE {by} = ?", (value,))
    return Agent(*rows[0]) if rows else None


def require_agent(db: Database, agent_id: str) -> Agent:
    agent = find_agent(db, "id", agent_id)
    if agent is None:
        raise Refused(f"There is no agent {agent_id!r}; `hermes-tui nas agent list` shows them.")
    return agent


def agent_with_token(db: Database, token: str) -> Agent | None:
    return find_agent(db, "token_hash", _hash(token))


def list_agents(db: Database) -> list[tuple[Agent, int]]:
    """Each agent with its number of timers."""
    rows = db.rows(
        f"SELECT {_COLUMNS}, (SELECT count(*) FROM timers WHERE agent_id = agents.id)"
        " FROM agents ORDER BY id"
    )
    return [(Agent(*row[:-1]), row[-1]) for row in rows]


def _hash(token: str) -> str:
    # 256 random bits need no salt and no slow hash.
    return hashlib.sha256(token.encode()).hexdigest()
