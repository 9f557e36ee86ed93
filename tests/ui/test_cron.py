"""The Cron tab: what it shows of local files, and changing jobs from it."""

import json
import os
import shutil

import pytest

from hermes_tui.store.home import find_home
from hermes_tui.ui.cron import monitor
from hermes_tui.ui.dialogs import form
from tests.support import cron_jobs
from tests.support.cron_jobs import add_run, cron, instant, iso, record, stored, tick, write_jobs
from tests.support.screen import running

WIDE = (200, 44)


def line(ui, name):
    """The first row of the list that starts with `name`, with single spaces."""
    rows = (
        " ".join(row.strip("│┃▌⚠ ").split()) for row in ui.text.split("Verdict")[-1].split("\n")
    )
    return next((row for row in rows if row.startswith(name)), "")


def chosen(ui):
    return ui.app.tab.row.job.id


@pytest.fixture(autouse=True)
def _ticking(root, board):
    tick(root)


async def test_each_profile_is_judged_by_its_own_evidence(home, root):
    write_jobs(
        root,
        record("a", next_run_at=iso(170), last_status="ok", last_delivery_error="no such chat"),
    )
    write_jobs(root / "profiles" / "idle", record("b", next_run_at=iso(-3 * 86400 - 60)))
    write_jobs(root / "profiles" / "sick", record("c"))
    tick(root / "profiles" / "sick", success=900)
    before = cron_jobs.snapshot(root / "profiles")
    async with running(home, WIDE) as ui:
        await ui.sees("Cron (1 overdue)")
        await ui.press("4")
        await ui.sees("1 overdue · 1 will never fire · 1 failed · 1 will fire")
        assert "✓ will fire every hour" in line(ui, "job a")
        assert line(ui, "job a").endswith("ok failed")
        assert "✗ overdue" in line(ui, "job b")
        assert "Nothing fires this profile's jobs" in line(ui, "idle")
        assert "alive but failing" in line(ui, "sick")
        await ui.sees("by Hermes's ticker", "not delivered: no such chat")
        counting = line(ui, "job a")
        await ui.until(lambda: line(ui, "job a") != counting, "the countdown move")
        await ui.press("j", "R")
        await ui.sees("Missed by 3d", "No profile uses Chronos")
    assert cron_jobs.snapshot(root / "profiles") == before


async def test_a_large_file_waits_for_the_tab(home, root, monkeypatch):
    monkeypatch.setattr(monitor, "MOST_BYTES_UNASKED", 100)
    write_jobs(root, *(record(f"n{n}") for n in range(300)))
    async with running(home) as ui:
        await ui.until(lambda: "cron" in ui.app._monitors)
        await ui.settle()
        assert ui.app.monitor("cron").profiles is None
        await ui.press("4", "G")
        await ui.sees("300 will fire", "job n299")
        row = next(y for y, row in enumerate(ui.text.split("\n")) if "▌job n299" in row)
        write_jobs(root, record("new"), *(record(f"n{n}") for n in range(300)))
        await ui.sees("301 jobs")
        assert "▌job n299" in ui.text.split("\n")[row]
        await ui.pilot.click("#jobs", (5, row - 2 - ui.app.query_one("#jobs").region.y))
        await ui.settle()
        assert chosen(ui) == "n297"


async def test_a_broken_file_keeps_the_last_view_and_is_never_written(home, root):
    path = write_jobs(root, record("a"), record("b"))
    whole = path.read_text()
    async with running(home, WIDE) as ui:
        await ui.press("4", "j")
        path.write_text(whole[:60])
        await ui.sees("This view is stale.", "not valid JSON at line 6", "Cron (1 unreadable)")
        assert "? stale" in line(ui, "job b")
        await ui.press("p")
        await ui.sees("Nothing is changed while")
        await ui.press("n", *"1h", "tab", *"Hi", "enter")
        await ui.sees("Your text is kept.")
        assert path.read_text() == whole[:60]
        await ui.press("escape")
        path.write_text("\ufeff" + json.dumps(json.loads(whole)["jobs"]))
        await ui.misses("stale")
        assert chosen(ui) == "b"


async def test_missing_empty_and_unreadable_are_three_messages(home, root):
    async with running(home, WIDE) as ui:
        await ui.press("4")
        await ui.sees("There is no", "n creates a job.")
        await ui.press("e", "j", "tab", "tab", "tab")
        await ui.sees("Edit needs a job", "not configured")
        path = write_jobs(root)
        await ui.sees("has a cron job.")
        path.write_text("")
        await ui.sees("jobs.json is empty", "Its jobs.json cannot be read.")
        assert "creates a job" not in ui.text


async def test_odd_records_are_marked_and_kept(home, root):
    odd = [
        {"name": "nameless [/b] \x1b[31m", "schedule": cron("0 9 * * *")},
        record("s", schedule="daily"),
        record("d", next_run_at="soon"),
        7,
    ]
    write_jobs(root, *odd, record("both", state="paused"))
    add_run(root, "both", iso(-100), iso(-40))
    add_run(root, "both", iso(-90), iso(-30), "failed", error="boom")
    async with running(home, WIDE) as ui:
        await ui.press("4", "p")
        await ui.sees("⚠ nameless [/b] ␛[31m", "⚠ job s", "⚠ job d", "has no id of its own")
        for _ in odd:
            await ui.press("j")
        await ui.sees("Hermes 0.19 fires it", "Suspected double fire", "✓✗")
        await ui.press("p")
        await ui.sees("‖ paused")
        assert stored(root)[:4] == odd
        assert stored(root)[4]["enabled"] is False
        await ui.press("p")
        await ui.sees("Resumed “job both”")
        await ui.press("g")
        for size in ((80, 24), (45, 20), (20, 5), (8, 3)):
            await ui.pilot.resize_terminal(*size)
            await ui.press("tab", "j", "enter", "enter")


@pytest.mark.parametrize("wrong", ["2027-03-29T08:00:00+02:00", "2027-03-29T09:00:00-04:00"])
async def test_a_time_from_before_a_clock_or_zone_change_is_repaired(home, root, wrong):
    (root / "config.yaml").write_text("timezone: Europe/Berlin\n")
    write_jobs(root, record("a", schedule=cron("0 9 * * 1-5"), next_run_at=wrong))
    async with running(home, WIDE, clock=lambda: instant("2027-03-28T12:00:00+02:00")) as ui:
        await ui.press("4")
        await ui.sees("It is stored for", "Intended Mon 2027-03-29 09:00 CEST", "press f", "f Fix")
        await ui.press("f")
        await ui.misses("Intended")
    assert stored(root)[0]["next_run_at"] == "2027-03-29T09:00:00+02:00"


async def test_the_form_previews_the_schedule_and_keeps_refused_text(home, root):
    write_jobs(root, record("a"))
    async with running(home) as ui:
        await ui.press("4", "n")
        await ui.type("30m")
        await ui.sees("Runs once, on")
        await ui.press("ctrl+u")
        await ui.type("weekdays at")
        await ui.sees("is not a schedule")
        await ui.type(" 9")
        await ui.sees("Runs at 09:00 on Monday to Friday")
        await ui.press("enter")
        await ui.sees("A job needs a prompt", "weekdays at 9")
        await ui.press("tab", *"Digest", "enter")
        await ui.sees("Created “Digest”: at 09:00 on Monday to Friday; next on")
        assert chosen(ui) == stored(root)[1]["id"]
    assert stored(root)[1]["schedule"]["expr"] == "0 9 * * 1-5"


async def test_an_edit_that_lost_keeps_its_text_and_the_rivals_other_changes(
    home, root, monkeypatch
):
    monkeypatch.setattr(form, "TIME_TO_NOTICE", 0)
    job = record("a", custom=1)
    write_jobs(root, job)
    async with running(home) as ui:
        await ui.press("4", "e", "tab")
        await ui.type(" now")
        write_jobs(root, job | {"name": "theirs", "prompt": "Other"})
        await ui.until(lambda: ui.app.tab.row.job.name == "theirs")
        await ui.press("enter")
        await ui.sees("was edited meanwhile", "Write the digest now", "Prompt is now “Other”")
        assert stored(root)[0]["prompt"] == "Other"
        await ui.press("enter")
        assert not ui.in_dialog
    assert stored(root) == [job | {"name": "theirs", "prompt": "Write the digest now"}]


async def test_run_then_read_its_output_then_remove(home, root):
    (root / "scripts").mkdir()
    (root / "scripts" / "say.sh").write_text("echo all is well\n")
    write_jobs(root, record("a", script="say.sh", no_agent=True), record("b"))
    async with running(home, WIDE) as ui:
        await ui.press("4", "o")
        await ui.sees("No output of “job a” is saved.")
        await ui.press("r", "enter", "tab")
        await ui.sees("✓ completed", "Last output", "all is well")
        await ui.press("o")
        assert ui.in_dialog
        await ui.sees("all is well")
        await ui.press("escape", "x", "escape")
        assert len(stored(root)) == 2
        await ui.press("x", "enter")
        assert chosen(ui) == "b"
    assert [job["id"] for job in stored(root)] == ["b"]
    assert not os.path.exists(root / "cron" / "output" / "a")


async def test_filter_by_verdict_and_read_only(root):
    write_jobs(root, record("a"), record("b", schedule=cron("nonsense")), record("c"))
    async with running(find_home(read_only=True)) as ui:
        await ui.press("4")
        await ui.sees("1 will never fire")
        await ui.press("/")
        await ui.type("will fire")
        await ui.misses("job b")
        await ui.press("enter", "j", "p")
        await ui.sees("--read-only")
        await ui.press("escape")
        await ui.sees("job b")
        assert chosen(ui) == "c"


async def test_what_changed_behind_another_tab_shows_on_return(home, root):
    write_jobs(root, record("a"))
    write_jobs(root / "profiles" / "brief", record("b"))
    async with running(home) as ui:
        await ui.press("4", "j", "1")
        shutil.rmtree(root / "profiles" / "brief")
        await ui.app.monitor("cron").refresh()
        await ui.press("4")
        await ui.misses("job b")
        assert chosen(ui) == "a"
