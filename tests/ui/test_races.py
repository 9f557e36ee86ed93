"""Keys that come sooner than the screen, and writes that take longer than the person waits."""

import time

import pytest
from textual import events

from hermes_tui.model.errors import Broken
from hermes_tui.store.kanban import blocking, claims, creation, edits, moves, reads, search
from hermes_tui.ui.app import HermesApp
from hermes_tui.ui.dialogs import form
from hermes_tui.ui.session import Session
from hermes_tui.ui.tasks import batch
from tests.support.boards import add, dump, new_board
from tests.support.screen import Driver, running, said


@pytest.fixture(autouse=True)
def quick_person(monkeypatch):
    monkeypatch.setattr(form, "TIME_TO_NOTICE", 0)
    monkeypatch.setattr("hermes_tui.ui.shell.KEYS_WAIT", 0.01)
    monkeypatch.setattr("hermes_tui.ui.app.KEYS_WAIT", 0.01)


def before_each(monkeypatch, module, name, first):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: (first(), real(*a, **k))[1])


def slow():
    time.sleep(0.1)


def ask_again(board, task, question):
    blocking.unblock(board, task)
    claims.claim(board, task)
    blocking.block(board, task, question, kind="capability")


async def test_text_typed_during_a_slow_read_is_never_taken_for_commands(home, board, monkeypatch):
    task = add(board, "Migrate", "blocked")
    before_each(monkeypatch, batch, "whole_card", slow)
    async with running(home) as ui:
        ui.send("u", *"xq")
        ui.app.post_message(events.Paste(" pasted"))
        await ui.press("enter")
    assert said(board, task)[-1] == "UNBLOCK: xq pasted"


@pytest.mark.parametrize("tab", ["1", "2"])
async def test_keys_typed_before_the_first_paint_act_on_what_it_shows(home, board, tab):
    for _ in range(2):
        add(board, "Asks", "blocked")
    app = HermesApp(Session(home))
    async with app.run_test() as pilot:
        ui = Driver(pilot)
        await ui.press(tab, "j")
        chosen = ui.selected
        assert chosen and "2/2" in ui.text
        await ui.press("u", *"Yes", "enter")
    assert said(board, chosen)[-1] == "UNBLOCK: Yes"


async def test_keys_follow_a_switch_of_board(home, board):
    add(board, "Here", "blocked")
    before = dump(board)
    with new_board(home, "ops") as ops:
        there = add(ops, "There", "blocked")
        async with running(home) as ui:
            await ui.press("B", *"ops", "enter", "u", *"Yes", "enter")
        assert said(ops, there)[-1] == "UNBLOCK: Yes"
    assert dump(board) == before


async def test_a_key_behind_a_filter_acts_on_what_the_filter_finds(home, board, monkeypatch):
    first, wanted = add(board, "Asks", "blocked"), add(board, "Needle")
    async with running(home) as ui:
        before_each(monkeypatch, search, "condition", slow)
        await ui.press("/", *"needle", "enter", "x")
    assert [reads.task(board, id).status for id in (first, wanted)] == ["blocked", "archived"]


async def test_an_answer_for_a_prompt_that_never_opened_changes_nothing(home, board):
    add(board, "Not blocked")
    before = dump(board)
    async with running(home) as ui:
        await ui.press("u", *"x+q")
        await ui.sees("only a task that is blocked", "changed nothing")
        assert ui.app.is_running
    assert dump(board) == before


@pytest.mark.parametrize("tab", ["1", "2"])
async def test_a_key_meant_for_a_task_that_has_left_spares_its_neighbour(home, board, tab):
    tasks = {add(board, "Asks", "blocked") for _ in range(2)}
    async with running(home) as ui:
        await ui.press(tab)
        gone, typed = ui.selected, events.Key("x", "x")
        moves.archive(board, gone)
        await ui.until(lambda: ui.selected in tasks - {gone})
        ui.app.post_message(typed)
        await ui.sees(f"{gone} has just left")
        assert reads.task(board, ui.selected).status == "blocked"


@pytest.mark.parametrize("tab", ["1", "2"])
async def test_ones_own_changes_can_follow_in_a_burst(home, board, tab):
    tasks = [add(board, "Asks", "blocked") for _ in range(2)]
    async with running(home) as ui:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("hermes_tui.ui.app.KEYS_WAIT", 30)
            await ui.press(tab, "x", "x")
    assert {reads.task(board, id).status for id in tasks} == {"archived"}


async def test_a_question_that_changes_as_the_prompt_opens_is_not_answered_blind(
    home, board, monkeypatch
):
    task = add(board, "Migrate", "blocked", reason="Sunday?")
    async with running(home) as ui:
        before_each(monkeypatch, ui.app.session, "read_aside", lambda: once.pop()() if once else 0)
        once = [lambda: ask_again(board, task, "Drop the table?")]
        await ui.press("u", *"Yes", "enter")
        await ui.sees("blocked again", "Drop the table?")
        assert ui.app.screen.values == {"answer": "Yes"}
    assert reads.task(board, task).status == "blocked"


async def test_a_worker_that_started_meanwhile_is_named_before_it_is_stopped(home, board):
    task = add(board, "Deploy")
    async with running(home) as ui:
        await ui.press("d")
        claims.claim(board, task)
        await ui.press("enter")
        await ui.sees("This stops 1 running worker")


async def test_escape_during_a_write_that_succeeds_tells_and_keeps_no_draft(
    home, board, monkeypatch
):
    before_each(monkeypatch, creation, "create", slow)
    async with running(home) as ui:
        await ui.press("n", *"Once", "enter", "escape")
        await ui.sees("Created")
        assert ui.app.drafts.get("new/default") == {}
    assert board.value("SELECT count(*) FROM tasks") == 1


async def test_quitting_during_a_write_keeps_no_draft_of_what_was_sent(home, board, monkeypatch):
    before_each(monkeypatch, creation, "create", slow)
    async with running(home) as ui:
        ui.send("n", *"Once", "enter")
        await ui.until(lambda: ui.app.session.writers)
        ui.send("ctrl+c")
        await ui.until(lambda: ui.app._exit)
    assert (ui.app.drafts.get("new/default"), board.value("SELECT count(*) FROM tasks")) == ({}, 1)


@pytest.mark.parametrize("keys", [("u", "Y", "enter"), ("x",), ("*", "x")])
async def test_escape_gives_up_on_a_lock_and_nothing_is_written_later(home, board, keys):
    for _ in range(2):
        add(board, "Asks", "blocked")
    before = dump(board)
    async with running(home) as ui:
        with board.writing():
            ui.send(*keys)
            await ui.sees("Esc stops waiting" if "u" in keys else "another program's lock")
            await ui.press("escape")
            await ui.sees("Nothing was written")
        await ui.settle()
    assert dump(board) == before


async def test_a_form_closes_once_written_even_if_the_next_read_fails(home, board, monkeypatch):
    def fail():
        raise Broken("The disk is gone.")

    async with running(home) as ui:
        before_each(monkeypatch, ui.app.board, "jump", fail)
        await ui.press("n", *"Once", "enter")
        assert not ui.in_dialog
    assert board.value("SELECT count(*) FROM tasks") == 1


async def test_a_mark_holds_the_task_as_it_was_marked_until_that_is_told(home, board):
    asks, deleted, other = (add(board, "Task") for _ in range(3))
    async with running(home) as ui:
        await ui.press("*")
        blocking.block(board, asks, "Wait for me")
        moves.delete(board, deleted, any_status=True)
        await ui.sees("Wait for me")
        await ui.press("x")
        await ui.sees("Archived 1 of 3")
        assert [reads.task(board, id).status for id in (asks, other)] == ["blocked", "archived"]
        await ui.press("escape", "x")
    assert reads.task(board, asks).status == "archived"


async def test_a_form_for_marked_cards_goes_on_without_one_that_was_deleted(home, board):
    changed, deleted = (add(board, "Asks", "blocked") for _ in range(2))
    async with running(home) as ui:
        await ui.press("*", "u", *"Yes")
        ask_again(board, changed, "And now?")
        moves.delete(board, deleted, any_status=True)
        await ui.press("enter")
        await ui.sees("And now?", "was deleted")
        await ui.press("enter")
    assert said(board, changed)[-1] == "UNBLOCK: Yes"


async def test_a_draft_is_not_sent_unseen_and_says_when_its_question_has_changed(home, board):
    task = add(board, "Migrate", "blocked", reason="Sunday?")
    async with running(home) as ui:
        await ui.press("u", *"No", "escape", "u", *"Yes", "enter")
        assert ui.app.screen.values == {"answer": "NoYes"}
        await ui.press("escape")
        ask_again(board, task, "Drop the table?")
        await ui.sees("Drop the table?")
        await ui.press("u")
        await ui.sees("changed after you wrote this draft")


async def test_an_edit_shows_the_text_that_it_would_replace(home, board):
    task = add(board, "Title", body="Old")
    async with running(home) as ui:
        await ui.press("e", "tab", *"er")
        edits.edit(board, task, title="Their title", body="Theirs")
        await ui.press("enter")
        await ui.sees("Sending replaces the new body")
        await ui.press("ctrl+r")
        assert ui.app.screen.values["body"] == "Theirs"
        await ui.press("ctrl+r", "enter")
    stored = reads.task(board, task)
    assert (stored.title, stored.body) == ("Their title", "Older")


async def test_a_paste_goes_to_text_or_nowhere(home, board):
    task = add(board, "Find the needle")
    async with running(home) as ui:
        ui.app.post_message(events.Paste("x"))
        await ui.sees("Nothing here takes text")
        await ui.press("ctrl+p")
        ui.app.post_message(events.Paste("\rthe\rneedle"))
        await ui.sees("the needle ready")
        await ui.press("escape", "c")
        ui.app.post_message(events.Paste("word\r" * 30_000))
        await ui.sees("150,000 characters")
        await ui.press("enter")
    assert said(board, task) == [("word\n" * 30_000).strip()]


async def test_too_much_to_copy_is_refused_inside_a_dialog(home, board, monkeypatch):
    monkeypatch.setattr("hermes_tui.ui.shell.MOST_COPIED", 5)
    add(board)
    async with running(home) as ui:
        await ui.press("w", "y")
        await ui.sees("more than a terminal's clipboard takes")


async def test_a_thread_holds_still_while_it_is_read_and_has_an_end(home, board):
    task = add(board)
    with board.writing():
        for number in range(400):
            edits.comment(board, task, f"Remark {number}.")
    async with running(home) as ui:
        await ui.press("tab", "enter", "G")
        await ui.sees("Remark 0.")
        await ui.press("pageup")
        shown = ui.text.splitlines()[5:]
        edits.comment(board, task, "The latest.")
        await ui.sees("Thread 401")
        assert ui.text.splitlines()[5:] == shown
        await ui.press("g")
        await ui.sees("The latest.")
