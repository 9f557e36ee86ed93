"""Every cause, on a real board."""

import os
import subprocess
import sys

import pytest

from hermes_tui.model import dispatch_rules
from hermes_tui.model.task import STATUSES, Task
from hermes_tui.store import presence
from hermes_tui.store.kanban import blocking, claims, edits, queue, reads, rules
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.kanban.why import explain
from tests.support.boards import add, dump, force, new_board, trip_loop_breaker
from tests.support.diagnosis import (
    PULL_REQUEST,
    configure,
    dead_pid,
    ended_run,
    event,
    fake_gateway,
    why_of,
)

HOUR = 3600


def ready(board, **fields):
    return add(board, **{"assignee": "coder", **fields})


def running(board, pid=None, **columns):
    task_id = add(board, status="running", assignee="coder")
    force(board, task_id, worker_pid=pid or os.getpid(), **columns)
    return task_id


def bulk(board, number, status, chained_to=None):
    ids = [f"t_{status}{n:05}" for n in range(number)]
    with board.writing():
        for n, task_id in enumerate(ids):
            board.execute(
                "INSERT INTO tasks (id, title, status, assignee, created_at) "
                "VALUES (?, 'x', ?, 'coder', ?)",
                (task_id, status, n),
            )
            if chained_to:
                link = ids[n - 1] if n else chained_to, task_id
                board.execute("INSERT INTO task_links VALUES (?, ?)", link)
    return ids


# Blocking


def test_a_blocked_card_shows_its_question(board, clock):
    task_id = add(board, status="blocked", reason="Sunday,\nor two more days?")
    clock.now += 2 * HOUR
    why = why_of(board, task_id, full=False)
    assert (why.cause, why.short, why.tone) == ("needs_input", "Sunday, or two more days?", "ask")
    assert why.sentence == "Needs your input for 2h: Sunday,\nor two more days?"
    assert why.needs_person and why.remedy.action == "unblock" and why.notes == ()


def test_the_loop_breakers_triage_has_both_questions(board):
    task_id = add(board, status="blocked", reason="First?")
    blocking.unblock(board, task_id, "Yes")
    trip_loop_breaker(board, task_id, "Second?")
    why = why_of(board, task_id, full=False)
    assert (why.cause, why.questions) == ("block_loop", ("Second?", "First?"))
    assert why.needs_person and why.remedy.action == "unblock"


def test_a_missing_reason_is_sought_in_run_error_and_comment(board):
    task_id = add(board, status="blocked", reason=None)
    assert why_of(board, task_id).short == "no reason recorded"
    edits.comment(board, task_id, "From a comment")
    assert why_of(board, task_id).short == "From a comment"
    force(board, task_id, last_failure_error="From the error")
    assert why_of(board, task_id).short == "From the error"
    board.execute("UPDATE task_runs SET summary = 'From the run'")
    assert why_of(board, task_id).short == "From the run"


def test_given_up_with_only_that_event(board, home):
    task_id = ready(board)
    force(board, task_id, status="blocked", consecutive_failures=2)
    event(board, task_id, "gave_up", error="pid 7 exited with code 1", sticky=True)
    why = why_of(board, task_id, full=False)
    assert (why.cause, why.tone, why.notes) == ("gave_up", "alert", ())
    assert why.sentence.endswith("after 2 failures: pid 7 exited with code 1")
    configure(home, failure_limit=5)
    assert "next sweep" in why_of(board, task_id).notes[0]
    with fake_gateway(home, code_version="0.22"):
        assert why_of(board, task_id).notes == ()


def test_created_as_blocked_by_hermes_will_be_swept_but_not_by_a_read(board):
    task_id, ours = ready(board), ready(board, blocked=True)
    force(board, task_id, status="blocked")
    before = dump(board)
    assert "Hermes's next sweep will make it ready" in why_of(board, task_id).sentence
    why = why_of(board, ours)
    assert why.cause == "created_blocked" and "sweep" not in why.sentence + "".join(why.notes)
    assert dump(board) == before


def test_a_dependency_block_on_nothing_will_loop(board):
    task_id = add(board, status="todo")
    assert why_of(board, task_id).cause == "promotable"
    event(board, task_id, "dependency_wait", kind="dependency", reason="needs the API")
    why = why_of(board, task_id)
    assert (why.cause, why.remedy.value) == ("respawn_loop", "scheduled")


def test_a_parent_with_an_unknown_status_is_named(board):
    parent = add(board, status="completed")
    why = why_of(board, add(board, parents=[parent]), full=False)
    assert (why.cause, why.short, why.blocker) == (
        "parent_unknown_status",
        "parent is completed",
        parent,
    )
    why = why_of(board, parent, full=False)
    assert (why.cause, why.holds_up) == ("unknown_status", 1)


def test_the_first_blocker_is_named_and_counts_what_it_holds_up(board):
    top, busy = add(board, "Migrate", "blocked"), running(board)
    left, right = add(board, parents=[top]), add(board, parents=[top])
    last = add(board, parents=[left, right, busy, add(board, status="done")])
    for full in (False, True):
        why = why_of(board, last, full=full)
        assert (why.blocker, why.remedy.value) == (top, top)
        assert "3 parents" in why.sentence and "Migrate" in why.sentence
        assert why_of(board, top, full=full).holds_up == 3
    assert "Which one?" in why.notes[0]
    assert why_of(board, add(board, parents=[busy])).short == "waits on 1"


def test_a_circle_of_links_ends_the_walk(board):
    first = add(board, status="todo")
    second = add(board, parents=[first])
    board.execute("INSERT INTO task_links VALUES (?, ?)", (second, first))
    assert {why_of(board, t).cause for t in (first, second, add(board, parents=[second]))} == {
        "cycle"
    }


def test_a_deep_chain_is_bounded_on_cards_and_whole_in_full(board):
    top = add(board, status="blocked")
    chain = bulk(board, 5000, "todo", chained_to=top)
    card = why_of(board, top, full=False)
    assert (card.holds_up, card.holds_up_more, why_of(board, top).holds_up) == (99, True, 5000)
    assert why_of(board, chain[-1], full=False).short == "waits on 1"
    assert why_of(board, chain[-1]).blocker == top


# Ready, but not starting


def test_no_dispatcher_is_calm_on_the_card(board, home):
    task_id = ready(board)
    why = why_of(board, task_id)
    assert (why.cause, why.tone, why.remedy.action) == ("no_dispatcher", "calm", "dispatch")
    with fake_gateway(home):
        assert why_of(board, task_id).cause == "starting"


def test_a_misspelt_assignee(board):
    why = why_of(board, ready(board, assignee="codr"))
    assert (why.short, why.remedy.action, why.remedy.value) == (
        "no profile codr",
        "assign",
        "coder",
    )
    assert "outside" in why.sentence and not why.needs_person


def test_the_default_assignee_fills_in_only_if_it_exists(board, home):
    task_id = add(board)
    for name, cause in [("", "unassigned"), ("nobody", "unassigned"), ("coder", "no_dispatcher")]:
        configure(home, default_assignee=name)
        assert why_of(board, task_id).cause == cause


def test_a_left_over_claim_and_an_open_parent(board):
    claimed, parent = ready(board), ready(board)
    force(board, claimed, claim_lock="elsewhere:1")
    why = why_of(board, claimed)
    assert (why.cause, why.needs_person) == ("claim_held", True)
    claims.reclaim(board, claimed)
    assert why_of(board, claimed).cause == "no_dispatcher"
    why = why_of(board, ready(board, status="ready", parents=[parent]))
    assert (why.cause, why.blocker) == ("open_parent", parent)


def test_a_pull_request_link_holds_for_a_day(board, home, clock):
    task_id, written = ready(board), clock.now
    edits.comment(board, task_id, f"See {PULL_REQUEST}.", author="maria")
    clock.now += HOUR
    why = why_of(board, task_id)
    assert (why.cause, why.short, why.ends_at) == (
        "active_pr",
        "held 23h: PR link",
        written + 86401,
    )
    assert "Comment 1, by maria 1h ago" in why.sentence and PULL_REQUEST in why.sentence
    with presence.announce(home, "dispatcher"):
        assert why_of(board, task_id).cause == "starting"
    clock.now = why.ends_at
    assert why_of(board, task_id).cause == "no_dispatcher"


def test_ours_holds_for_a_workers_link_until_someone_sends_it_round(board, home, clock):
    task_id = ready(board)
    ended_run(board, task_id, "crashed", profile="coder")
    edits.comment(board, task_id, PULL_REQUEST, author="coder")
    with presence.announce(home, "dispatcher"):
        assert why_of(board, task_id).cause == "active_pr"
        event(board, task_id, "unblocked")
        assert why_of(board, task_id).cause == "starting"


def test_a_handover_lifts_newer_hermess_hold(newer, clock):
    task_id = ready(newer)
    edits.comment(newer, task_id, PULL_REQUEST)
    clock.now += 1
    event(newer, task_id, "assigned", assignee="coder", **{"from": "coder"})
    assert why_of(newer, task_id).cause == "active_pr"
    edits.assign(newer, task_id, "default")
    assert why_of(newer, task_id).cause == "no_dispatcher"


def test_author_is_taken_for_auth_by_0_19_alone(board, home):
    task_id = ready(board)
    force(board, task_id, last_failure_error="no branch fix-author-page")
    why = why_of(board, task_id)
    assert (why.cause, why.remedy.action, why.needs_person) == ("blocker_auth", "clear_error", True)
    assert "“author”" in why.sentence and why.ends_at is None
    with fake_gateway(home, code_version="0.22"):
        assert why_of(board, task_id).cause == "starting"
        force(board, task_id, last_failure_error="Authentication failed")
        assert why_of(board, task_id).cause == "blocker_auth"
        ended_run(board, task_id, "crashed")
        assert why_of(board, task_id).cause == "starting"


@pytest.mark.parametrize(
    ("outcome", "cause", "seconds"),
    [
        ("rate_limited", "rate_limit_cooldown", 300),
        ("spawn_failed", "infrastructure_cooldown", 300),
        ("completed", "recent_success", 3601),
    ],
)
def test_guards_that_end_by_themselves(newer, clock, outcome, cause, seconds):
    task_id = ready(newer)
    ended_run(newer, task_id, outcome, metadata='{"infrastructure": true}')
    clock.now += seconds - 1
    why = why_of(newer, task_id)
    assert (why.cause, why.ends_at, why.needs_person) == (cause, clock.now + 1, False)
    clock.now += 1
    assert why_of(newer, task_id).cause == "no_dispatcher"


@pytest.mark.parametrize("full", [False, True])
def test_a_full_board_gives_places_and_no_alarm(board, home, full):
    configure(home, max_in_progress=2)
    running(board), running(board), ready(board, assignee="codr", priority=9)
    second, first = ready(board), ready(board, priority=1)
    whys = [why_of(board, task_id, full=full) for task_id in (first, second)]
    assert [(w.cause, w.place, w.tone) for w in whys] == [("board_cap", n, "calm") for n in (1, 2)]


def test_a_long_queue_has_places_only_in_full(board, home):
    configure(home, max_in_progress=1)
    running(board)
    last = bulk(board, 1500, "ready")[-1]
    assert why_of(board, last, full=False).short == "waits for a slot"
    assert why_of(board, last).place == 1500


def test_0_19_counts_running_tasks_twice_and_ours_does_not(board, home):
    configure(home, max_in_progress=4, max_spawn=4)
    running(board), running(board)
    task_id = ready(board)
    assert "twice" in why_of(board, task_id).sentence
    with presence.announce(home, "dispatcher"):
        assert why_of(board, task_id).cause == "starting"


def test_a_profiles_cap_holds_only_its_own_tasks(board, home):
    configure(home, max_in_progress_per_profile=1)
    running(board)
    assert why_of(board, ready(board)).cause == "profile_cap"
    assert why_of(board, ready(board, assignee="default")).cause == "no_dispatcher"


def test_the_newer_cap_spans_boards_and_keeps_a_slot_for_review(newer, home):
    configure(home, max_in_progress=2)
    task_id = ready(newer)
    with new_board(home, "other") as other, fake_gateway(home):
        running(other)
        assert why_of(newer, task_id).cause == "starting"
        review = ready(newer, status="review")
        assert [why_of(newer, t).cause for t in (task_id, review)] == ["review_slot", "starting"]
        running(other)
        assert "2 more on other boards" in why_of(newer, task_id).sentence


def test_memory_sets_the_cap_and_slows_starts(newer, monkeypatch):
    gib = 2**30
    assert [dispatch_rules.default_cap(n * gib) for n in (0, 2, 64)] == [2, 4, 8]
    levels = [dispatch_rules.memory_level(int(n * gib), 10 * gib) for n in (2, 1, 0.4)]
    assert levels == ["ample", "low", "critical"]
    tasks = ready(newer, priority=1), ready(newer)
    for level, causes in [("low", ["no_dispatcher", "memory"]), ("critical", ["memory"] * 2)]:
        monkeypatch.setattr(rules, "_memory_level", lambda total, level=level: level)
        assert [why_of(newer, task_id).cause for task_id in tasks] == causes


def test_profiles_that_newer_hermes_does_not_start(newer, home):
    home.profile_dir("empty").mkdir()
    configure(home, "gone"), configure(home, "unlisted")
    (home.root / "profiles/.deleted/gone").mkdir(parents=True)
    configure(home, dispatch_profiles=["coder", "empty", "gone"])
    for name in ("empty", "gone", "unlisted"):
        assert why_of(newer, ready(newer, assignee=name)).cause == "profile_not_served"
    assert why_of(newer, ready(newer)).cause == "no_dispatcher"


def test_estop(newer, root):
    (root / "ESTOP").touch()
    why = why_of(newer, ready(newer))
    assert why.cause == "paused" and str(root / "ESTOP") in why.sentence


def test_a_review_needs_a_person_unless_a_reviewer_will_start(newer, home):
    task_id = ready(newer, status="review")
    event(newer, task_id, "review_requested", summary="Check the index")
    why = why_of(newer, task_id)
    assert (why.short, why.needs_person) == ("review: Check the index", True)
    with fake_gateway(home):
        assert not why_of(newer, task_id).needs_person
        configure(home, review_dispatch=False)
        why = why_of(newer, task_id)
    assert why.needs_person and "review_dispatch" in why.notes[0]


def test_a_place_in_a_long_queue_follows_a_change(board):
    configure(board.home, max_in_progress=1)
    with board.writing():
        add(board, status="running")
        *_, last = (add(board, assignee="default") for _ in range(150))
    scene = survey(board.home)

    def place():
        return explain(board, [reads.task(board, last)], scene, full=True)[last].place

    assert place() == 150
    edits.reprioritise(board, last, 1)
    assert place() == 1


def test_a_respawn_loop(board):
    task_id = ready(board)
    for ago in (200, 140, 80):
        ended_run(board, task_id, "crashed", ago, error="exit 1")
    why = why_of(board, task_id, full=False)
    assert (why.cause, why.short) == ("respawn_loop", "restarted 3 times in 1h")


# Running


def test_a_worker_goes_quiet_and_then_wedged(board, clock):
    task_id = running(board, last_heartbeat_at=clock.now)
    clock.now += 12
    assert why_of(board, task_id).short == "heartbeat 12s ago"
    clock.now += HOUR - 12
    why = why_of(board, task_id)
    assert (why.cause, why.needs_person, why.ends_at) == ("quiet", False, clock.now + 1)
    clock.now += 1
    why = why_of(board, task_id)
    assert (why.cause, why.needs_person, why.remedy.action) == ("wedged", True, "reclaim")


def test_a_live_worker_that_never_beats_is_stale_after_four_hours(board, clock):
    task_id = running(board)
    clock.now += 4 * HOUR - 1
    assert why_of(board, task_id).cause == "quiet"
    assert queue.forecast(board, survey(board.home).rules).due[0][1].action == "extend"
    clock.now += 1
    assert why_of(board, task_id).cause == "wedged"


def test_a_dead_pid_is_a_crash_with_a_grace(board, home, clock):
    task_id = running(board, dead_pid())
    with fake_gateway(home):
        why = why_of(board, task_id)
        assert (why.cause, why.ends_at, why.needs_person) == ("crashed", clock.now + 30, False)
        clock.now += 30
        assert why_of(board, task_id).needs_person
    force(board, task_id, consecutive_failures=1)
    configure(home, failure_limit=5)
    assert "given up" in why_of(board, task_id).sentence  # 0.19 ignores the limit for a crash
    with presence.announce(home, "dispatcher"):
        assert "queued again" in why_of(board, task_id).sentence


def test_another_hosts_pid_is_not_trusted_but_its_claim_expires(board, clock):
    task_id = running(board, dead_pid(), claim_lock="elsewhere:1")
    why = why_of(board, task_id)
    assert (why.cause, why.ends_at) == ("working", clock.now + 901)
    clock.now += 901
    assert why_of(board, task_id).cause == "claim_expired"


def test_the_run_time_limit(board, clock):
    task_id = running(board, max_runtime_seconds=60)
    assert why_of(board, task_id).ends_at == clock.now + 60
    clock.now += 60
    assert why_of(board, task_id).cause == "timed_out"


def test_newer_hermes_sees_through_a_reused_pid_and_a_missing_claim(newer):
    assert why_of(newer, running(newer, worker_started_at="boot:1|1")).cause == "crashed"
    assert why_of(newer, running(newer, claim_lock=None)).cause == "no_claim"


# Any status


def test_parked_and_finished_cards(board):
    parked = ready(board)
    blocking.schedule(board, parked, "After the freeze")
    tasks = (
        parked,
        add(board, status="done"),
        add(board, status="archived"),
        add(board, status="triage"),
    )
    shorts = [why_of(board, task_id, full=False).short for task_id in tasks]
    assert shorts == ["After the freeze", "Done.", "archived", "needs a spec, no model"]


@pytest.mark.parametrize("junk", ["x'ff00'", "'2026-01-01T00:00'", "-1", "1e300"])
def test_odd_rows_still_get_a_cause(board, home, junk):
    configure(home, max_in_progress=3)
    parent = add(board, status="blocked")
    for status in (*STATUSES, "odd"):
        task_id = ready(board, status=status)
        board.execute("INSERT INTO task_links VALUES (?, ?)", (parent, task_id))
        ended_run(board, task_id, "completed")
    ready(board)
    for table, columns in {
        "tasks": "title priority created_at worker_pid claim_expires last_heartbeat_at result "
        "last_failure_error max_retries consecutive_failures",
        "task_events": "payload created_at",
        "task_runs": "started_at ended_at summary metadata",
        "task_comments": "body created_at",
    }.items():
        board.execute(f"UPDATE {table} SET " + ", ".join(f"{c} = {junk}" for c in columns.split()))
    tasks = board.select(Task, brief=True)
    for full in (False, True):
        whys = explain(board, tasks, survey(home), full=full)
        assert all(whys[task.id].short and whys[task.id].sentence for task in tasks)


def test_statements_do_not_grow_with_the_cards(board, home, monkeypatch):
    def statements(ids):
        tasks, ran = list(reads.tasks(board, ids).values()), []
        with monkeypatch.context() as patch:
            patch.setattr(board, "rows", lambda *a, rows=board.rows: ran.append(a) or rows(*a))
            explain(board, tasks, survey(home))
        return len(ran)

    columns = [bulk(board, 20, status) for status in STATUSES]
    assert statements([c[0] for c in columns]) == statements([t for c in columns for t in c])


def test_the_first_paint_imports_nothing_heavy(board, home):
    configure(home, max_in_progress=1)
    ready(board), running(board), add(board, status="blocked")
    code = """
import sys
from hermes_tui.model.task import Task
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.why import explain
board = Board(find_home())
print(*sorted(why.cause for why in explain(board, board.select(Task), None).values()))
print(*{"yaml", "psutil", "tomllib", "subprocess", "difflib"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "needs_input queued working\n\n", done.stderr
