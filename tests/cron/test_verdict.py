"""Verdicts and drift for situations that Hermes users have met."""

import json
import os
import threading
import time

import pytest

from hermes_tui.chronos.findings import cron_findings
from hermes_tui.chronos.overview import Overview, look, read_profiles, watch_targets
from hermes_tui.model.cron.verdict import last_result
from hermes_tui.model.errors import Refused
from hermes_tui.store import presence, processes
from hermes_tui.store.cron import edits
from hermes_tui.store.watch import Watcher
from tests.support.cron_jobs import add_run, cron, instant, iso, once, record, tick, write_jobs
from tests.support.faulty_nas import Fault

NO_PROCESS = 2**22 + 1


def rows(home, now=None):
    return look(home, now or time.time()).rows


def only(home, now=None):
    (row,) = rows(home, now)
    return row


@pytest.mark.parametrize(
    ("zone", "stored", "now", "intended"),
    [
        ("Europe/Berlin", "03-29T08:00:00+02:00", "03-27T12:00+01:00", "03-29T09:00:00+02:00"),
        ("Europe/Berlin", "11-01T10:00:00+01:00", "10-30T12:00+02:00", "11-01T09:00:00+01:00"),
        ("Europe/Berlin", "11-01T10:00:00+01:00", "11-01T09:30+01:00", "11-01T09:00:00+01:00"),
        ("Asia/Tokyo", "01-05T09:00:00+01:00", "01-04T12:00+01:00", "01-05T09:00:00+09:00"),
    ],
    ids=["spring", "autumn", "autumn, past the true time", "zone changed"],
)
def test_a_stored_time_off_its_schedule_is_shown_and_repaired(
    home, root, nas, zone, stored, now, intended
):
    stored, now, intended = f"2027-{stored}", instant(f"2027-{now}"), f"2027-{intended}"
    nas.configure(root, extra=f"timezone: {zone}")
    write_jobs(root, record(schedule=cron("0 9 * * 1-5"), next_run_at=stored))
    nas.timers["a"] = stored
    row = only(home, now)
    (warning,) = row.warnings
    assert row.zone.show(instant(stored)) in warning and row.zone.show(instant(intended)) in warning
    assert row.drift.state == "in sync" and row.intended == instant(intended)
    assert edits.repair_job(home, row.job, now).next_run_at == intended
    row = only(home, now)
    assert (row.warnings, row.drift.state) == ([], "wrong time")
    with pytest.raises(Refused, match="needs no repair"):
        edits.repair_job(home, row.job, now)


def test_a_job_made_due_by_hand_needs_no_repair(home, root):
    write_jobs(root, record(schedule=cron("0 9 * * *")))
    edits.make_due(home, only(home).job, int(time.time()) | 1)
    assert only(home).warnings == []


def test_a_range_of_one_value_is_flagged_and_repaired(home, root):
    write_jobs(root, record(schedule=cron("0 9-9 * * *")))
    assert "range 9-9" in only(home).warnings[0]
    assert edits.repair_job(home, only(home).job, time.time()).schedule.expr == "0 9 * * *"


def test_enabled_but_marked_paused_still_fires_under_hermes(home, root):
    write_jobs(root, record(state="paused"))
    tick(root)
    row = only(home)
    assert row.verdict.state == "will fire" and "Hermes 0.19 fires it" in row.warnings[0]
    edits.pause_job(home, row.job, time.time())
    assert (only(home).verdict.state, only(home).warnings) == ("paused", [])


def test_each_profile_is_judged_by_its_own_ticker(home, root):
    write_jobs(root, record("a"))
    write_jobs(root / "profiles" / "work", record("b"), record("c", next_run_at=iso(-3 * 86400)))
    tick(root)
    verdicts = [row.verdict for row in rows(home)]
    assert [v.state for v in verdicts] == ["will fire", "will never fire", "overdue"]
    assert verdicts[0].by == "Hermes's ticker" and "Missed by 3d" in verdicts[2].evidence
    severities = {(f.subject, f.severity) for f in cron_findings(home)}
    assert severities == {
        ("profile default", "ok"),
        ("job a (a) in default", "ok"),
        ("profile work", "error"),
        ("job b (b) in work", "error"),
        ("job c (c) in work", "error"),
    }


@pytest.mark.parametrize(
    ("stamps", "files", "state", "evidence"),
    [
        ((0, 900), {}, "will never fire", "alive but failing"),
        ((900, 900), {"gateway.pid": "{live}"}, "will never fire", "stalled 15m ago"),
        (None, {"gateway.pid": "{live}"}, "unknown", "no heartbeat"),
        ((0, 0), {"gateway.pid": "{dead}"}, "will never fire", "Nothing fires"),
        ((5, 5), {"gateway_state.json": "{stopped}"}, "will never fire", "Nothing fires"),
        ((0, 0), {"cron/ticker_heartbeat": "{now} {gone}"}, "will never fire", "Nothing fires"),
        ((0, 0), {"cron/ticker_heartbeat": "{now} {pid}"}, "will fire", "last ticked"),
        ((0, 0), {"cron/ticker_heartbeat": "nan"}, "will never fire", "Nothing fires"),
        ((0, 0), {"ESTOP": ""}, "will never fire", "ESTOP"),
        (None, {"cron/.tick.lock": ""}, "unknown", "Something ran a tick"),
        (None, {"config.yaml": "a: ["}, "unknown", "settings cannot be read"),
    ],
)
def test_ticker_evidence(home, root, stamps, files, state, evidence):
    write_jobs(root, record())
    if stamps:
        tick(root, *stamps)
    values = {
        "live": json.dumps({"pid": os.getpid()}),
        "dead": json.dumps({"pid": NO_PROCESS}),
        "stopped": json.dumps({"gateway_state": "stopped"}),
        "now": time.time(),
        "pid": os.getpid(),
        "gone": NO_PROCESS,
    }
    for name, content in files.items():
        (root / name).write_text(content.format(**values))
    verdict = only(home).verdict
    assert verdict.state == state and evidence in verdict.evidence


def test_our_own_agent_is_a_trigger(home, root):
    write_jobs(root, record())
    with presence.announce(home, "cron-agent"):
        assert only(home).verdict.by == "hermes-tui cron serve"
    assert only(home).verdict.state == "will never fire"


@pytest.mark.parametrize(
    ("values", "state", "alarming"),
    [
        ({"enabled": False, "state": "completed", "next_run_at": None}, "will never fire", False),
        ({"schedule": cron("61 * * * *")}, "will never fire", True),
        ({"schedule": once("2020-01-01"), "next_run_at": None}, "will never fire", True),
        ({"schedule": "0 9 * * *"}, "unknown", True),
        ({"next_run_at": "tomorrow"}, "unknown", True),
        ({"id": None}, "unknown", True),
    ],
)
def test_verdicts_from_the_record(home, root, values, state, alarming):
    write_jobs(root, record(**values))
    tick(root)
    assert (only(home).verdict.state, only(home).verdict.alarming) == (state, alarming)


def test_running_needs_a_live_process(home, root):
    def claim(pid):
        return {"at": iso(-5), "by": f"{processes.hostname()}:{pid}"}

    claimed = record("c", fire_claim=claim(os.getpid())), record("d", fire_claim=claim(NO_PROCESS))
    write_jobs(root, record("a"), record("b"), *claimed)
    tick(root)
    add_run(root, "a", iso(-900), status="running")
    add_run(root, "b", iso(-900), status="running", pid=NO_PROCESS)
    assert [row.verdict.state for row in rows(home)] == ["running", "will fire"] * 2
    assert rows(home)[1].runs[0].status == "unknown"


def test_overlapping_runs_are_a_suspected_double_fire(home, root):
    write_jobs(root, record("a"), record("b"))
    for job_id, second_start in (("a", -95), ("b", -85)):
        add_run(root, job_id, iso(-100), iso(-90))
        add_run(root, job_id, iso(second_start), iso(-80))
    double, single = rows(home)
    assert "double fire" in double.warnings[0] and single.warnings == []


def test_result_and_delivery_are_told_apart(home, root):
    write_jobs(
        root,
        record("a", last_status="ok", deliver="telegram", last_delivery_error="chat not found"),
        record("b", last_status="error", last_error="boom"),
        record("c", last_status="delivery_queued", deliver="telegram"),
    )
    results = [last_result(row.job) for row in rows(home)]
    assert results == [("ok", "failed"), ("failed", "local"), ("ok", "queued")]


def test_a_changed_default_model_is_flagged(home, root):
    (root / "config.yaml").write_text("model: {default: small}")
    edits.create_job(home, "default", edits.Draft("every 1h", "Write"), time.time())
    assert only(home).warnings == []
    (root / "config.yaml").write_text("model: costly")
    assert "skips its runs" in only(home).warnings[0]


def test_a_damaged_ledger_is_named_and_the_jobs_still_show(cli, root):
    write_jobs(root, record())
    (root / "cron" / "executions.db").write_bytes(b"not a database" * 100)
    status, out, err = cli("cron", "list")
    assert status == 2 and "job a" in out and "executions.db is damaged" in err


def test_chronos_needs_no_heartbeat_and_instants_are_compared(home, root, nas):
    write_jobs(root, record(next_run_at="2099-01-01T09:00:00.654321+01:00"))
    nas.timers["a"] = "2099-01-01T08:00:00.000Z"
    row = only(home)
    assert (row.drift.state, row.verdict.state, row.verdict.by) == ("in sync", "will fire", "NAS")
    assert {finding.severity for finding in cron_findings(home)} == {"ok"}


def test_armed_but_long_past_is_missed(home, root, nas):
    nas.timers["a"] = iso(-2 * 86400 - 3600)
    write_jobs(root, record(next_run_at=nas.timers["a"]))
    verdict = only(home).verdict
    assert verdict.state == "overdue" and "Missed by 2d 1h" in verdict.evidence


def test_chronos_without_a_login_falls_to_the_ticker(home, root, nas):
    (root / "auth.json").unlink()
    write_jobs(root, record())
    tick(root)
    row = only(home)
    assert (row.verdict.by, row.drift.state, nas.calls) == ("Hermes's ticker", "unknown", [])
    assert "built-in ticker is what runs" in row.section.profile.notes[0]


def test_until_nas_answers_nothing_is_healthy(home, root, nas):
    write_jobs(root, record())
    (early,) = Overview(home, read_profiles(home), (), time.time()).rows
    assert (early.verdict.state, early.drift.state, nas.calls) == ("unknown", "unknown", [])
    nas.fail("list", Fault(500))
    row = only(home)
    assert (row.verdict.state, row.drift.state) == ("unknown", "unknown")
    assert "answered 500" in row.drift.reason


def test_a_timer_is_an_orphan_only_if_no_profile_wants_it(home, root, nas):
    work = root / "profiles" / "work"
    nas.configure(work, token=None)
    mine, theirs = record("a"), record("b")
    write_jobs(root, mine)
    write_jobs(work, theirs)
    nas.timers.update(a=mine["next_run_at"], b=theirs["next_run_at"], gone=iso(60))
    overview = look(home, time.time())
    assert [row.drift.state for row in overview.rows] == ["in sync"] * 2 and nas.count("list") == 1
    assert [(o.timer.job_id, o.state) for o in overview.orphans] == [("gone", "orphan")]
    assert [(step.action, step.job_id) for step in overview.plan] == [("cancel", "gone")]
    (work / "cron" / "jobs.json").write_text("{")
    overview = look(home, time.time())
    assert {orphan.state for orphan in overview.orphans} == {"unknown"} and overview.plan == []


def test_an_outside_edit_wakes_the_watcher(home, root):
    write_jobs(root, record())
    woken = threading.Event()
    watcher = Watcher(lambda: watch_targets(home), lambda event: event and woken.set())
    watcher.start()
    try:
        assert any(write_jobs(root, record()) and woken.wait(0.1) for _ in range(300))
    finally:
        watcher.stop()


def test_an_interval_that_last_ran_under_a_wrong_clock_is_flagged_and_repaired(home, root):
    year, now = 365 * 86400, time.time()
    write_jobs(root, record(last_run_at=iso(year), next_run_at=iso(year + 3600)))
    assert "cron repair a" in only(home).warnings[0]
    assert edits.repair_job(home, only(home).job, now).next_run == pytest.approx(now + 3600, abs=1)
    assert only(home).warnings == []
