"""The Inbox tab, and being told."""

from hermes_tui.store.kanban import blocking, claims, edits, reads, writes
from hermes_tui.ui.inbox import alerts
from tests.support.boards import add, force, new_board
from tests.support.screen import running


async def test_one_inbox_for_two_boards_and_each_answer_goes_to_its_own(home, board):
    minor = add(board, "Minor", "blocked", reason="Tabs or spaces?")
    with new_board(home, "side") as side:
        major = add(side, "Major", "blocked", reason="Ship it?")
        add(side, "Waits", parents=[major])
        async with running(home) as ui:
            await ui.press("2")
            await ui.sees("Inbox (2)", "Tabs or spaces?", "Ship it?", "holds up 1")
            assert ui.selected == major
            await ui.press("u", *"Yes", "enter", "u", *"Tabs", "enter")
            await ui.sees("Nothing waits on you, on 2 boards.")
        assert reads.comments(side, major)[-1].body == "UNBLOCK: Yes"
    assert reads.comments(board, minor)[-1].body == "UNBLOCK: Tabs"


async def test_the_order_holds_still_while_someone_types(home, board):
    first, second = add(board, "First", "blocked"), add(board, "Second", "blocked")
    add(board, "Waits", parents=[first])
    async with running(home) as ui:
        await ui.press("2")
        await ui.sees("Waiting on you 2")
        await ui.press("u", *"Half")
        urgent = add(board, "Urgent", "blocked")
        for _ in range(3):
            add(board, "Waits too", parents=[urgent])
        await ui.until(lambda: len(ui.app.monitor("inbox").entries) == 3)
        await ui.settle()
        assert [card.task.id for card in ui.app.tab._cards.values()] == [first, second]
        await ui.press("enter")
        await ui.sees("Urgent")
        assert ui.selected == second


async def test_a_long_inbox_is_read_as_the_cursor_reaches_it(home, board):
    with board.writing():
        ids = [add(board, f"Task {n}", "blocked", reason=f"Question {n}?") for n in range(200)]
    async with running(home) as ui:
        await ui.press("2")
        await ui.sees("Waiting on you 200", "Question 0?")
        await ui.press("G")
        await ui.sees("Question 199?", "Question 197?", "200/200")
        force(board, ids[197], title="Renamed without an event")
        await ui.sees("Renamed without an event")
        await ui.press("enter")
        force(board, ids[199], title="Renamed while enlarged")
        await ui.sees("Renamed while enlarged")
        await ui.app.monitor("inbox").refresh()
        await ui.settle()
        assert len(ui.app.tab._cards) > 10  # more than the hidden list shows
        await ui.press("escape")
        await ui.sees("Question 195?")
        await ui.press("g", "u", *"Yes", "enter")
        await ui.sees("Waiting on you 199")
        assert ui.selected == ids[1]
    assert reads.comments(board, ids[0])[-1].body == "UNBLOCK: Yes"


async def test_a_block_loop_shows_both_questions_and_resumes(home, board):
    task = add(board, "Loops", "blocked", reason="Which region?")
    blocking.unblock(board, task, "Europe")
    claims.claim(board, task)
    blocking.block(board, task, "Which zone?", kind="needs_input")
    async with running(home) as ui:
        await ui.press("2")
        await ui.sees("Which zone?", "Which region?")
        await ui.press("u", "b", "enter")
    assert reads.task(board, task).status == "ready"


async def test_something_new_is_announced_once(home, board):
    add(board, "Was waiting before", "blocked")
    task = add(board, "Flaky \x1b]0;x\x07")
    async with running(home) as ui:
        await ui.sees("Inbox (1)")
        sent = []
        ui.app.send_to_terminal = sent.append
        with board.writing():
            force(board, task, status="blocked", consecutive_failures=2)
            writes.append_event(board, task, "gave_up", {"failures": 2, "error": "boom"})
        await ui.sees("Inbox (2)", "Needs you")
        edits.comment(board, task, "Looking")
        add(board, "Another", "blocked")
        await ui.sees("Inbox (3)")
    notes = [sequence for sequence in sent if sequence.startswith("\x1b]9;")]
    assert len(notes) == 2
    assert "Flaky ␛]0;x␇" in notes[0]
    assert alerts.window_title(2) in sent


async def test_an_unreadable_board_is_not_an_empty_inbox(home, board):
    broken = home.board("side").db
    broken.parent.mkdir(parents=True)
    broken.write_bytes(b"not a database" * 400)
    async with running(home) as ui:
        await ui.press("2")
        await ui.sees("Inbox (?)", "The inbox is incomplete", "that could be read")


async def test_right_goes_to_the_card_on_its_board(home, board):
    with new_board(home, "side") as side:
        task = add(side, "Elsewhere", "blocked")
    async with running(home) as ui:
        await ui.press("2")
        await ui.sees("Elsewhere")
        await ui.press("l")
        assert (ui.app.tab_name, ui.app.session.slug, ui.selected) == ("board", "side", task)
