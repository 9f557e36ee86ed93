"""Every other change that the screen can make to a board."""

import asyncio

from hermes_tui.store.kanban import claims, edits, reads, review, swarms
from hermes_tui.ui.dialogs.form import TIME_TO_NOTICE
from tests.support.boards import add, force, live_worker, new_board
from tests.support.screen import running


async def test_create_a_task_with_its_settings(home, board):
    parent = add(board, "Parent")
    (home.root / "profiles" / "coder").mkdir(parents=True)
    async with running(home) as ui:
        await ui.press("n", *"Ship", "tab", *"Body", "tab", *"co", "tab", "x", "enter")
        await ui.sees("priority must be a whole number")
        await ui.press("backspace", "3", "tab", "tab", *parent, *["tab"] * 4, *"2h", "enter")
        made = reads.task(board, ui.selected)
    assert (made.title, made.body, made.assignee) == ("Ship", "Body", "coder")
    assert (made.priority, made.status, made.max_runtime_seconds) == (3, "todo", 7200)


async def test_edit_writes_only_what_was_changed(home, board):
    body = "Kept\r\nas\x0bit \x1b[31mis"
    task = add(board, "Old", body=body)
    async with running(home) as ui:
        await ui.press("e")
        assert "\x1b" not in ui.text
        await ui.press(*"er", "enter")
    assert (reads.task(board, task).title, reads.task(board, task).body) == ("Older", body)


async def test_edit_does_not_overwrite_a_body_changed_meanwhile(home, board):
    task = add(board, "Old", body="First")
    async with running(home) as ui:
        await ui.press("e", "tab", "!")
        force(board, task, body="Theirs")
        await ui.press("enter")
        await ui.sees("changed meanwhile")
    assert reads.task(board, task).body == "Theirs"


async def test_assign_reprioritise_schedule_complete_archive_and_delete(home, board):
    task = add(board, "Work")
    async with running(home) as ui:
        await ui.press("a", *"outside", "enter", "+", "+", "+", "-", "s", "enter")
        stored = reads.task(board, task)
        assert (stored.assignee, stored.priority, stored.status) == ("outside", 2, "scheduled")
        await ui.press("u", "enter", "d", *"Did", "enter")
        assert reads.task(board, task).result == "Did"
        await ui.press(".", "x")
        assert reads.task(board, task).status == "archived"
        await ui.press("X")
        await ui.sees("cannot be undone")
        await ui.press("n")
        assert reads.find(board, task)
        await ui.press("X", "y")
    assert reads.find(board, task) is None


async def test_move_by_key_explains_the_columns_that_are_closed(home, board):
    task = add(board, "Idea", "triage")
    async with running(home) as ui:
        await ui.press("m")
        await ui.sees("A task runs when a worker claims it")
        await ui.press("g", "j", "j", "j", "enter")
    assert reads.task(board, task).status == "ready"


async def test_reclaim_asks_before_it_stops_the_worker(home, board):
    task = add(board, "Work", "running")
    with live_worker(board, task) as worker:
        async with running(home) as ui:
            await ui.press("r")
            await ui.sees("stops 1 running worker")
            assert worker.poll() is None
            await ui.press("enter")
            await ui.sees("now ready")
        assert worker.wait(10) != 0


async def test_link_and_unlink(home, board):
    child, parent = add(board, "Child", priority=1), add(board, "Parent")
    async with running(home) as ui:
        await ui.press("L", *"Par", "enter")
        assert [task.id for task in reads.parents(board, child)] == [parent]
        await ui.press("l", "L", *"Chi", "enter")
        await ui.sees("cycle")
        await ui.press("U", "enter")
    assert reads.parents(board, child) == []
    assert reads.task(board, child).status == "ready"


async def test_attach(home, board, tmp_path):
    task = add(board, "Work")
    (tmp_path / "notes.txt").write_text("hello")
    async with running(home) as ui:
        await ui.press("A", *"~/nope", "enter")
        await ui.sees("Your text is kept.")
        await ui.press("ctrl+r", *"~/notes.txt", "enter")
        await ui.sees("notes.txt (5 bytes)")
    assert [each.filename for each in reads.attachments(board, task)] == ["notes.txt"]


async def test_create_a_swarm_and_post_to_its_blackboard(home, board):
    async with running(home) as ui:
        await ui.press("S", *"Goal", "tab")
        await ui.type("a:One\nb:Two")
        await ui.press("tab", "v", "tab", "s", "enter")
        assert ui.app.tab_name == "swarms"
        await ui.press("P", *"size", "tab", *"[1]", "enter")
        swarm = swarms.read(board, ui.selected)
    assert len(swarm.topology.worker_ids) == 2
    assert swarm.blackboard.entries["size"].value == [1]


async def test_marked_cards_each_get_a_result(home, board):
    ready = [add(board, f"Ready {n}") for n in range(3)]
    async with running(home) as ui:
        await ui.press("space", "space")
        await ui.sees("Unmark 2")
        await ui.press("+")
        await ui.sees("Raised the priority of 2 of 2")
        await ui.press("escape", "*")
        claims.claim(board, ready[0])
        await ui.sees("Running 1")
        await ui.press("a", *"ops", "enter")
        await ui.sees("2 of 3", "it is now running")
    assert [reads.task(board, id).priority for id in ready] == [1, 1, 0]
    assert [reads.task(board, id).assignee for id in ready] == [None, "ops", "ops"]


async def test_a_form_for_marked_cards_stays_open_for_those_that_changed(home, board):
    first, second = add(board, "One", "blocked"), add(board, "Two", "blocked")
    async with running(home) as ui:
        await ui.press("*", "u", *"Go")
        edits.comment(board, second, "Wait, there is more", author="coder")
        await ui.press("enter")
        await ui.sees("Unblocked 1 of 2")
        assert [reads.task(board, id).status for id in (first, second)] == ["ready", "blocked"]
        await asyncio.sleep(TIME_TO_NOTICE)
        await ui.press("enter")
    assert reads.task(board, second).status == "ready"
    assert [c.body for c in reads.comments(board, first)].count("UNBLOCK: Go") == 1


async def test_the_remedy_is_one_key(home, board):
    (home.root / "profiles" / "coder").mkdir(parents=True)
    task = add(board, "Design", assignee="codr")
    async with running(home) as ui:
        await ui.sees("f Assign it to coder")
        await ui.press("f")
    assert reads.task(board, task).assignee == "coder"


async def test_review_verdicts_on_a_newer_board(home):
    with new_board(home, newer=True) as board:
        task = add(board, "Patch", "running", assignee="coder")
        review.request_review(board, task, "Done", reviewer="lead")
        async with running(home) as ui:
            await ui.press("O", *"Tests", "enter")
            assert reads.task(board, task).assignee == "coder"
            await ui.press("R", *"Again", "enter", "o", "enter")
        assert reads.task(board, task).status == "done"


async def test_copying_goes_to_the_clipboard(home, board):
    task = add(board, "Title", body="Body")
    async with running(home) as ui:
        await ui.press("y")
        assert ui.app.clipboard == task
        await ui.press("Y")
        assert ui.app.clipboard == "Title\n\nBody"


async def test_notes_leave_no_widgets_behind(home, board):
    add(board, "Work")
    async with running(home) as ui:
        for _ in range(12):
            await ui.press("y")
        assert len(ui.app.query("ToastHolder")) <= 3
