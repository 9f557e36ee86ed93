"""The fire webhook, with tokens minted here and a NAS that only notes what it is told."""

import asyncio
import base64
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from jwt.algorithms import OKPAlgorithm, RSAAlgorithm

from hermes_tui.chronos.webhook import Call, webhook_app
from hermes_tui.store.settings import save_settings
from hermes_tui.web import tokens
from hermes_tui.web.tokens import BadToken, KeySet, verify
from tests.support.chronos_rig import Agent, Jobs, Signer, Stub, bearer, http, iso, until


class Portal(Stub):
    """Holds timers and publishes keys, but never fires."""

    def __init__(self):
        super().__init__(self.reply)
        self.signer = Signer()
        self.keys = [self.signer.jwk]
        self.armed = {}
        self.claims = {"iss": self.url, "aud": "agent:test", "purpose": "cron_fire"}

    def reply(self, call):
        if call.path.endswith("provision"):
            self.armed[call.body["job_id"]] = call.body["fire_at"]
        elif call.path.endswith("cancel"):
            self.armed.pop(call.body["job_id"], None)
        armed = [{"job_id": job, "fire_at": at} for job, at in dict(self.armed).items()]
        return 200, {"keys": self.keys, "armed": armed}

    def mint(self, **claims):
        return self.signer.mint(**self.claims | claims)

    def fetches(self):
        return sum(call.path == "/jwks" for call in self.calls)


@pytest.fixture
def portal(keep, home):
    portal = keep(Portal())
    save_settings(
        home,
        "chronos",
        token="nas_test",
        portal_url=portal.url,
        callback_url=portal.url,
        expected_audience="agent:test",
        nas_jwks_url=f"{portal.url}/jwks",
    )
    return portal


def public_pem(signer):
    return signer.key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def by_hand(header, claims, secret=None):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
    return (
        signed + b"." + encoded(hmac.digest(secret, signed, "sha256") if secret else b"")
    ).decode()


def test_bad_tokens_and_bodies_run_nothing(portal, agent, jobs):
    edwards = ed25519.Ed25519PrivateKey.generate()
    portal.keys.append(OKPAlgorithm.to_jwk(edwards.public_key(), as_dict=True) | {"kid": "ed"})
    portal.keys.append({"kty": "oct", "kid": "shared", "k": "c2hhcmVk"})
    job = jobs.add("a")
    agent.start()
    now = time.time()
    claims = portal.claims | {"exp": now + 90}
    edwards_key = jwt.PyJWK(OKPAlgorithm.to_jwk(edwards, as_dict=True))
    head, _, signature = portal.mint(aud="agent:other").split(".")
    bad = {
        "garbage": "x.y.z",
        "the agent's own token": "nas_test",
        "expired": portal.mint(exp=now - 31),
        "no expiry": portal.mint(exp=None),
        "not yet valid": portal.mint(nbf=now + 600),
        "another audience": portal.mint(aud="agent:other"),
        "no audience": portal.mint(aud=None),
        "another issuer": portal.mint(iss=portal.url + "0"),
        "part of the issuer": portal.mint(iss="http"),
        "no issuer": portal.mint(iss=None),
        "another purpose": portal.mint(purpose="login"),
        "no purpose": portal.mint(purpose=None),
        "another key": Signer().mint(**claims),
        "changed claims": f"{head}.{portal.mint().split('.')[1]}.{signature}",
        "unsigned": by_hand({"alg": "none", "kid": "k1"}, claims),
        "public key as secret": by_hand(
            {"alg": "HS256", "kid": "k1"}, claims, public_pem(portal.signer)
        ),
        "published secret": by_hand({"alg": "HS256", "kid": "shared"}, claims, b"shared"),
        "wrong kind of key": by_hand({"alg": "RS256", "kid": "k1"}, claims, b"x"),
        "no kid": by_hand({"alg": "ES256"}, claims, b"x"),
        "odd header": by_hand({"alg": ["ES256"], "kid": {}}, claims, b"x"),
        "EdDSA": jwt.encode(claims, edwards_key, "EdDSA", {"kid": "ed"}),
        "unknown kid": Signer("k2").mint(**claims),
    }
    body = {"job_id": "a", "fire_at": job.next_run_at}
    statuses = {name: agent.fire(token, **body).status_code for name, token in bad.items()}
    assert statuses == dict.fromkeys(bad, 401)
    url, good = f"{agent.url}/api/cron/fire", portal.mint()
    assert http.post(url, json=body).status_code == 401
    for wrong in ({}, {"job_id": ""}, {"job_id": ["a"]}, {"job_id": "a", "fire_at": "noon"}):
        assert agent.fire(good, **wrong).status_code == 400
    assert http.post(url, content=b"{", headers=bearer(good)).status_code == 400
    assert agent.fire(good, **body, padding="x" * 17_000).status_code == 413

    other = jobs.add("b")
    within_leeway = portal.mint(exp=time.time() - 5, nbf=time.time() + 20)
    reply = agent.fire(within_leeway, job_id="b", fire_at=other.next_run_at)
    assert (reply.status_code, reply.json()) == (202, {"status": "accepted", "job_id": "b"})
    jobs.finished("b")
    assert agent.stop() == 0
    assert (jobs.runs("a"), jobs.get("a")) == (0, job)
    assert not any(token in agent.log for token in [good, *bad.values()])
    assert "Traceback" not in agent.log


def test_50_duplicates_over_3_replicas_run_once(portal, root, jobs, keep):
    job = jobs.add_held("a")
    once = jobs.add("once", once=True)
    replicas = [keep(Agent(root)).start(wait=False) for _ in range(3)]
    for replica in replicas:
        replica.ready()

    def storm():
        def send(n):
            for one in (job, once):
                reply = replicas[n % 3].fire(portal.mint(), job_id=one.id, fire_at=one.next_run_at)
                assert reply.status_code == 202

        with ThreadPoolExecutor(12) as pool:
            list(pool.map(send, range(50)))

    storm()
    until(lambda: jobs.runs("a"))
    jobs.release("a")
    done = jobs.finished("a")
    replicas[0].kill()
    replicas[0].start()
    storm()
    until(lambda: portal.armed == {"a": done.next_run_at})
    for replica in replicas:
        replica.process.terminate()
    assert [replica.wait() for replica in replicas] == [0] * 3
    assert (jobs.runs("a"), jobs.runs("once"), len(jobs.ledger())) == (1, 1, 2)


def test_an_early_fire_waits_for_its_slot_or_is_armed_again(portal, agent, jobs):
    far = jobs.add("far", due=3600)
    agent.start()
    until(lambda: portal.armed.pop("far", None))
    near = jobs.add("near", due=0.5)
    for job in (far, near):
        agent.fire(portal.mint(), job_id=job.id, fire_at=job.next_run_at)
    agent.fire(portal.mint(), job_id="far")
    assert agent.fire(portal.mint(), job_id="unknown").status_code == 202
    jobs.finished("near")
    assert jobs.ledger("near")[0].began >= near.next_run
    until(lambda: portal.armed.get("far") == far.next_run_at)
    assert jobs.runs("far") == 0


def test_a_fire_waits_for_estop_and_for_the_run_before_it(portal, agent, jobs, root):
    jobs.add_held("a")
    (root / "ESTOP").touch()
    agent.start()
    agent.fire(portal.mint(), job_id="a")
    until(lambda: "ESTOP" in agent.log)
    assert jobs.runs("a") == 0
    (root / "ESTOP").unlink()
    until(lambda: jobs.runs("a"))
    overlapping = jobs.set("a", next_run_at=iso())
    agent.fire(portal.mint(), job_id="a", fire_at=overlapping.next_run_at)
    jobs.release("a")
    done = jobs.finished("a")
    until(lambda: portal.armed == {"a": done.next_run_at})
    assert agent.stop() == 0
    assert jobs.runs("a") == 1


def test_a_token_fires_only_the_profiles_that_it_is_for(portal, agent, home, root):
    (root / "hermes-tui" / "settings.toml").unlink()
    login = {"access_token": "made-up", "expires_at": "2099-01-01T00:00:00+00:00"}
    (root / "auth.json").write_text(json.dumps({"providers": {"nous": login}}))
    profiles = {name: Jobs(home, name) for name in ("one", "two")}
    for name, jobs in profiles.items():
        chronos = {"portal_url": portal.url, "callback_url": agent.url}
        chronos |= {"expected_audience": name, "nas_jwks_url": public_pem(portal.signer).decode()}
        config = {"cron": {"provider": "chronos", "chronos": chronos}}
        (jobs.folder / "config.yaml").write_text(json.dumps(config))
        jobs.add("a")
    agent.start().fire(portal.mint(aud="two"), job_id="a")
    profiles["two"].finished("a")
    assert agent.stop() == 0
    assert profiles["one"].runs("a") == 0


async def test_keys_are_cached_and_refetched_at_a_limited_rate(portal):
    now = 1000.0
    keys = KeySet(f"{portal.url}/jwks", lambda: now)

    async def passes(signer):
        try:
            return bool(await verify(signer.mint(**portal.claims), keys, portal.url, "agent:test"))
        except BadToken:
            return False

    assert all(await asyncio.gather(*(passes(portal.signer) for _ in range(20))))
    new = Signer("k2")
    portal.keys = [new.jwk, {"kty": "EC", "kid": "broken"}, "nonsense"]
    assert not any([await passes(new) for _ in range(20)])
    assert portal.fetches() == 1
    now += tokens.REFETCH_SECONDS
    assert await passes(new)
    assert not await passes(portal.signer)
    assert not await passes(Signer("broken"))
    assert portal.fetches() == 2

    portal.answer = lambda call: (500, {})
    now += tokens.FRESH_SECONDS + 1
    assert await passes(new)
    now += tokens.STALE_SECONDS
    assert not await passes(new)


async def test_rsa_keys_are_accepted(portal):
    key = rsa.generate_private_key(65537, 2048)
    portal.keys = [RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "r"}]
    keys, claims = KeySet(f"{portal.url}/jwks"), portal.claims | {"exp": time.time() + 90}
    for algorithm in ("RS256", "RS512"):
        private = jwt.PyJWK(RSAAlgorithm.to_jwk(key, as_dict=True), algorithm)
        token = jwt.encode(claims, private, algorithm, {"kid": "r"})
        assert await verify(token, keys, portal.url, "agent:test") == claims


async def test_the_verifier_can_be_swapped():
    async def by_password(token):
        if token != "sesame":
            raise BadToken("wrong")
        return ["default"]

    calls = []
    app = webhook_app(by_password, lambda call: calls.append(call) or len(calls) == 1)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        replies = [
            await client.post("http://agent/api/cron/fire", json={"job_id": "a"}, headers=bearer(t))
            for t in ("barley", "sesame", "sesame")
        ]
    assert [reply.status_code for reply in replies] == [401, 202, 503]
    assert calls[0] == Call(("default",), "a", None)
