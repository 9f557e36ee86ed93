"""The Cron tab beside a NAS on loopback."""

import re
import threading

import pytest

from hermes_tui.ui.cron import nas as link
from tests.support.cron_jobs import add_run, cron, instant, iso, record, stored, tick, write_jobs
from tests.support.faulty_nas import HANG, TOKEN, Fault, FaultyNas
from tests.support.screen import running
from tests.ui.test_cron import WIDE, line


@pytest.fixture
def nas(root, board, monkeypatch):
    monkeypatch.setattr(link, "LEAST_GAP", 0.01)
    with FaultyNas() as server:
        server.configure(root)
        yield server


async def test_drift_shows_and_one_key_mends_it(home, root, nas):
    jobs = [record(name) for name in "abc"]
    other = record("theirs")
    write_jobs(root, *jobs)
    nas.configure(root / "profiles" / "twin")
    write_jobs(root / "profiles" / "twin", other)
    nas.timers = {
        "a": jobs[0]["next_run_at"].replace("+00:00", "Z"),
        "b": iso(9000),
        "gone": iso(60),
        "theirs": other["next_run_at"],
    }
    async with running(home, WIDE) as ui:
        await ui.until(lambda: ui.app.monitor("cron").census.counts)
        assert (nas.calls, ui.app.header.badges["cron"][0]) == ([], "")
        await ui.press("4")
        await ui.sees("Cron (3 drifted)", "NAS drift", "NAS asked", "Timer id s-a")
        ends = {"job a": "in sync", "job b": "wrong time", "job c": "missing", "gone": "orphan"}
        for name, state in (ends | {"job theirs": "in sync"}).items():
            assert line(ui, name).endswith(state)
        await ui.press("G")
        await ui.sees("No job wants this timer. Press R to cancel it.")
        await ui.press("shift+tab")
        await ui.sees("Audience agent:test", "✓ reachable", "expires in")
        assert TOKEN not in ui.text
        await ui.press("shift+tab")
        await ui.sees("3 steps to take", "re-arm job b", "cancel gone")
        gate = threading.Event()

        def hold_the_cancel(call):
            if call.verb == "cancel":
                gate.wait(30)

        nas.before = hold_the_cancel
        ui.send("R")
        await ui.sees("Reconciling", "2/3")
        gate.set()
        await ui.sees("3 steps done; NAS's list confirms", "✓ cancel gone", "4 will fire")
        await ui.misses("drifted")
    assert set(nas.timers) == {"a", "b", "c", "theirs"}
    assert nas.timers["b"] == jobs[1]["next_run_at"]


async def test_each_edit_tells_nas_and_a_refusal_stands_beside_its_job(home, root, nas):
    nas.fail("provision", Fault(403))
    async with running(home, WIDE) as ui:
        await ui.press("4", "n", *"2h", "tab", *"Digest", "enter")
        await ui.sees("is saved.", "└ NAS did not arm this: it answered 403", "Cron (1 drifted)")
        assert line(ui, "Digest").endswith("missing")
        nas.before = lambda call: None
        await ui.press("R")
        await ui.misses("answered 403")
        assert list(nas.timers) == [stored(root)[0]["id"]]
        await ui.press("p")
        await ui.until(lambda: not nas.timers)


async def test_a_dead_nas_holds_nothing_up_and_is_asked_again(home, root, nas, monkeypatch):
    monkeypatch.setattr(link, "ASK_EVERY", 0.1)
    late = record("b", next_run_at=iso(-7300))
    write_jobs(root, record("a"), late)
    nas.timers = {"b": late["next_run_at"]}
    nas.fail("list", Fault(500))
    async with running(home, WIDE) as ui:
        await ui.press("4")
        await ui.sees("NAS failed", "NAS drift ? unknown", "answered 500")
        nas.before = lambda call: None
        await ui.sees("NAS asked")
        nas.fail("list", HANG)
        asked = nas.count("list")
        await ui.until(lambda: nas.count("list") > asked)
        write_jobs(root, record("a", name="renamed"), late)
        await ui.press("j")
        await ui.sees("renamed", "Missed by 2h 1m. NAS has it armed")


async def test_an_outside_change_asks_and_a_broken_file_makes_no_orphans(home, root, nas):
    job = record("a")
    path = write_jobs(root, job)
    nas.timers = {"a": job["next_run_at"]}
    async with running(home, WIDE) as ui:
        await ui.press("4")
        await ui.sees("1 will fire")
        assert "heartbeat" not in ui.text
        nas.timers = {"a": iso(5000), "stray": iso(60)}
        write_jobs(root, job | {"next_run_at": nas.timers["a"]})
        await ui.sees("! orphan", "1 drifted")
        path.write_text("{")
        await ui.until(lambda: line(ui, "stray").endswith("unknown"))
        assert "? stale" in line(ui, "job a")
        assert not line(ui, "a ")
        await ui.press("R")
    assert nas.count("cancel") == 0


async def test_without_a_login_the_ticker_is_what_runs(home, root, nas):
    (root / "auth.json").unlink()
    write_jobs(root, record("a"))
    tick(root)
    async with running(home, WIDE) as ui:
        await ui.press("4", "a")
        await ui.sees("the built-in ticker is what runs", "Chronos is not in use", "1 will fire")
    assert nas.calls == []


async def test_snapshots(home, root, nas):
    nas.configure(root, extra="timezone: Europe/Berlin\n")

    def job(job_id, name, expr, due, **more):
        return record(job_id, name=name, schedule=cron(expr), next_run_at=f"{due}+01:00", **more)

    ran = {"last_status": "ok", "last_run_at": "2030-01-07T09:00:00+01:00"}
    jobs = [
        job("a1", "Digest", "0 9 * * 1-5", "2030-01-08T09:00", deliver="telegram", **ran),
        job("b2", "Backup", "30 */4 * * *", "2030-01-07T12:30", last_status="error"),
        job("c3", "Report", "0 17 * * *", "2030-01-07T17:00"),
        job("d4", "Prices", "0 6 * * *", "2030-01-04T06:00"),
        job("e5", "Newsletter", "0 8 1 * *", "2030-02-01T08:00", enabled=False, state="paused"),
    ]
    write_jobs(root, *jobs)
    for day, status in enumerate(("completed", "failed", "completed"), 3):
        add_run(root, "a1", f"2030-01-0{day}T08:00:00Z", f"2030-01-0{day}T08:01:00Z", status)
    nas.timers = {one["id"]: one["next_run_at"] for one in jobs if one["id"] in "a1 b2 d4"}
    nas.timers["f6"] = "2030-01-07T20:00:00Z"
    async with running(home, (180, 32), clock=lambda: instant("2030-01-07T12:10+01:00")) as ui:
        await ui.press("4")
        await ui.sees("2 drifted")
        await ui.press("j", "k")
        for width, height in ((180, 32), (80, 24), (45, 20)):
            await ui.pilot.resize_terminal(width, height)
            await ui.until(lambda: re.search(r"will fire.*▃", ui.text) or ui.app.size.width < 50)
            await ui.settle()
            ui.snapshot(f"cron_{width}")
