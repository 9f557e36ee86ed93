"""The NAS client, its token and reconcile, against a NAS that misbehaves."""

import json
import time
from datetime import datetime
from functools import partial

import pytest

from hermes_tui.chronos import client
from hermes_tui.chronos import reconcile as module
from hermes_tui.chronos.client import NasClient, Patience, check_keys
from hermes_tui.chronos.overview import Overview, look, read_profiles
from hermes_tui.model.errors import Refused
from hermes_tui.store.cron.chronos import read_chronos
from hermes_tui.store.home import find_home
from hermes_tui.store.settings import save_settings
from hermes_tui.web.client import CallFailed, open_http
from tests.support.cron_jobs import iso, once, record, snapshot, write_jobs
from tests.support.faulty_nas import HANG, TOKEN, Fault, FaultyNas

BRISK = Patience(timeout=30, backoff=0.001)
reconcile = partial(module.reconcile, patience=BRISK)
PAUSED = {"enabled": False, "state": "paused"}


def steps(report):
    return [(step.action, step.job_id) for step, _ in report.outcomes]


async def test_reconcile_arms_rearms_and_cancels_then_confirms(home, root, nas):
    new = record("new", next_run_at="2099-01-01T09:00:00.123456+05:30")
    right, moved = record("right"), record("moved")
    write_jobs(root, new, right, moved, record("paused", **PAUSED), record("odd", next_run_at="?"))
    nas.timers.update(dict.fromkeys(("moved", "paused", "gone", "odd"), iso(9)))
    nas.timers["right"] = right["next_run_at"]
    plan = [("re-arm", "moved"), ("arm", "new"), ("cancel", "paused"), ("cancel", "gone")]
    assert steps(await reconcile(home, dry_run=True)) == plan and len(nas.calls) == 1
    told = []
    report = await reconcile(home, progress=lambda *counts: told.append(counts))
    assert report.ok and sorted(steps(report)) == sorted(plan)
    assert told == [(done, 4) for done in range(5)] and nas.calls[-1].verb == "list"
    assert nas.timers.keys() == report.listings[0].timers.keys() == {"new", "right", "moved", "odd"}
    assert next(call.body for call in nas.calls if call.body.get("job_id") == "new") == {
        "job_id": "new",
        "fire_at": new["next_run_at"],
        "agent_callback_url": "http://127.0.0.1:9",
        "dedup_key": f"new:{new['next_run_at']}",
    }
    assert steps(await reconcile(home)) == []


async def test_calls_overlap_within_a_bound(home, root, nas):
    write_jobs(root, *(record(f"j{i}") for i in range(60)))
    nas.delay = 0.05
    assert (await reconcile(home)).ok and len(nas.timers) == 60
    assert 1 < nas.most_at_once <= module.CONCURRENCY


@pytest.mark.parametrize(
    "fault",
    [
        Fault(500),
        Fault(200, b"<html>"),
        Fault(200, {}),
        Fault(200, {"armed": [{"job_id": "gone", "fire_at": "2099-01-01"}, {"job_id": 7}]}),
        Fault(200, {"armed": [{"job_id": "gone", "fire_at": "soon"}]}),
    ],
)
async def test_a_bad_list_cancels_nothing_and_still_arms(home, root, nas, fault):
    write_jobs(root, record("a"))
    nas.timers["gone"] = iso(9)
    nas.fail("list", fault)
    report = await reconcile(home)
    assert "No timer was cancelled" in report.problems[0] and nas.timers.keys() == {"a", "gone"}


@pytest.mark.parametrize(
    ("broken", "left"), [("cron/jobs.json", "a b gone"), ("config.yaml", "a b")]
)
async def test_no_timer_that_an_unreadable_file_may_want_is_cancelled(
    home, root, nas, broken, left
):
    work = root / "profiles" / "work"
    nas.configure(work, token=None)
    write_jobs(root, record("a"))
    write_jobs(work, record("b"))
    (work / broken).write_text("{[")
    nas.timers.update(b=iso(9), gone=iso(9))
    report = await reconcile(home)
    assert broken in report.problems[0] and sorted(nas.timers) == left.split()


async def test_two_logins_that_are_one_agent_spare_each_others_timers(home, root, nas):
    work = root / "profiles" / "work"
    nas.configure(work, token="second-login")
    write_jobs(root, record("a"))
    write_jobs(work, record("b"))
    for profile in ("default", "work", None):
        assert (await reconcile(home, profile)).ok
    assert nas.timers.keys() == {"a", "b"} and not nas.count("cancel")


async def test_cloned_profiles_get_one_timer_for_the_sooner_run(home, root, nas):
    work, sooner = root / "profiles" / "work", record("a", next_run_at=iso(60))
    nas.configure(work, token=None)
    write_jobs(root, record("a"))
    write_jobs(work, sooner)
    assert (await reconcile(home)).ok and nas.timers == {"a": sooner["next_run_at"]}
    listings = (await reconcile(home)).listings
    later, first = Overview(home, read_profiles(home), listings, time.time()).rows
    assert first.verdict.state == "will fire" and later.verdict.state == "unknown"
    assert "Profile work has a job with its id" in later.verdict.evidence


async def test_a_call_whose_answer_was_lost_counts_if_the_list_shows_it(home, root, nas):
    job = record()
    write_jobs(root, job)

    def arm_and_fail(call):
        if call.verb == "provision":
            nas.timers["a"] = job["next_run_at"]
            return Fault(502)
        return None

    nas.before = arm_and_fail
    report = await reconcile(home)
    assert report.ok and steps(report) == [("arm", "a")]


async def test_a_job_is_read_again_just_before_its_call(home, root, nas, monkeypatch):
    monkeypatch.setattr(module, "CONCURRENCY", 1)
    before = [record(name, next_run_at=iso(60 + i)) for i, name in enumerate("abc")]
    after = [record("a"), record("b"), record("c", **PAUSED), record("back", next_run_at=iso(9))]
    write_jobs(root, *before, record("back", **PAUSED))
    nas.timers["back"] = after[3]["next_run_at"]
    nas.before = lambda call: call.verb == "provision" and write_jobs(root, *after) and None
    assert (await reconcile(home)).ok
    sent = [call.body.get("fire_at") for call in nas.calls if call.body]
    assert sent == [job["next_run_at"] for job in (before[0], after[1], after[0])]


async def test_a_one_shot_in_its_run_is_not_armed_again(home, root, nas):
    due, claim = iso(-5), {"at": iso(-4), "by": "elsewhere:1"}
    write_jobs(root, record(schedule=once(due), next_run_at=due, fire_claim=claim))
    assert steps(await reconcile(home)) == []


async def test_a_change_that_nas_only_pretends_to_make_is_a_failure(home, root, nas):
    write_jobs(root, record("a"), record("fired at once", next_run_at=iso(-5)))
    nas.fail("provision", Fault(200, {"schedule_id": "x"}))
    (failure,) = (await reconcile(home)).failures
    assert failure.step.job_id == "a" and "does not show it" in failure.error


@pytest.mark.parametrize(("status", "calls", "ok"), [(503, 3, True), (403, 1, False)])
async def test_only_a_passing_failure_is_retried(home, root, nas, status, calls, ok):
    write_jobs(root, record())
    nas.fail("provision", Fault(status), times=2)
    assert ((await reconcile(home)).ok, nas.count("provision")) == (ok, calls)


async def test_retry_after_is_waited_for_or_reported(home, root, nas):
    write_jobs(root, record())
    nas.fail("list", Fault(429, headers={"Retry-After": "1"}), times=1)
    assert (await reconcile(home)).ok and nas.calls[1].at - nas.calls[0].at >= 1
    nas.calls.clear()
    nas.fail("list", Fault(429, headers={"Retry-After": "Thu, 01 Jan 2099 00:00:00 GMT"}))
    assert "asks for a pause" in (await reconcile(home)).problems[0] and len(nas.calls) == 1


async def test_a_nas_that_refuses_everything_is_not_asked_for_every_job(home, root, nas):
    write_jobs(root, *(record(f"j{i}") for i in range(300)))
    nas.fail("provision", Fault(403))
    report = await reconcile(home)
    assert len(report.failures) == 300 and nas.count("provision") <= 2 * module.CONCURRENCY


async def test_a_hanging_or_endless_answer_ends(home, nas, monkeypatch):
    nas.fail("list", HANG)
    report = await reconcile(home, patience=Patience(0.05, 1))
    assert "did not answer within" in report.problems[0]
    monkeypatch.setattr(client, "MAX_LIST_BYTES", 2**20)
    nas.fail("list", Fault(200, b" " * 2**21))
    assert "over the limit of 1 MiB" in (await reconcile(home)).problems[0]


async def test_read_only_neither_provisions_nor_cancels(root, nas):
    home = find_home(read_only=True)
    write_jobs(root, record())
    async with NasClient(home, read_chronos(home, "default")) as one:
        for call in (reconcile(home), one.cancel("a"), one.provision("a", iso(), "x")):
            with pytest.raises(Refused, match="read-only"):
                await call
    assert nas.calls == [] and steps(await reconcile(home, dry_run=True)) == [("arm", "a")]


async def test_the_token_is_read_for_each_call_and_never_refreshed(home, root, nas):
    async with NasClient(home, read_chronos(home, "default")) as one:
        await one.armed()
        nas.configure(root, "renewed")
        await one.armed()
        shared = {"access_token": "fresher", "refresh_token": "r", "expires_at": "2099-06-01"}
        (root / "shared").mkdir()
        (root / "shared" / "nous_auth.json").write_text(json.dumps(shared))
        await one.armed()
        (root / "shared" / "nous_auth.json").unlink()
        nas.configure(root, expires_at=iso(-120))
        before = snapshot(root)
        with pytest.raises(CallFailed, match="expired 2m ago"):
            await one.armed()
    assert [call.token for call in nas.calls] == [TOKEN, "renewed", "fresher"]
    assert snapshot(root) == before


async def test_neither_a_redirect_nor_a_proxy_gets_the_token(home, nas, monkeypatch):
    with FaultyNas() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        nas.fail("list", Fault(307, headers={"Location": f"{other.url}/api/agent-cron/list"}))
        assert "never followed" in (await reconcile(home)).problems[0]
        assert (len(nas.calls), other.calls) == (1, [])


@pytest.mark.parametrize(
    "url",
    [
        "http://nas.invalid",
        "http://127.0.0.1.invalid",
        "127.0.0.1:80",
        "http://127.0.0.1:99999",
        "",
    ],
)
def test_no_client_is_made_for_an_unsafe_address(url):
    with pytest.raises(CallFailed, match=r"use HTTPS|not a URL"):
        open_http(url)


async def test_each_token_goes_only_to_its_own_portal(home, nas):
    with FaultyNas() as ours:
        save_settings(home, "chronos", token="our-token")
        assert "no portal_url" in read_chronos(home, "default").problem
        save_settings(home, "chronos", token="", portal_url=ours.url)
        assert "no token" in read_chronos(home, "default").problem
        assert (await reconcile(home)).listings == []
        save_settings(home, "chronos", token="", portal_url=nas.url + "/")
        async with NasClient(home, read_chronos(home, "default")) as opened_before:
            await opened_before.armed()
            save_settings(home, "chronos", token="our-token", portal_url=ours.url)
            with pytest.raises(CallFailed, match="settings changed"):
                await opened_before.armed()
        assert (await reconcile(home)).ok
        assert [[call.token for call in n.calls] for n in (nas, ours)] == [[TOKEN], ["our-token"]]


async def test_our_settings_need_no_hermes_config_or_login(home, root):
    write_jobs(root, record())
    with FaultyNas() as nas:
        values = {"portal_url": nas.url, "callback_url": "http://127.0.0.1:9", "token": "ours"}
        save_settings(home, "chronos", **values, nas_jwks_url=f"{nas.url}/jwks")
        assert (await reconcile(home)).ok and nas.timers.keys() == {"a"}
        assert (await check_keys(read_chronos(home, "default")))[0] and not nas.calls[-1].token


async def test_the_token_is_in_no_message_or_repr(home, root, nas):
    nas.fail("list", Fault(401, {"error": f"bad token {TOKEN}\x1b[2J"}))
    report = await reconcile(home)
    assert "bad token [token]␛[2J" in report.problems[0] and TOKEN not in repr(report)
    assert "expires in" in read_chronos(home, "default").token.describe(time.time())
    nas.configure(root, token="two\nlines")
    assert "lines" not in (await reconcile(home)).problems[0]


@pytest.mark.parametrize(
    ("armed", "in_sync"),
    [
        ("2099-01-01T10:00:00.600000+01:00", True),
        ("2099-01-01T09:00:00Z", True),
        ("2099-01-01T09:00:00.1Z", False),
        ("2099-01-01T08:59:59.9Z", False),
        ("2099-01-01T09:00:01Z", False),
    ],
)
async def test_a_timer_is_in_sync_at_its_instant_or_its_second(home, root, nas, armed, in_sync):
    write_jobs(root, record(next_run_at="2099-01-01T09:00:00.600000+00:00"))
    nas.timers["a"] = armed
    assert steps(await reconcile(home)) == ([] if in_sync else [("re-arm", "a")])


async def test_a_time_without_an_offset_is_armed_as_host_time(home, root, nas):
    write_jobs(root, record(next_run_at="2099-01-01T09:00:00"))
    assert (await reconcile(home)).ok
    assert nas.timers["a"] == datetime(2099, 1, 1, 9).astimezone().isoformat()


def test_a_job_whose_fire_would_be_refused_is_not_said_to_fire(home, root, nas):
    job = record()
    write_jobs(root, job)
    nas.timers["a"] = job["next_run_at"]
    config = root / "config.yaml"
    config.write_text(config.read_text().replace("agent:test", ""))
    (row,) = look(home, time.time()).rows
    assert (row.verdict.state, row.drift.state) == ("will never fire", "in sync")
    assert "set expected_audience" in row.verdict.evidence
