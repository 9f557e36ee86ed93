"""`hermes-tui nas`: serve a NAS, and look after its agents, timers and keys."""

import argparse
import json
import time
from collections.abc import Callable, Sequence

from hermes_tui.cli import serving
from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.output import say, say_json, say_table, warn
from hermes_tui.model import text, times
from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home
from hermes_tui.store.nas import agents, timers
from hermes_tui.store.nas.database import open_nas, public_url

PORT = 9120
_ROWS = 100
_SETTINGS = """\
Agent {id} is registered. Its token is shown only now.

For `hermes-tui cron serve`, in <the agent's Hermes home>/hermes-tui/settings.toml (chmod 600):

[chronos]
token = "{token}"
portal_url = "{portal_url}"
callback_url = "{callback_url}"
expected_audience = "{expected_audience}"
nas_jwks_url = "{nas_jwks_url}"

Or for Hermes itself, in its config.yaml:

cron:
  provider: chronos
  chronos:
    portal_url: "{portal_url}"
    callback_url: "{callback_url}"
    expected_audience: "{expected_audience}"
    nas_jwks_url: "{nas_jwks_url}"

and in its auth.json (chmod 600), where it takes the place of any Nous login:

{auth}"""


def configure(parser: argparse.ArgumentParser, words: Sequence[str] | None) -> None:
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    _configure_serve(_verb(verbs, "serve", _serve, "hold agents' timers and call them back"))

    agent_verbs = _group(verbs, "agent", "register the agents that may use this NAS")
    add = _verb(agent_verbs, "add", _add_agent, "register an agent; print its token and settings")
    add.add_argument("id", help="a name for it; its audience is agent:ID")
    add.add_argument(
        "--callback-url", required=True, metavar="URL", help="the only URL that NAS will call"
    )
    add.add_argument("--sid", help="also accept the issuer's bootstrap tokens with this sid")
    add.add_argument(
        "--replace", action="store_true", help="renew an agent's token and URL; keep its timers"
    )
    add_json(add)
    add_json(_verb(agent_verbs, "list", _list_agents, "list the agents"))
    remove = _verb(agent_verbs, "remove", _remove_agent, "remove an agent and its timers")
    remove.add_argument("id")

    for listing in (
        _verb(verbs, "timers", _list_timers, "list the armed timers, the soonest first"),
        _verb(verbs, "failures", _list_failures, "list failed deliveries, the newest first"),
    ):
        listing.add_argument("--agent", metavar="ID", help="only this agent's")
        listing.add_argument(
            "--limit", type=int, metavar="N", help=f"0 for all (default: {_ROWS}; all with --json)"
        )
        add_json(listing)

    key_verbs = _group(verbs, "key", "list or replace the keys")
    add_json(_verb(key_verbs, "list", _list_keys, "list the published signing keys"))
    rotate = _verb(key_verbs, "rotate", _rotate, "sign with a new key; NAS need not restart")
    which = rotate.add_mutually_exclusive_group()
    which.add_argument("--revoke", action="store_true", help="unpublish the old keys at once")
    which.add_argument("--relay", action="store_true", help="replace the relay's secret instead")


def _group(
    verbs: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str
) -> "argparse._SubParsersAction[argparse.ArgumentParser]":
    parser = verbs.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(title="verbs", metavar="VERB", required=True)


def _verb(
    verbs: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    run: Callable[[Home, argparse.Namespace], int],
    summary: str,
) -> argparse.ArgumentParser:
    parser = verbs.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def _configure_serve(parser: argparse.ArgumentParser) -> None:
    serving.add_listen_options(parser, PORT)
    add = parser.add_argument
    add("--public-url", metavar="URL", help="where agents reach it (default: where it listens)")
    add("--issuer", metavar="ISS", help="also identify agents by JWTs with this iss")
    add("--issuer-jwks-url", metavar="URL", help="that issuer's keys")
    add("--issuer-audience", metavar="AUD", help="require this aud in its tokens")
    add(
        "--max-timers",
        type=int,
        default=10_000,
        metavar="N",
        help="for each agent (default: %(default)s)",
    )
    add(
        "--retry-for",
        type=serving.seconds,
        default=86_400,
        metavar="SECONDS",
        help="give a failing delivery up after this long (default: %(default)s)",
    )
    add("--no-scheduler", action="store_true", help="leave the relay to an outside scheduler")


def _serve(home: Home, args: argparse.Namespace) -> int:
    import asyncio

    from hermes_tui.nas.identity import Issuer
    from hermes_tui.nas.serve import Options, serve_nas
    from hermes_tui.web.server import listen, local_url
    from hermes_tui.web.tokens import KeySet

    home.require_writable()
    issuer = None
    if args.issuer and args.issuer_jwks_url:
        issuer = Issuer(args.issuer, KeySet(args.issuer_jwks_url), args.issuer_audience)
    elif args.issuer or args.issuer_jwks_url or args.issuer_audience:
        raise Failure("To accept an issuer's tokens, give both --issuer and --issuer-jwks-url.")
    serving.log_to_stderr()
    with listen(args.host, args.port, args.fd, home.env) as listener:
        url = local_url(listener)
        public = agents.base_url(args.public_url or url)
        options = Options(public, issuer, args.max_timers, args.retry_for, not args.no_scheduler)
        asyncio.run(serve_nas(home, listener, options, lambda: serving.announce("NAS", url)))
    return 0


def _add_agent(home: Home, args: argparse.Namespace) -> int:
    with open_nas(home, create=True) as db:
        agent, token = agents.add_agent(
            db, args.id, args.callback_url, time.time(), sid=args.sid, replace=args.replace
        )
        served_at = public_url(db)
    portal = served_at or f"http://127.0.0.1:{PORT}"
    settings = {
        "token": token,
        "portal_url": portal,
        "callback_url": agent.callback_url,
        "expected_audience": agent.audience,
        "nas_jwks_url": f"{portal}/.well-known/jwks.json",
    }
    # Hermes arms nothing without an expiry, and would try to refresh the token near one.
    login = {"access_token": token, "expires_at": "2099-01-01T00:00:00+00:00"}
    auth = {"providers": {"nous": login | {"portal_base_url": portal}}}
    if args.json:
        say_json({"id": agent.id, "chronos": settings, "auth": auth})
    else:
        say(_SETTINGS.format(id=agent.id, auth=json.dumps(auth, indent=2), **settings))
    if served_at is None:
        warn(f"This NAS has not run yet; if it will not be at {portal}, change that URL above.")
    return 0


def _list_agents(home: Home, args: argparse.Namespace) -> int:
    with open_nas(home) as db:
        found = agents.list_agents(db)
    if args.json:
        say_json([agent._asdict() | {"timers": count} for agent, count in found])
    elif not found:
        say("No agents; register one with `hermes-tui nas agent add`.")
    else:
        say_table(
            ("AGENT", "CALLBACK", "TIMERS", "SID", "ADDED"),
            ((a.id, a.callback_url, n, a.sid, times.local(a.created_at)) for a, n in found),
        )
    return 0


def _remove_agent(home: Home, args: argparse.Namespace) -> int:
    with open_nas(home, write=True) as db:
        count = agents.remove_agent(db, args.id)
    say(f"Removed agent {args.id} and {text.count(count, 'timer')}.")
    return 0


def _limit(args: argparse.Namespace) -> int:
    if args.limit is None:
        return -1 if args.json else _ROWS
    return int(args.limit) or -1


def _say_rows(header: Sequence[str], rows: Sequence[Sequence[object]], limit: int) -> None:
    say_table(header, rows)
    if len(rows) == limit:
        say(f"Showing the first {limit:,}; --limit 0 shows all.")


def _list_timers(home: Home, args: argparse.Namespace) -> int:
    with open_nas(home) as db:
        if args.agent:
            agents.require_agent(db, args.agent)
        found = timers.list_timers(db, args.agent, _limit(args))
    now = time.time()
    if args.json:
        say_json([timer._asdict() for timer in found])
    elif not found:
        say("No timers are armed.")
    else:
        rows = [
            (t.agent_id, t.job_id, t.fire_at, times.relative(t.due_at, now, 2), t.attempts)
            for t in found
        ]
        _say_rows(("AGENT", "JOB", "FIRE AT", "NEXT TRY", "FAILED"), rows, _limit(args))
    return 0


def _list_failures(home: Home, args: argparse.Namespace) -> int:
    with open_nas(home) as db:
        if args.agent:
            agents.require_agent(db, args.agent)
        found = timers.list_failures(db, args.agent, _limit(args))
    now = time.time()
    if args.json:
        say_json([failure._asdict() for failure in found])
    elif not found:
        say("No delivery has failed.")
    else:
        rows = [
            (f.agent_id, f.job_id, times.relative(f.failed_at, now), f.attempts, f.outcome, f.error)
            for f in found
        ]
        _say_rows(("AGENT", "JOB", "LAST FAILED", "FAILED", "NOW", "ERROR"), rows, _limit(args))
    return 0


def _list_keys(home: Home, args: argparse.Namespace) -> int:
    from hermes_tui.store.nas.keys import published_keys

    keys = published_keys(home, time.time())
    if args.json:
        say_json(
            [{"kid": k.kid, "created_at": k.created_at, "retired_at": k.retired_at} for k in keys]
        )
    else:
        say_table(
            ("KID", "CREATED", "STATE"),
            (
                (key.kid, times.local(key.created_at), "retired" if key.retired_at else "signing")
                for key in keys
            ),
        )
    return 0


def _rotate(home: Home, args: argparse.Namespace) -> int:
    from hermes_tui.store.nas import keys

    open_nas(home).close()  # a mistyped home must not look like a rotation
    if args.relay:
        keys.rotate_relay_secret(home)
        say(f"The relay has a new secret, in {keys.relay_secret_path(home)}.")
    else:
        key = keys.rotate_key(home, time.time(), revoke=args.revoke)
        old = "are revoked" if args.revoke else f"stay valid for {times.span(keys.GRACE_SECONDS)}"
        say(f"Fires are now signed with key {key.kid}; older keys {old}.")
    return 0
