"""Whatever is typed or saved, a parser gives a sound value or a refusal."""

import json
import os
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from hermes_tui.cli.kanban import shapes
from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import NewTask, checked
from hermes_tui.model.task import Event, Task
from hermes_tui.model.typed import parse_duration, parse_workspace
from hermes_tui.store.kanban.rules import read_setup
from hermes_tui.store.kanban.scene import survey

WORDS = st.sampled_from(
    ["1", "0", "-", ".", "5", "e9", "e999", "nan", "inf", "NaN", "s", "m", "h", "d", " ", "²", "٣",
     "dir", "worktree", "scratch", ":", "~", "/", "\0", "[", "]", "{", "}", '"', ","]
)  # fmt: skip
TYPED = st.text() | st.lists(WORDS, max_size=5).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TYPED,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TYPED, inner, max_size=2),
    max_leaves=3,
)
KEYS = st.sampled_from(
    ["failure_limit", "max_spawn", "max_in_progress", "dispatch_profiles", "default_assignee",
     "auto_decompose", "dispatch_interval_seconds", "diagnostics", "blocked_stale_hours"]
)  # fmt: skip


@given(TYPED)
def test_a_duration_is_positive_or_refused(typed):
    with suppress(Refused):
        seconds = parse_duration(typed)
        assert seconds >= 1 if typed.strip() else seconds is None


@given(st.integers(1, 10**6), st.sampled_from([("", 1), ("s", 1), ("M", 60), (" h", 3600)]))
def test_a_duration_counts_its_unit(number, unit):
    assert parse_duration(f" {number}{unit[0]} ") == number * unit[1]


@given(st.sampled_from(["", "dir:", "worktree:", "dir:~"]), TYPED)
def test_a_workspace_is_absolute_or_refused(start, typed):
    with suppress(Refused):
        kind, path = parse_workspace(start + typed)
        assert kind in (None, "scratch", "dir", "worktree")
        assert path is None or (os.path.isabs(path) and "\0" not in path)


@given(TYPED, st.none() | TYPED, st.lists(TYPED, max_size=3))
def test_checking_a_new_task_twice_changes_nothing(title, assignee, names):
    with suppress(Refused):
        once = checked(NewTask(title, assignee=assignee, parents=names, skills=names))
        assert once.title and checked(once) == once


@given(TYPED | VALUES.map(json.dumps))
def test_stored_json_prints_as_strict_json(stored):
    json.dumps(shapes.event(Event(payload=stored)), allow_nan=False)
    assert all(isinstance(name, str) for name in Task(skills=stored).skill_names)


@given(st.dictionaries(KEYS, VALUES | st.dictionaries(KEYS, VALUES, max_size=2), max_size=3))
def test_any_config_gives_rules_and_names_what_is_wrong(home, kanban):
    path = home.root / "config.yaml"
    path.write_text(json.dumps({"kanban": kanban}))
    assert read_setup(home).rules.failure_limit >= 1
    assert all(str(path) in problem for problem in survey(home).problems)
