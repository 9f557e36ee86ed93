from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chronos_rig import Signer, Stub, bearer, http

LATER = "2090-01-01T09:00:00.120000+05:30"
LATER_STILL = "2091-01-01T00:00:00Z"


def test_provision_upserts_and_list_echoes_the_time_verbatim(account):
    first = account.provision("a", LATER).json()["schedule_id"]
    assert account.provision("a", LATER).json()["schedule_id"] == first
    assert account.list().json() == {
        "armed": [{"job_id": "a", "fire_at": LATER, "schedule_id": first}]
    }
    assert account.provision("a", LATER_STILL).json()["schedule_id"] != first
    assert account.armed() == {"a": LATER_STILL}


def test_the_same_dedup_key_changes_nothing(account):
    account.provision("a", LATER, dedup_key="k")
    account.provision("a", LATER_STILL, dedup_key="k")
    assert account.armed() == {"a": LATER}


def test_cancel_is_idempotent(account):
    job_id = "é'\"; DROP TABLE timers"
    account.provision(job_id, LATER)
    assert account.armed() == {job_id: LATER}
    for _ in range(2):
        assert account.post("cancel", job_id=job_id).json() == {"ok": True}
    assert account.armed() == {}


def test_no_agent_sees_or_touches_the_timers_of_another(nas, account, callback):
    other = nas.add(f"{account.id}-other", callback.url)
    account.provision("a", LATER)
    assert other.armed() == {}
    other.provision("a", LATER_STILL, agent_id=account.id)
    assert other.armed() == {"a": LATER_STILL}
    other.post("cancel", job_id="a", agent_id=account.id)
    assert account.armed() == {"a": LATER}


@pytest.mark.parametrize("token", ["x", "nas_unknown", "a.b.c"])
def test_an_unknown_token_gets_401(account, token):
    stranger = account._replace(token=token)
    replies = stranger.list(), stranger.provision("a", LATER), stranger.post("cancel", job_id="a")
    assert [reply.status_code for reply in replies] == [401] * 3
    assert http.get(f"{account.nas.url}/api/agent-cron/list").status_code == 401


def test_only_the_registered_callback_is_accepted(account, keep):
    reply = account.provision("a", LATER, agent_callback_url=keep(Stub()).url)
    assert reply.status_code == 403
    assert account.callback_url in reply.json()["error"]
    assert account.armed() == {}
    assert account.provision("a", LATER, agent_callback_url=account.callback_url + "/").is_success


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"[]", 400),
        (b"\xff\xfe{", 400),
        (b"[" * 10_000, 400),
        (b'{"fire_at": "2090-01-01T00:00:00Z"}', 400),
        (b'{"job_id": 7, "fire_at": "2090-01-01T00:00:00Z"}', 400),
        (b'{"job_id": "\\ud800", "fire_at": "2090-01-01T00:00:00Z"}', 400),
        (b'{"job_id": "%s", "fire_at": "2090-01-01T00:00:00Z"}' % (b"a" * 513), 400),
        (b'{"job_id": "a", "fire_at": "soon"}', 400),
        (b'{"job_id": "a", "fire_at": "2090-01-01T00:00:00"}', 400),
        (b" " * 17_000, 413),
        ([b" " * 9000] * 2, 413),
    ],
    ids=range(12),
)
def test_a_bad_body_arms_nothing(account, body, status):
    url = f"{account.nas.url}/api/agent-cron/provision"
    reply = http.post(url, content=body, headers=bearer(account.token))
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert account.armed() == {}


def test_the_limit_on_timers_holds_under_concurrent_calls(account):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda n: account.provision(f"j{n}", LATER), range(50)))
    assert sorted(reply.status_code for reply in replies) == [200] * 40 + [409] * 10
    assert account.provision(next(iter(account.armed())), LATER_STILL).is_success


def test_health(nas):
    assert http.get(f"{nas.url}/health").json() == {"status": "ok"}


def test_an_issuers_tokens_identify_registered_agents(own_nas, callback, keep):
    signer = Signer()
    issuer = keep(Stub(lambda call: (200, {"keys": [signer.jwk]})))
    own_nas.start("--issuer", "login", "--issuer-jwks-url", issuer.url, "--issuer-audience", "nas")
    account = own_nas.add("one", callback.url, sid="session-1")
    own_nas.add("two", callback.url)
    account.provision("a", LATER)

    def as_(signer=signer, **claims):
        return account._replace(token=signer.mint(**{"iss": "login", "aud": "nas"} | claims))

    assert as_(client_id="agent:one").armed() == {"a": LATER}
    assert as_(client_id="hermes-cli-vps", sid="session-1").armed() == {"a": LATER}
    assert as_(client_id="agent:two", sid="session-1").armed() == {}
    for status, refused in [
        (403, as_(client_id="agent:three")),
        (403, as_(client_id="hermes-cli-vps", sid="session-2")),
        (403, as_(client_id="hermes-cli-vps")),
        (403, as_(client_id="hermes-cli", sid="session-1")),
        (401, as_(client_id="agent:one", iss="other")),
        (401, as_(client_id="agent:one", aud="other")),
        (401, as_(client_id="agent:one", exp=1)),
        (401, as_(Signer(), client_id="agent:one")),
    ]:
        assert refused.list().status_code == status
    assert len(issuer.calls) == 1
