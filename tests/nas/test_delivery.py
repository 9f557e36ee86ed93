import hashlib
import hmac
import json
import threading
import time
from datetime import datetime

import jwt

from hermes_tui.store.nas import timers
from hermes_tui.store.nas.database import open_nas
from hermes_tui.store.nas.keys import relay_secret_path
from tests.support.chronos_rig import Stub, http, iso, until

LATER = "2090-01-01T00:00:00Z"


def published(nas):
    return jwt.PyJWKSet.from_dict(http.get(f"{nas.url}/.well-known/jwks.json").json())


def claims(account, token):
    key = published(account.nas)[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["ES256"], audience=f"agent:{account.id}", issuer=account.nas.url)


def hold(stub):
    """Make a stub keep its callers waiting until the returned event is set."""
    release = threading.Event()
    stub.answer = lambda call: (202 if release.wait(60) else 500, {})
    return release


def test_a_timer_fires_once_and_not_early_with_a_90_second_token(account, callback):
    account.provision("moved", iso(3600))
    fire_at = iso(0.3)
    account.provision("moved", fire_at)
    until(lambda: not account.armed())
    [call] = callback.calls
    assert (call.path, call.body) == ("/api/cron/fire", {"job_id": "moved", "fire_at": fire_at})
    assert call.at >= datetime.fromisoformat(fire_at).timestamp()
    token = claims(account, call.token)
    assert (token["purpose"], token["exp"] - token["nbf"]) == ("cron_fire", 90)
    assert call.token not in account.nas.log
    assert account.token not in account.nas.log


def test_clearing_a_fired_timer_keeps_its_successor(account, callback):
    release = hold(callback)
    account.provision("a", iso())
    until(lambda: callback.calls)
    account.provision("a", LATER)
    release.set()
    until(lambda: f"Delivered a to {account.id}" in account.nas.log)
    assert account.armed() == {"a": LATER}


def test_a_refusal_is_retried_and_stays_visible(account, callback, keep):
    elsewhere = keep(Stub())
    answers = iter([(307, {}, {"Location": elsewhere.url}), (202, {})])
    callback.answer = lambda call: next(answers)
    account.provision("a", iso())
    until(lambda: not account.armed())
    [failure] = account.nas.failures(account.id)
    assert (failure.error, failure.attempts, failure.outcome) == ("HTTP 307", 1, "delivered")
    assert callback.calls[1].at - callback.calls[0].at >= 1
    assert elsewhere.calls == []


def test_retries_end_and_the_timer_can_be_armed_again(own_nas, callback, cli):
    own_nas.start("--retry-for", 0.5)
    account = own_nas.add("one", callback.url)
    callback.answer = lambda call: (500, {})
    fire_at = iso()
    account.provision("a", fire_at)
    until(lambda: not account.armed())
    [failure] = json.loads(cli("nas", "failures", "--json").out)
    assert (failure["outcome"], failure["attempts"], len(callback.calls)) == ("gave up", 2, 2)
    assert "gave up  HTTP 500" in cli("nas", "failures").out
    callback.answer = lambda call: (202, {})
    account.provision("a", fire_at)
    until(lambda: len(callback.calls) == 3)


def test_a_slow_agent_delays_no_other_and_a_queued_timer_can_be_cancelled(account, callback, keep):
    release = hold(callback)
    for n in range(30):
        account.provision(f"j{n}", iso())
    quick = keep(Stub())
    other = account.nas.add(f"{account.id}-quick", quick.url)
    other.provision("a", iso())
    until(lambda: not other.armed())
    assert len(quick.calls) == 1
    assert len(callback.calls) <= 8
    account.post("cancel", job_id="j29")
    release.set()
    until(lambda: not account.armed())
    assert sorted(c.body["job_id"] for c in callback.calls) == sorted(f"j{n}" for n in range(29))


def test_timers_and_keys_survive_kill_9_even_in_mid_delivery(own_nas, callback):
    account = own_nas.start().add("one", callback.url)
    release = hold(callback)
    account.provision("later", LATER)
    account.provision("now", iso())
    until(lambda: callback.calls)
    own_nas.kill()
    release.set()
    own_nas.start()
    until(lambda: account.armed() == {"later": LATER})
    assert [call.body["job_id"] for call in callback.calls] == ["now", "now"]
    assert claims(account, callback.calls[0].token)
    assert own_nas.stop() == 0


def test_rotation_needs_no_restart_and_keeps_the_old_key_until_revoked(account, callback, cli):
    def fire():
        account.provision("a", iso())
        until(lambda: not account.armed())
        return callback.calls[-1].token

    before = fire()
    assert cli("--home", account.nas.root, "nas", "key", "rotate").status == 0
    after = fire()
    assert jwt.get_unverified_header(before)["kid"] != jwt.get_unverified_header(after)["kid"]
    assert claims(account, before) and claims(account, after)
    cli("--home", account.nas.root, "nas", "key", "rotate", "--revoke")
    [key] = http.get(f"{account.nas.url}/.well-known/jwks.json").json()["keys"]
    assert "d" not in key
    assert key["kid"] == jwt.get_unverified_header(fire())["kid"]


def test_an_outside_scheduler_drives_the_relay_only_with_a_good_signature(own_nas, callback, cli):
    account = own_nas.start("--no-scheduler").add("one", callback.url)
    due, later = (
        json.dumps(account.provision(job, at).json()).encode()
        for job, at in [("due", iso()), ("later", LATER)]
    )
    secret = relay_secret_path(own_nas.home).read_text().strip()

    def sign(body, skew=0, secret=secret):
        stamp = int(time.time() + skew)
        digest = hmac.new(secret.encode(), f"{stamp}.".encode() + body, hashlib.sha256)
        return f"t={stamp},v1={digest.hexdigest()}"

    def relay(body, signature):
        headers = {"X-Relay-Signature": signature}
        return http.post(f"{own_nas.url}/api/agent-cron/relay", content=body, headers=headers)

    for signature in [
        "",
        "t=,v1=",
        b"t=1,v1=\xe9",
        sign(due, -400),
        sign(due, 400),
        sign(later),
        sign(due, secret="0" * 64),
        sign(due, secret=account.token),
        f"t={int(time.time())},{sign(due, -100).partition(',')[2]}",
    ]:
        assert relay(due, signature).status_code == 401
    early = relay(later, sign(later))
    assert (early.status_code, "retry-after" in early.headers) == (425, True)
    assert callback.calls == []
    assert relay(due, sign(due)).json()["status"] == "delivered"
    assert relay(due, sign(due)).json()["status"] == "gone"
    assert len(callback.calls) == 1
    cli("nas", "key", "rotate", "--relay")
    assert relay(due, sign(due)).status_code == 401


def test_the_failures_kept_are_bounded(own_nas, callback, monkeypatch):
    monkeypatch.setattr(timers, "FAILURES_KEPT", 3)
    own_nas.add("one", callback.url)
    with open_nas(own_nas.home, write=True) as db, db.writing():
        for n in range(5):
            timer = timers.find_timer(db, timers.arm(db, "one", f"j{n}", LATER, 0, "k", 10))
            timers.record_failure(db, timer, "HTTP 500", 1, 2)
        timers.cancel(db, "one", "j3")
    kept = [(failure.job_id, failure.outcome) for failure in own_nas.failures("one")]
    assert kept == [("j4", "retrying"), ("j3", "withdrawn"), ("j2", "retrying")]
