"""Reading schedules, saying them in words, and their times across clock changes."""

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.fires import fires_within, next_times, preview
from hermes_tui.model.cron.job import read_job
from hermes_tui.model.cron.schedule import next_after, parse_schedule, read_schedule
from hermes_tui.model.cron.words import describe
from hermes_tui.model.errors import Refused
from tests.support.cron_jobs import cron, instant, record

BERLIN, NEW_YORK, LORD_HOWE = (
    Zone(ZoneInfo(name), name)
    for name in ("Europe/Berlin", "America/New_York", "Australia/Lord_Howe")
)
NOW = instant("2027-01-04T12:00:00+01:00")


@pytest.mark.parametrize(
    ("typed", "value", "words"),
    [
        ("30m", "2027-01-04T12:30:00+01:00", "once, on Mon 2027-01-04 12:30 CET"),
        ("+90s", "2027-01-04T12:01:30+01:00", "once, on Mon 2027-01-04 12:01:30 CET"),
        (" In  1h 30m ", "2027-01-04T13:30:00+01:00", "once, on Mon 2027-01-04 13:30 CET"),
        ("2 days", "2027-01-06T12:00:00+01:00", "once, on Wed 2027-01-06 12:00 CET"),
        ("2027-07-01", "2027-07-01T00:00:00+02:00", "once, on Thu 2027-07-01 00:00 CEST"),
        ("2027-07-01T09:00Z", "2027-07-01T09:00:00+00:00", "once, on Thu 2027-07-01 11:00 CEST"),
        ("once at 2027-03-28 02:30", "2027-03-28T03:30:00+02:00", None),
        ("every 2h", 120, "every 2 hours"),
        ("Every hour", 60, "every hour"),
        ("every 1.5h", 90, "every 1 hour 30 minutes"),
        ("every\xa0week", 10080, "every 7 days"),
        ("0 9 * * MON-FRI", "0 9 * * 1-5", "at 09:00 on Monday to Friday"),
        ("0 9 * * SAT-SUN", "0 9 * * 6-7", "at 09:00 on Saturday and Sunday"),
        ("0 9 * * 7", "0 9 * * 7", "at 09:00 on Sunday"),
        ("@daily", "0 0 * * *", "at 00:00 every day"),
        ("weekdays at 12am", "0 0 * * 1-5", None),
        ("every Monday and thu 5:30pm", "30 17 * * 1,4", "at 17:30 on Monday and Thursday"),
        ("0 9-9 * * *", "0 9 * * *", None),
        ("0 0 30 2 1", "0 0 * 2 1", "at 00:00 on Monday in February"),
        ("0 9 13 * 5", "0 9 13 * 5", "at 09:00 on day 13 of the month, and also on Friday"),
        ("*/10 9-17 * * *", "*/10 9-17 * * *", "every 10 minutes from 09:00 to 17:50"),
        ("5,35 * * * *", "5,35 * * * *", "every hour at :05 and :35"),
        ("0 0 l jan,jul *", "0 0 L 1,7 *", None),
        ("0 0 * * fri#2", "0 0 * * 5#2", "at 00:00 on the second Friday of the month"),
        ("* * * * * */10", "* * * * * */10", "every 10 seconds"),
    ],
)
def test_a_schedule_is_stored_in_hermes_form_and_said_in_words(typed, value, words):
    schedule = parse_schedule(typed, BERLIN, NOW)
    assert list(schedule.stored().values())[1] == value
    assert words in (None, describe(schedule, BERLIN))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "not a schedule"),
        ("30", "not a schedule"),
        ("-5m", "not a schedule"),
        ("every day at 13pm", "not a schedule"),
        ("@reboot", "not a schedule"),
        ("every 0m", "whole number of minutes"),
        ("every 90s", "whole number of minutes"),
        ("9" * 400 + "d", "100 years"),
        ("0 9 * *", "not a valid cron"),
        ("61 * * * *", "not a valid cron"),
        ("0 0 9 * * ?", "not a valid cron"),
        ("0 R * * *", "not a valid cron"),
        ("0 0 30 2 *", "no time to come"),
        ("0 0 1 1 * 0 2020", "no time to come"),
        ("2027-02-30", "not a date"),
        ("2027-01-04 11:57", "in the past"),
        ("1m" * 600, "1,000 characters"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Refused, match=cause):
        parse_schedule(typed, BERLIN, NOW)


@pytest.mark.parametrize(
    ("zone", "typed", "after", "expected"),
    [
        (BERLIN, "0 9 * * *", "03-27T10:00+01:00", "03-28T09:00+02:00 03-29T09:00+02:00"),
        (NEW_YORK, "0 9 * * *", "03-13T10:00-05:00", "03-14T09:00-04:00 03-15T09:00-04:00"),
        (BERLIN, "0 9 * * *", "10-30T10:00+02:00", "10-31T09:00+01:00 11-01T09:00+01:00"),
        (NEW_YORK, "0 9 * * *", "11-06T10:00-04:00", "11-07T09:00-05:00 11-08T09:00-05:00"),
        (LORD_HOWE, "0 9 * * *", "10-02T10:00+10:30", "10-03T09:00+11:00 10-04T09:00+11:00"),
        (LORD_HOWE, "0 9 * * *", "04-03T10:00+11:00", "04-04T09:00+10:30 04-05T09:00+10:30"),
        (BERLIN, "30 2 * * *", "03-27T10:00+01:00", "03-28T03:00+02:00 03-29T02:30+02:00"),
        (BERLIN, "30 2 * * *", "10-30T10:00+02:00", "10-31T02:30+02:00 11-01T02:30+01:00"),
        (BERLIN, "30 2 * * *", "10-31T02:10+01:00", "11-01T02:30+01:00"),
        (NEW_YORK, "30 1 * * *", "11-06T10:00-04:00", "11-07T01:30-04:00 11-08T01:30-05:00"),
        (LORD_HOWE, "30 1 * * *", "04-03T10:00+11:00", "04-04T01:30+11:00 04-05T01:30+10:30"),
        (
            BERLIN,
            "*/30 * * * *",
            "10-31T02:10+02:00",
            "10-31T02:30+02:00 10-31T02:00+01:00 10-31T02:30+01:00 10-31T03:00+01:00",
        ),
        (BERLIN, "0 */2 * * *", "03-28T00:10+01:00", "03-28T04:00+02:00 03-28T06:00+02:00"),
        (LORD_HOWE, "0 */2 * * *", "04-04T00:10+11:00", "04-04T02:00+10:30 04-04T04:00+10:30"),
        (BERLIN, "0 9 13 * 5", "01-09T00:00+01:00", "01-13T09:00+01:00 01-15T09:00+01:00"),
        # Debian wants both day fields to match here. Hermes, which runs the job, takes either.
        (BERLIN, "0 9 */2 * 1", "01-03T10:00+01:00", "01-04T09:00+01:00 01-05T09:00+01:00"),
        (BERLIN, "0 9 1 * */2", "01-31T10:00+01:00", "02-01T09:00+01:00 02-02T09:00+01:00"),
        (BERLIN, "0 9-9 * * *", "01-04T08:00+01:00", "01-04T09:00+01:00 01-05T09:00+01:00"),
        (BERLIN, "0 0 30 2 1", "01-04T08:00+01:00", "02-01T00:00+01:00 02-08T00:00+01:00"),
        (BERLIN, "0 22-2 * * *", "01-05T01:30+01:00", "01-05T02:00+01:00 01-05T22:00+01:00"),
        (BERLIN, "0 9 * * MON-FRI", "01-08T08:00+01:00", "01-08T09:00+01:00 01-11T09:00+01:00"),
        (BERLIN, "0 9 * * SAT-SUN", "01-09T10:00+01:00", "01-10T09:00+01:00 01-16T09:00+01:00"),
        (BERLIN, "0 9 * * 7", "01-04T08:00+01:00", "01-10T09:00+01:00 01-17T09:00+01:00"),
        (BERLIN, "@daily", "03-27T10:00+01:00", "03-28T00:00+01:00 03-29T00:00+02:00"),
        (BERLIN, "0 9 * * * 30", "01-04T08:00+01:00", "01-04T09:00:30+01:00"),
        (BERLIN, "every 2h", "03-28T01:00+01:00", "03-28T04:00+02:00 03-28T06:00+02:00"),
        (BERLIN, "every 10m", "10-31T02:55+02:00", "10-31T02:05+01:00"),
    ],
)
def test_times_across_clock_changes(zone, typed, after, expected):
    now = instant(f"2027-{after}")
    wanted = [datetime.fromisoformat(f"2027-{text}").isoformat() for text in expected.split()]
    times = preview(parse_schedule(typed, zone, now), zone, now, len(wanted))
    assert [zone.stamp(time) for time in times] == wanted


def test_the_hosts_zone_has_its_clock_changes_too(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        now = instant("2027-03-27T10:00+01:00")
        times = preview(parse_schedule("31 2 * * *", Zone(), now), Zone(), now, 2)
        stamps = [Zone().stamp(time) for time in times]
    time.tzset()
    assert stamps == ["2027-03-28T03:00:00+02:00", "2027-03-29T02:31:00+02:00"]


CHANGES = [
    (BERLIN, "2027-03-28T01:00Z"),
    (BERLIN, "2027-10-31T01:00Z"),
    (NEW_YORK, "2027-03-14T07:00Z"),
    (NEW_YORK, "2027-11-07T06:00Z"),
    (LORD_HOWE, "2027-04-03T15:00Z"),
    (LORD_HOWE, "2027-10-02T15:30Z"),
]


@given(
    st.sampled_from(CHANGES),
    st.sampled_from(["*/20", "*/30"]) | st.integers(0, 59).map(str),
    st.sampled_from(["*", "*/2", "1", "2", "3"]),
    st.integers(-7200, 7200),
)
@settings(max_examples=300)
def test_the_next_time_is_where_a_clock_read_each_minute_finds_it(change, minute, hour, offset):
    zone, after = change[0], instant(change[1]) + offset

    def fits(wall):
        return all(
            field == "*" or (value % int(field[2:]) == 0 if "/" in field else value == int(field))
            for field, value in ((minute, wall // 60 % 60), (hour, wall // 3600 % 24))
        )

    def wall(moment):
        return int(moment + zone.at(moment).utcoffset().total_seconds())

    moment = int(after) // 60 * 60 + 60
    latest = max(wall(moment - back) for back in range(60, 7200, 60))
    while True:
        fixed = "*" not in minute + hour
        passed = range(latest + 60, wall(moment) + 1, 60) if fixed else [wall(moment)]
        if any(map(fits, passed)):
            break
        latest, moment = max(latest, wall(moment)), moment + 60
    assert next_after(read_schedule(cron(f"{minute} {hour} * * *")), zone, after) == moment


@given(
    st.integers(0, 59),
    st.integers(0, 23),
    st.sampled_from(["* * *", "13 * 5", "L * *", "* * 5#2", "*/2 * 1", "29 2 *"]),
    st.integers(0, 400 * 24).map(lambda hours: NOW + hours * 3600),
)
@settings(max_examples=200)
def test_jobs_that_share_their_days_keep_their_own_times(minute, hour, days, after):
    expr = f"{minute} {hour} {days}"
    expected = croniter(expr, datetime.fromtimestamp(after, UTC)).get_next(float)
    assert next_after(read_schedule(cron(expr)), Zone(UTC), after) == expected


FIELD = st.sampled_from(["*", "*", "*", "1", "5", "*/3", "1-5", "2,4", "5-2", "3-3", "0", "7"])
PIECE = FIELD | st.sampled_from(
    [
        *("every", "in", "at", "+", "30", "m", "h", "s", "day", "mon", "FEB", "L", "#", "9am"),
        *("@daily", "2030-01-01", "T", "09:00", "Z", "-", "/", ",", "٣", "²"),
        " ",
    ]
)
TYPED = (
    st.text(max_size=20)
    | st.lists(FIELD, min_size=5, max_size=6).map(" ".join)
    | st.tuples(st.sampled_from(["", " "]), st.lists(PIECE, max_size=7)).map(
        lambda parts: parts[0].join(parts[1])
    )
)


@given(TYPED)
@settings(max_examples=800)
def test_any_text_is_refused_or_gives_a_schedule_that_survives_storing(typed):
    try:
        schedule = parse_schedule(typed, BERLIN, NOW)
    except Refused as refusal:
        assert str(refusal).endswith(".")
        return
    assert read_schedule(schedule.stored()) == schedule
    assert describe(schedule, BERLIN) != "cannot be read"
    if schedule.recurs:
        assert parse_schedule(schedule.display, BERLIN, NOW) == schedule
        times = preview(schedule, BERLIN, NOW)
        assert times[0] > NOW and times == sorted(set(times))


def test_coming_times_start_at_the_stored_one_and_stop_with_the_last_run():
    stored = BERLIN.stamp(NOW + 100)
    job = read_job("p", record(next_run_at=stored, repeat={"times": 4, "completed": 2}))
    assert next_times(job, BERLIN, NOW) == [NOW + 100, NOW + 3700]
    assert fires_within(job, BERLIN, NOW) == [NOW + 100, NOW + 3700]
    assert next_times(job._replace(enabled=False), BERLIN, NOW) == []


def test_a_timeline_has_one_fire_a_slot_however_often_the_job_runs():
    overdue = BERLIN.stamp(NOW - 86400 * 30)
    job = read_job("p", record(schedule=cron("* * * * * *"), next_run_at=overdue))
    assert fires_within(job, BERLIN, NOW, slots=24) == [NOW + 3600 * hour for hour in range(24)]
