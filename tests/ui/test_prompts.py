"""Answering, blocking and commenting: compare-and-swap, and text that is never lost."""

import asyncio
import gc
import weakref

from textual import events

from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import blocking, claims, links, moves, reads
from hermes_tui.ui.dialogs.fields import TextField
from hermes_tui.ui.dialogs.form import TIME_TO_NOTICE
from tests.support.boards import add, dump
from tests.support.screen import running, said


async def test_an_answer_unblocks_in_one_step(home, board):
    task = add(board, "Migrate", "blocked", reason="Sunday or Monday?")
    async with running(home) as ui:
        await ui.press("u")
        await ui.sees("Unblock", "Sunday or Monday?", "It goes to ready")
        await ui.type("Sunday,\nat noon")
        await ui.press("enter")
        await ui.sees(f"Unblocked {task}, now ready", "D starts it now")
        assert not ui.in_dialog
    assert said(board, task)[-1] == "UNBLOCK: Sunday,\nat noon"


async def test_with_an_open_parent_it_goes_to_todo(home, board):
    task, parent = add(board, "Child", "blocked"), add(board, "Parent")
    links.link(board, parent, task)
    async with running(home) as ui:
        await ui.press("u", "k", "enter")
    assert reads.task(board, task).status == "todo"


async def test_keys_typed_ahead_reach_the_prompt_in_order(home, board):
    task = add(board, "Migrate", "blocked")
    async with running(home) as ui:
        await ui.press("u", *"xqd", "backspace", *"ab", "enter", "c", *"next", "enter")
    assert said(board, task)[-2:] == ["UNBLOCK: xqab", "next"]


async def test_a_paste_keeps_its_lines(home, board):
    task = add(board, "Migrate", "blocked")
    async with running(home) as ui:
        await ui.press("u")
        ui.app.post_message(events.Paste("one\rtwo\r[b]three"))
        await ui.press("enter")
    assert said(board, task)[-1] == "UNBLOCK: one\ntwo\n[b]three"


async def test_an_answer_to_an_old_question_is_not_sent(home, board):
    task = add(board, "Migrate", "blocked", reason="Sunday or Monday?")
    async with running(home) as ui:
        await ui.press("u", *"Sunday")
        blocking.unblock(board, task, author="ops")
        claims.claim(board, task)
        blocking.block(board, task, "May I drop the table?", kind="capability")
        before = dump(board)
        await ui.press("enter")
        await ui.sees("blocked again", "May I drop the table?", "Your text is kept.")
        assert dump(board) == before
        assert ui.app.screen.values == {"answer": "Sunday"}
        await asyncio.sleep(TIME_TO_NOTICE)
        await ui.press(*["backspace"] * 6, *"No", "enter")
    assert said(board, task)[-1] == "UNBLOCK: No"


async def test_a_task_deleted_meanwhile_keeps_the_text(home, board):
    task = add(board, "Migrate", "blocked")
    async with running(home) as ui:
        await ui.press("c", *"Mine")
        moves.delete(board, task, any_status=True)
        await ui.press("enter")
        await ui.sees("Your text is kept.")
        assert ui.app.screen.values == {"comment": "Mine"}


async def test_escape_keeps_the_draft_across_runs_until_it_is_sent(home, board):
    task = add(board, "Migrate", "blocked")
    async with running(home) as ui:
        await ui.press("u", *"Half", "escape")
        ui.app.drafts.save()
    async with running(home) as ui:
        await ui.press("u", "!")
        await ui.sees("Half!", "unsent draft")
        await ui.press("enter")
        assert ui.app.drafts.get(f"unblock/default/{task}") == {}
    assert said(board, task)[-1] == "UNBLOCK: Half!"


async def test_traps_are_named_before_sending_and_the_workers_view_has_the_answer(home, board):
    add(board, "Migrate", "blocked", assignee="default")
    async with running(home) as ui:
        await ui.press("u")
        await ui.type("See https://github.com/a/b/pull/1")
        await ui.sees("24 h")
        await ui.press("ctrl+t")
        await ui.sees("What the worker will read", "UNBLOCK: See https://github.com/a/b/pull/1")


async def test_block_takes_a_reason_and_a_kind(home, board):
    task = add(board, "Deploy")
    async with running(home) as ui:
        await ui.press("b", *"Key", "tab", "right", "enter")
        await ui.sees("? Key")
    stored = reads.task(board, task)
    assert (stored.status, stored.block_kind) == ("blocked", "capability")


async def test_a_held_write_lock_leaves_the_screen_alive_and_the_answer_arrives(home, board):
    task = add(board, "Migrate", "blocked")
    async with running(home) as ui:
        await ui.press("u", *"Yes")
        with board.writing():
            ui.send("enter")
            await ui.sees("Still working")
        await ui.sees("Unblocked")
    assert said(board, task).count("UNBLOCK: Yes") == 1


async def test_an_action_that_does_not_apply_says_why(home, board):
    task = add(board, "Deploy")
    async with running(home) as ui:
        await ui.press("u")
        await ui.sees(f"{task} is ready; only a task that is blocked or scheduled")
        assert not ui.in_dialog


async def test_read_only_writes_nothing_at_all(board):
    add(board, "Migrate", "blocked")
    home, before = find_home(read_only=True), dump(board)
    async with running(home) as ui:
        for key in "ucnxD+":
            await ui.press(key)
            await ui.sees("started with --read-only")
        await ui.press("T", "z")
        assert "Answer and unblock" not in ui.text
    assert dump(board) == before
    assert not home.state_dir.exists()


async def test_closed_prompts_are_let_go(home, board):
    add(board, "Asks", "blocked")
    async with running(home) as ui:
        fields = weakref.WeakSet()
        for _ in range(8):
            await ui.press("u")
            await ui.until(lambda: ui.app.screen.query(TextField))
            fields.update(ui.app.screen.query(TextField))
            await ui.press("escape")
        await ui.settle()
        gc.collect()
        assert len(fields) <= 2  # Textual remembers the last focus
