"""The inbox, the advice under a prompt, and the commands."""

import json
import random
import shlex
from contextlib import suppress

import pytest

from hermes_tui.model.advice import advise_answer, advise_block, advise_comment
from hermes_tui.model.errors import Refused
from hermes_tui.store import presence
from hermes_tui.store.kanban import blocking, boards, claims, completion, edits, links, moves, reads
from hermes_tui.store.kanban.advice import read_prospect
from hermes_tui.store.kanban.inbox import entries, read_inbox, waiting
from hermes_tui.store.kanban.inbox_follower import Follower
from hermes_tui.store.kanban.scene import survey
from tests.support.boards import add, dump, force, new_board
from tests.support.diagnosis import PULL_REQUEST, configure, dead_pid, event, fake_gateway, why_of


def items(board):
    return waiting(board, survey(board.home)).items


def prospect(board, task_id):
    return read_prospect(board, task_id, survey(board.home))


def test_everything_that_waits_on_a_person_and_nothing_else(board, clock):
    for status in ("triage", "todo", "scheduled", "ready", "running", "done", "archived"):
        add(board, status=status, assignee="coder")
    for status, columns in [
        ("blocked", {}),
        ("review", {}),
        ("triage", {"block_recurrences": 2}),
        ("ready", {"status": "blocked", "consecutive_failures": 2}),
        ("ready", {"last_failure_error": "HTTP 403"}),
        ("ready", {"last_failure_error": "disk full"}),
        ("running", {"worker_pid": dead_pid()}),
    ]:
        force(board, add(board, status=status, assignee="coder"), priority=0, **columns)
    assert sorted(item.why.cause for item in items(board)) == [
        "block_loop", "blocker_auth", "crashed", "gave_up", "needs_input", "review",
    ]  # fmt: skip


def test_one_inbox_over_boards_by_work_held_up_then_age(board, home, clock):
    oldest = add(board, status="blocked")
    clock.now += 10
    with new_board(home, "shop", clock=clock) as shop, new_board(home, "shelved") as shelved:
        add(shelved, status="blocked")
        (shelved.paths.folder / "board.json").write_text('{"archived": true}')
        older = add(shop, status="blocked")
        clock.now += 10
        newest, heavy = add(board, status="blocked"), add(shop, status="blocked")
        add(shop, parents=[heavy])
        found = read_inbox(home, survey(home))
        assert [(i.board, i.task.id) for i in found.items] == [
            ("shop", heavy), ("default", oldest), ("shop", older), ("default", newest),
        ]  # fmt: skip
        assert found.items[0].seen == reads.seen(shop, found.items[0].task)


def test_a_key_lasts_until_the_task_asks_anew(board, clock):
    task_id = add(board, status="blocked")
    (first,) = items(board)
    clock.now += 100
    edits.comment(board, task_id, "Thinking")
    assert [item.key for item in waiting(board, None).items] == [first.key]
    blocking.unblock(board, task_id)
    assert items(board) == []
    force(board, task_id, status="blocked", consecutive_failures=2)
    event(board, task_id, "gave_up", error="boom")
    assert [item.key != first.key for item in items(board)] == [True]


def test_following_a_board_gives_what_reading_it_whole_does(board, home, clock):
    chance, follower, scene, ids = random.Random(4), Follower(), survey(home), [add(board)]
    board.execute("PRAGMA synchronous=OFF")
    steps = [
        lambda t: ids.append(add(board, assignee="coder", parents=[t])),
        lambda t: ids.append(add(board, status="blocked")),
        lambda t: blocking.block(board, t, "Why?"),
        lambda t: blocking.unblock(board, t, "So."),
        lambda t: claims.claim(board, t),
        lambda t: completion.complete(board, t, "Done."),
        lambda t: moves.move(board, t, chance.choice(["archived", "triage", "ready"])),
        lambda t: links.link(board, t, chance.choice(ids)),
        lambda t: links.unlink(
            board, t, chance.choice(reads.children(board, t) or [reads.task(board, t)]).id
        ),
        lambda t: edits.comment(board, t, "Hm"),
        lambda t: (
            reads.task(board, t).status == "running" and force(board, t, worker_pid=2**22 + 1)
        ),
    ]
    keys = set()
    for _ in range(400):
        with suppress(Refused):
            chance.choice(steps)(chance.choice(ids[-12:]))
        clock.now += 1
        news, whole = follower.follow(board, scene), waiting(board, scene).items
        assert follower.entries == [item.entry for item in whole]
        assert news == [item.entry for item in whole if item.key not in keys]
        keys.update(item.key for item in whole)
        for entry, task, why, _ in whole:  # the short cut for blocked tasks agrees with the rules
            assert why.needs_person and entry.episode == why.episode
            assert entry.since == (why.since or task.created_at)
    last = follower.entries
    assert last[0].rank and not follower.follow(board, scene) and follower.entries is last
    board.execute("DELETE FROM tasks WHERE rowid = ?", (last[0].row,))
    follower.follow(board, scene)
    assert follower.entries == entries(board, scene)
    board.execute("VACUUM")
    assert not follower.follow(board, scene) and follower.entries == entries(board, scene)


def test_a_question_on_a_replaced_board_is_news(home, clock):
    follower = Follower()
    for slug in ("first", "second"):  # their events have the same ids
        with new_board(home, slug, clock=clock) as board:
            add(board, status="blocked")
            assert len(follower.follow(board, None)) == 1
        clock.now += 1


def test_a_limit_takes_the_first_of_all_boards_and_counts_the_rest(board, home, clock, cli):
    with new_board(home, "shop", clock=clock) as shop:
        ids = []
        for each in (board, shop, shop, board):
            ids.append(add(each, status="blocked"))
            clock.now += 1
    assert [
        each["task_id"] for each in json.loads(cli("inbox", "--limit", 3, "--json").out)
    ] == ids[:3]
    assert "4 tasks; these are the first 3" in cli("inbox", "--limit", 3).out


@pytest.mark.parametrize("content", [b"", b"not a database" * 100], ids=["empty", "junk"])
def test_an_unreadable_board_is_never_taken_for_empty(home, cli, content):
    boards.create(home, "shop")
    assert cli("inbox") == (0, "Nothing waits on you.\n", "")
    for old in home.board("shop").folder.glob("kanban.db*"):
        old.unlink()
    home.board("shop").db.write_bytes(content)
    status, out, err = cli("inbox")
    assert (status, out) == (2, "") and str(home.board("shop").db) in err
    status, out, _ = cli("doctor")
    assert status == 1 and str(home.board("shop").db) in out


# Advice


def test_an_answer_says_what_comes_next(board, home):
    task_id = add(board, status="blocked", assignee="coder")
    force(board, task_id, last_failure_error="HTTP 403")  # an unblock clears it
    advice = advise_answer(prospect(board, task_id), "Yes")
    assert "No dispatcher" in advice.outcome and not advice.warnings
    with fake_gateway(home):
        assert "next tick" in advise_answer(prospect(board, task_id), "Yes").outcome
        configure(home, max_in_progress=1)
        parent = add(board, status="running")
        assert "number 1 in the queue" in advise_answer(prospect(board, task_id), "Yes").outcome
    links.link(board, parent, task_id)
    assert advise_answer(prospect(board, task_id), "").outcome.endswith(f"waits on {parent}.")
    assert "only a task that is blocked" in advise_answer(prospect(board, parent), "").outcome


def test_an_answer_that_would_be_cut(board):
    facts = prospect(board, add(board, status="blocked"))
    room = 2048 - len("UNBLOCK: ")
    assert advise_answer(facts, "x" * room).warnings == ()
    assert "last 1 character will be cut" in advise_answer(facts, "x" * (room + 1)).warnings[0]


def test_an_answer_with_a_pull_request_link(board, home):
    task_id = add(board, status="blocked", assignee="coder")
    advice = advise_answer(prospect(board, task_id), f"Like {PULL_REQUEST}")
    assert "24 h" in advice.warnings[0] and "held until" in advice.outcome
    with presence.announce(home, "dispatcher"):
        assert advise_answer(prospect(board, task_id), PULL_REQUEST).warnings == ()
    blocking.unblock(board, task_id, f"Like {PULL_REQUEST}")
    assert why_of(board, task_id).cause == "active_pr"


def test_a_comment_on_a_running_or_blocked_task(board, home):
    assert "next read" in advise_comment(prospect(board, add(board, status="running")), "").outcome
    advice = advise_comment(prospect(board, add(board, status="blocked")), PULL_REQUEST)
    assert "does not resume" in advice.outcome and "24 h" in advice.warnings[0]
    with new_board(home, "new", newer=True) as newer:
        facts = prospect(newer, add(newer, status="running"))
    assert "instruction" in advise_comment(facts, "").outcome


def test_a_persons_second_block_is_no_loop(board):
    task_id = add(board, status="blocked")
    blocking.unblock(board, task_id)
    facts = prospect(board, task_id)
    assert advise_block(facts, "needs_input")[:2] == (
        "It stays blocked until someone unblocks it.",
        (),
    )
    assert "no open parent" in advise_block(facts, "dependency").warnings[-1]
    assert "stopped" in advise_block(prospect(board, add(board, status="running"))).warnings[0]


# Commands


def test_commands_show_stored_text_safely_and_change_nothing(board, cli):
    task_id = add(board, "see [/tmp] \x1b[31m", "blocked", reason="Red\x1b]0;x\x07 or blue?")
    before = dump(board)
    for words in (["inbox"], ["kanban", "why", task_id], ["doctor"]):
        out = cli(*words).out
        assert "Red␛]0;x␇ or blue?" in out and "\x1b" not in out
    (item,) = json.loads(cli("inbox", "--json").out)
    assert item["questions"] == ["Red\x1b]0;x\x07 or blue?"] and item.pop("key")
    assert item == json.loads(cli("kanban", "why", task_id, "--json").out)
    assert dump(board) == before
    assert cli("kanban", "why", "t_none").status == 1


@pytest.mark.parametrize(
    ("status", "columns", "after"),
    [
        ("blocked", {}, "no_dispatcher"),
        ("ready", {"assignee": "codr"}, "no_dispatcher"),
        ("ready", {"last_failure_error": "fix-author-page"}, "no_dispatcher"),
        ("ready", {"claim_lock": "elsewhere:1"}, "no_dispatcher"),
        ("running", {"worker_pid": 2**22 + 1}, "no_dispatcher"),
        ("review", {}, "done"),
        ("completed", {}, "done"),
    ],
)
def test_the_printed_remedy_cures_the_cause(board, cli, status, columns, after):
    task_id = add(board, status=status, assignee="coder")
    force(board, task_id, priority=0, **columns)
    remedy = json.loads(cli("kanban", "why", task_id, "--json").out)["remedy"]
    for command in remedy["command"].split(" && "):
        assert cli(*shlex.split(command)[1:]).status == 0
    assert why_of(board, task_id).cause == after


def test_doctor_fails_only_when_something_is_wrong(board, home, cli):
    status, out, _ = cli("doctor")
    assert status == 0 and str(board.paths.db) in out and out.endswith("No problems found.\n")
    add(board, assignee="coder")
    assert cli("doctor").status == 1
    with fake_gateway(home):
        assert cli("doctor").status == 0
        task_id = add(board, assignee="codr")
        (home.root / "cron").mkdir()
        (home.root / "cron" / "jobs.json").write_text('{"jobs": [')
        report = json.loads(cli("doctor", "--json").out)
    found = {f["area"]: f["subject"] for f in report["findings"] if f["severity"] != "ok"}
    assert not report["ok"] and found.keys() == {"tasks", "cron"}
    assert found["tasks"] == f"default/{task_id}"


def test_a_missing_home_is_not_healthy(tmp_path, cli):
    assert [cli("--home", tmp_path / "no", word).status for word in ("doctor", "inbox")] == [1, 2]
    assert not (tmp_path / "no").exists()


def test_the_newer_diagnostics(newer, cli):
    parent = add(newer, status="blocked", reason="review-required: please look")
    child, early = add(newer, parents=[parent]), add(newer, status="running")
    newer.execute("INSERT INTO task_links VALUES (?, ?)", (parent, early))
    report = json.loads(cli("kanban", "diagnostics", "--json").out)
    assert [(r["task_id"], d["kind"]) for r in report for d in r["diagnostics"]] == [
        (parent, "review_dependency_deadlock"), (early, "running_with_open_parents"),
    ]  # fmt: skip
    out = cli("kanban", "diag", "--severity", "error").out
    assert child in out and early not in out
