"""The jobs file, the edits, the zone and the history."""

import json
import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_tui.chronos.overview import Overview, read_profiles
from hermes_tui.cli.cron.shapes import job_json
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.errors import Broken, Busy, Conflict, Refused
from hermes_tui.store import files
from hermes_tui.store.cron import edits, history, jobs
from hermes_tui.store.cron.edits import Draft
from hermes_tui.store.cron.jobs import Gone, change_job, read_jobs
from hermes_tui.store.cron.zone import read_zone
from hermes_tui.store.database import Database
from hermes_tui.store.home import find_home
from tests.support.cron_jobs import add_run, iso, once, record, stored, tick, write_jobs


def seen(home, job_id="a"):
    return read_jobs(home, "default").get(job_id)


def edit(home, job_id="a", **values):
    return edits.edit_job(home, seen(home, job_id), Draft(**values), time.time())


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text)["jobs"]),
        lambda text: text.replace("the digest", "the\tdigest"),
    ],
    ids=["bom", "crlf", "bare list", "raw tab"],
)
def test_a_file_as_people_save_it_is_read_and_changed(home, root, saved):
    path = write_jobs(root, record("a"), record("b"))
    path.write_text(saved(path.read_text()))
    assert [(job.id, job.flaws) for job in read_jobs(home, "default").jobs] == [
        ("a", ()),
        ("b", ()),
    ]
    edit(home, name="new")
    assert [job["name"] for job in stored(root)] == ["new", "job b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"jobs": [\n  {"id": "a", "na', "line 2, column 15"),
        (b"", "is empty"),
        (b'{"jobs": null}', "does not hold"),
        (b'{"id": "a"}', "does not hold"),
        (b"[" * 100_000, "too deep"),
        (b'{"jobs": ["\xe9"]}', "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_an_error_and_nothing_overwrites_it(cli, root, content, cause):
    path = write_jobs(root)
    path.write_bytes(content)
    for words in (["list"], ["create", "1h", "x"], ["remove", "a"]):
        status, out, err = cli("cron", *words)
        assert (status, out) == (2, "") and cause in err and str(path) in err
    assert path.read_bytes() == content


def test_a_link_to_a_missing_file_is_not_an_empty_file(home, root):
    (root / "cron").mkdir()
    (root / "cron" / "jobs.json").symlink_to(root / "unmounted" / "jobs.json")
    with pytest.raises(Broken, match="is not there"):
        read_jobs(home, "default")


def test_bad_records_are_marked_and_a_write_keeps_them_and_unknown_keys(home, root):
    no_id = {key: value for key, value in record().items() if key != "id"}
    bad = [no_id, record("s", schedule="0 9 * * *"), record("d", next_run_at="soon"), 7]
    path = write_jobs(root)
    good = record("a", later={"x": [1]})
    path.write_text(json.dumps({"note": "mine", "jobs": [*bad, good, record("a")]}))
    found = read_jobs(home, "default").jobs
    assert [bool(job.flaws) for job in found] == [True, True, True, True, False, True]
    edit(home, name="new")
    assert stored(root)[:5] == [*bad, {**good, "name": "new"}]
    assert json.loads(path.read_text())["note"] == "mine"
    with pytest.raises(Refused, match="no id"):
        edits.remove_job(home, found[5])


ODD = st.sampled_from(
    [None, True, False, 0, -1, 1e308, 10**30, float("nan"), "", "x", "\x00\ud800", "0001-01-01"]
    + ["9999-12-31T23:59:59-23:00", [], ["x"], [[1]], {}, {"at": 1}, {"times": "3"}]
    + [{"kind": kind, key: value}
       for kind, key in (("cron", "expr"), ("interval", "minutes"), ("once", "run_at"), ([], "x"))
       for value in (None, "x", "61 * * * *", "0 0 30 2 *", 0, 1e-9, 1e308, True, [])]
)  # fmt: skip


@given(st.dictionaries(st.sampled_from([*record(), "fire_claim", "run_claim"]), ODD, max_size=3))
@settings(max_examples=400)
def test_any_json_type_in_any_key_still_gives_a_row(home, root, odd):
    write_jobs(root, record(**odd), record("other"))
    tick(root)
    row, other = Overview(home, read_profiles(home), (), time.time()).rows
    assert job_json(row)["verdict"]["evidence"]
    assert len(row.timeline(48)) <= 48 and len(row.next_times()) <= 5
    assert other.verdict.state == "will fire"


@given(st.integers(1, 4), st.integers(0, 3), st.sampled_from(["add", "edit", "remove"]))
def test_a_change_leaves_the_text_that_hermes_would_write(home, root, size, place, action):
    records = [record(f"j{i}", prompt='é\n    },\n  ],\n  "updated_at": ') for i in range(size)]
    path, place = write_jobs(root, *records), place % size
    if action == "add":
        records.append(jobs.add_job(home, "default", record("new")).raw)
    elif action == "edit":
        records[place] = edit(home, f"j{place}", name="ü").raw
    else:
        edits.remove_job(home, seen(home, records.pop(place)["id"]))
    stamp = json.loads(path.read_text())["updated_at"]
    assert path.read_text() == json.dumps({"jobs": records, "updated_at": stamp}, indent=2)


def test_a_write_keeps_the_link_and_the_mode(home, root):
    link = write_jobs(root, record())
    real = link.rename(root / "dotfiles.json")
    link.symlink_to(real)
    real.chmod(0o640)
    edit(home, name="new")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640 and "new" in real.read_text()


def test_without_the_lock_nothing_is_written(home, root, monkeypatch):
    path = write_jobs(root, record())
    before = path.read_bytes()
    monkeypatch.setattr(jobs, "LOCK_WAIT", 0.02)
    with files.locked(path.with_name(".jobs.lock")), pytest.raises(Busy, match=r"\.jobs\.lock"):
        edit(home, name="new")
    assert path.read_bytes() == before


def test_a_write_by_a_hermes_that_ignores_the_lock_is_not_lost(home, root):
    write_jobs(root, record("a"))

    def change(job):
        if len(stored(root)) == 1:
            write_jobs(root, dict(job.raw), record("b"))
        return {**job.raw, "name": "new"}

    change_job(home, "default", "a", change)
    assert [job["name"] for job in stored(root)] == ["new", "job b"]


def test_an_edit_loses_to_another_edit_but_not_to_a_run(home, root):
    write_jobs(root, record())
    before = seen(home)
    write_jobs(root, record(last_status="ok", repeat={"times": None, "completed": 1}))
    assert edits.edit_job(home, before, Draft(prompt="mine"), time.time()).last_status == "ok"
    with pytest.raises(Conflict, match=r"edited meanwhile \(prompt\)"):
        edits.remove_job(home, before)
    write_jobs(root)
    with pytest.raises(Gone):
        edits.pause_job(home, before, time.time())


def test_unchanged_files_and_records_are_reused(home, root):
    write_jobs(root, record("a"), record("b"))
    first = read_jobs(home, "default")
    assert read_jobs(home, "default") is first and first.jobs
    edit(home, name="new")
    assert seen(home, "b") is first.jobs[1] and seen(home).name == "new"


def test_a_change_of_kind_resets_the_count_of_runs(home, root):
    write_jobs(root, record(schedule=once(iso(600)), repeat={"times": 1, "completed": 0}))
    assert edit(home, schedule="every 1h").times is None
    write_jobs(root, record(repeat={"times": None, "completed": 9}, pending_slot="x"))
    job = edit(home, schedule="30m")
    assert (job.times, job.completed, "pending_slot" in job.raw) == (1, 0, False)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "Nothing to change"),
        ({"prompt": " "}, "needs a prompt"),
        ({"no_agent": True}, "needs a script"),
        ({"script": "../auth.json"}, "outside"),
        ({"script": "link.sh"}, "outside"),
        ({"workdir": "here"}, "full path"),
        ({"repeat": 2}, "give 3 to"),
        ({"schedule": "30m", "repeat": 3}, "runs once"),
        ({"name": "\udcff"}, "not valid Unicode"),
        ({"prompt": "x" * 1_000_001}, "limited"),
    ],
)
def test_a_bad_edit_is_refused(home, root, values, cause):
    path = write_jobs(root, record(repeat={"times": None, "completed": 2}))
    (root / "scripts").mkdir()
    (root / "scripts" / "link.sh").symlink_to(path)
    before = path.read_bytes()
    with pytest.raises(Refused, match=cause):
        edit(home, **values)
    assert path.read_bytes() == before


def test_resume_goes_by_the_hermes_that_wrote_the_job(home, root):
    paused, now = {"enabled": False, "state": "paused", "next_run_at": iso(-9000)}, time.time()
    late = record("c", **paused, schedule=once(paused["next_run_at"]))
    write_jobs(root, record("a", **paused), record("b", **paused, failure_streak=0), late)
    assert edits.resume_job(home, seen(home, "a"), now).next_run == pytest.approx(now + 3600, abs=1)
    assert edits.resume_job(home, seen(home, "b"), now).next_run_at == paused["next_run_at"]
    with pytest.raises(Refused, match="in the past"):
        edits.resume_job(home, seen(home, "c"), now)


def test_remove_deletes_the_jobs_outputs_and_nothing_else(home, root):
    write_jobs(root, record("a"), record(".."))
    for name in "ab":
        (root / "cron" / "output" / name).mkdir(parents=True)
    for job in read_jobs(home, "default").jobs:
        edits.remove_job(home, job)
    assert stored(root) == [] and os.listdir(root / "cron" / "output") == ["b"]


def test_the_zone_is_the_one_that_hermes_uses(root, monkeypatch):
    def zone():
        return read_zone(find_home(), "default")

    assert zone() == Zone()
    (root / "config.yaml").write_text("timezone: Mars/Olympus")
    assert zone().tz is None and "not a time zone" in zone().note
    (root / "config.yaml").write_text("timezone: Europe/Berlin")
    assert zone().name == "Europe/Berlin"
    monkeypatch.setenv("HERMES_TIMEZONE", "Asia/Tokyo")
    assert zone().name == "Asia/Tokyo" and "make them agree" in zone().note
    (root / ".env").write_text('KEY=1\nexport HERMES_TIMEZONE="Asia/Seoul"\n')
    assert zone().name == "Asia/Seoul"
    (root / "gateway.pid").write_text(json.dumps({"pid": os.getpid()}))
    assert zone().name == "Europe/Berlin"


def test_history_pairs_runs_with_outputs_and_orders_by_instant(home, root):
    write_jobs(root, record())
    add_run(root, "a", "2027-10-31T02:50:00+02:00", "2027-10-31T02:50:05.5+02:00")
    add_run(root, "a", "2027-10-31T02:10:00+01:00", "2027-10-31T02:10:01+01:00", "failed")
    folder = root / "cron" / "output" / "a"
    folder.mkdir(parents=True)
    for name in ("2027-10-31_00-50-05.md", "2027-01-01_00-00-00.md", "notes.txt"):
        (folder / name).write_bytes(b"caf\xe9" + b"x" * files.MIB)
    (root / "config.yaml").write_text("timezone: UTC")
    entries = history.read_history(home, "default", "a", read_zone(home, "default"))
    assert [(e.run and e.run.status, e.output and e.output.stem) for e in entries] == [
        ("failed", None),
        ("completed", "2027-10-31_00-50-05"),
        (None, "2027-01-01_00-00-00"),
    ]
    assert "Cut at 1 MiB" in history.read_output(entries[1].output)


def test_recent_runs_are_bounded_for_each_job(home, root):
    write_jobs(root)
    add_run(root, "rare", iso(-9000), iso(-8999))
    for minute in range(history.RECENT + 2):
        add_run(root, "busy", iso(-60 * minute), iso(1 - 60 * minute))
    recent = history.recent_runs(home, "default")
    assert {job: len(runs) for job, runs in recent.items()} == {"busy": history.RECENT, "rare": 1}


@pytest.mark.parametrize(("column", "left"), [("job_id", ["b"]), ("owner", ["a", "b"])])
def test_remove_deletes_notes_only_from_a_table_that_it_knows(home, root, column, left):
    write_jobs(root, record("a"))
    with Database(root / "cron" / "notepad.db", create=True) as db:
        db.execute(f"CREATE TABLE cron_notepad ({column}, key, value, updated_at)")
        db.execute(f"INSERT INTO cron_notepad ({column}) VALUES ('a'), ('b')")
        edits.remove_job(home, seen(home))
        assert [row[0] for row in db.rows("SELECT * FROM cron_notepad")] == left
    assert stored(root) == []


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "\n    },\n    {\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
)
RECORDS = st.lists(st.dictionaries(st.sampled_from("ab"), JSON, min_size=1) | JSON, max_size=4)


@given(RECORDS, RECORDS)
@settings(max_examples=150)
def test_a_new_version_reads_as_it_would_alone(home, root, first, second):
    for records in (first, first + second, second):
        write_jobs(root, *records)
        assert read_jobs(home, "default").records == records
