"""The pure renderers and the layout."""

import json

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from hermes_tui.model import activity, text, times
from hermes_tui.model.query import parse_query
from hermes_tui.model.task import STATUSES, Event
from hermes_tui.ui.board.layout import arrange
from hermes_tui.ui.detail.log import KEPT_LINES, LogTail
from hermes_tui.ui.draw.ansi import AnsiLines
from hermes_tui.ui.draw.lines import fit, text_of, width_of, wrap
from hermes_tui.ui.draw.markdown import markdown

PIECES = ["a", "word ", "数据", "🙂", "é", "\x1b[31m", "\x9b", "\u202e", "\t", "\n", "\r", "[b]"]
MARKS = ["# ", "- ", "1. ", "> ", "|a|b|\n|-|-|\n", "```", "*", "`", "[x](y)", "![x](y)", "&#27;"]
texts = st.lists(st.sampled_from(PIECES + MARKS), max_size=25).map("".join)


def harmless(row):
    return not any(c < " " or c in "\x9b\u202e" for c in text_of(row))


@given(texts, texts, st.integers(0, 30))
def test_fit_gives_exactly_the_width_and_no_control(first, second, width):
    row = fit(((first, ""), (second, "dim")), width)
    assert cell_len(text_of(row)) == width
    assert harmless(row)


@given(texts, st.integers(2, 30))
def test_wrap_keeps_every_character_within_the_width(typed, width):
    shown = text.line(typed)
    rows = list(wrap(((shown, ""),), width))
    assert all(width_of(row) <= width for row in rows)
    assert "".join(map(text_of, rows)).replace(" ", "") == shown.replace(" ", "")


@given(texts, st.integers(1, 40))
def test_any_markdown_and_any_log_line_can_be_shown(typed, width):
    rows = [*markdown(typed, width), AnsiLines().decode(typed)]
    assert all(harmless(fit(row, width)) for row in rows)


@given(st.text(max_size=40))
def test_any_text_is_a_query_of_its_own_parts(typed):
    assert all(term and term in typed for terms in parse_query(typed) for term in terms)


def test_markdown():
    source = (
        "# Plan\n\n1. **Do** it\n   - `now`\n\nSee [docs](http://x) <name>\n\n|a|bb|\n|-|-|\n|1|2|"
    )
    assert [text_of(row).rstrip() for row in markdown(source, 40)] == [
        "Plan", "1. Do it", "   • now", "", "See docs (http://x) <name>", "", "a │ bb", "1 │ 2",
    ]  # fmt: skip


def test_a_log_keeps_its_colours_and_loses_its_other_escapes():
    raw = "10%\r\x1b]0;title\x1b\\\x1b[2Kok \x1b[1;31mfailed\x1b[0m\r"
    assert AnsiLines().decode(raw) == (("ok ", ""), ("failed", "bold alert"))


def test_a_huge_log_is_read_from_its_end(tmp_path):
    path = tmp_path / "worker.log"
    with path.open("wb") as file:
        file.seek(1 << 30)
        file.write(b"\n" + b"line\n" * 3000 + b"unfin")
    log = LogTail(path)
    log.poll()
    with path.open("ab") as file:
        file.write(b"ished\n")
    log.poll()
    log.close()
    assert (len(log.lines), text_of(log.lines[-1])) == (KEPT_LINES, "unfinished")


@given(
    st.lists(st.integers(0, 40), min_size=9, max_size=9), st.integers(20, 260), st.integers(3, 60)
)
def test_lanes_stay_inside_the_board_in_workflow_order(counts, width, height):
    lanes = dict(zip(STATUSES, counts, strict=True)) | {"blocked": 1}
    slots = arrange(lanes, width, height, "blocked", 0).slots
    assert all(s.x + s.width <= width and s.y + s.height <= height for s in slots)
    assert [s.lane for s in slots] == [lane for lane in STATUSES if lane in {s.lane for s in slots}]
    assert next(s for s in slots if s.lane == "blocked").cards


def test_heartbeats_and_repeats_fold_but_not_across_a_real_event():
    kinds = ["heartbeat", "claim_extended", "heartbeat", "claimed", "heartbeat", "odd", "odd"]
    events = [
        Event(task_id=task, kind=kind, payload=json.dumps({"note": n * (kind == "heartbeat")}))
        for n, kind in enumerate(kinds)
        for task in "ab"
    ]
    assert [(f.event.kind, f.times) for f in activity.fold(events) if f.event.task_id == "a"] == [
        ("heartbeat", 2), ("claim_extended", 1), ("claimed", 1), ("heartbeat", 1), ("odd", 2),
    ]  # fmt: skip


def test_times_in_words():
    assert [times.span(s, 2) for s in (-5, 59, 3660, 90000)] == ["0s", "59s", "1h 1m", "1d 1h"]
    assert times.local(10**18) == str(10**18)
