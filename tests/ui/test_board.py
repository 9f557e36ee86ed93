"""The Board tab, as a person uses it while another program writes."""

import sqlite3

import pytest

from hermes_tui.store.kanban import blocking, claims, completion, edits, moves, reads
from hermes_tui.store.kanban.board import Board
from tests.benchmarks.boards import make_home
from tests.support.boards import add, dump, force, new_board
from tests.support.screen import running


async def test_it_opens_on_the_first_blocked_card_with_its_question(home, board):
    add(board, "Plain work")
    add(board, "Less urgent", "blocked")
    urgent = add(board, "Migrate billing", "blocked", reason="Sunday or Monday?", priority=2)
    async with running(home) as ui:
        assert ui.selected == urgent
        await ui.sees("Blocked 2", "Ready 1", "? Sunday or Monday?", "u Answer and unblock")


async def test_every_status_has_a_column_and_unknown_ones_go_under_other(home, board):
    for status in ("triage", "todo", "scheduled", "ready", "running", "blocked", "review", "done"):
        add(board, f"Is {status}", status)
    add(board, "Put away", "archived")
    add(board, "Odd one", "completed")
    async with running(home, (260, 40)) as ui:
        await ui.sees("Other 1", "Odd one", "? completed", "Review 1", "Scheduled 1")
        assert "Put away" not in ui.text
        await ui.press(".")
        await ui.sees("Archived 1", "Put away")
    async with running(home, (260, 40)) as ui:
        await ui.sees("Put away")  # the view is remembered


@pytest.mark.parametrize("mode", ["wal", "delete"])
async def test_outside_changes_show_even_without_an_event(home, board, mode):
    first = add(board, "First")
    board.close()

    other = sqlite3.connect(home.board().db, isolation_level=None)
    other.execute(f"PRAGMA journal_mode={mode}")
    async with running(home) as ui:
        with Board(home, write=True) as writer:
            add(writer, "Second")
        await ui.sees("Second", "Ready 2")
        other.execute("UPDATE tasks SET title = 'Renamed' WHERE id = ?", (first,))
        await ui.sees("Renamed")
        other.execute("UPDATE tasks SET status = 'review' WHERE id = ?", (first,))
        await ui.sees("Review 1", "Ready 1")
        other.execute("DELETE FROM tasks WHERE id = ?", (first,))
        await ui.misses("Review 1")
    assert other.execute("PRAGMA journal_mode").fetchone() == (mode,)
    other.close()


async def test_a_card_out_of_view_that_is_raised_without_an_event_comes_to_the_top(home, board):
    ids = [add(board, f"Task {n:02}") for n in range(30)]
    async with running(home, (100, 24)) as ui:
        assert "Task 29" not in ui.text
        force(board, ids[-1], priority=5)
        await ui.sees("Task 29")


async def test_the_cursor_holds_its_task_and_the_view_holds_still(home, board):
    ids = [add(board, f"Task {n:02}") for n in range(40)]
    async with running(home, (100, 24)) as ui:
        await ui.press(*"j" * 20)
        before = [row for row in ui.text.split("\n") if "Task" in row]
        add(board, "Jumps the queue", priority=9)
        await ui.sees("Ready 41")
        assert ui.selected == ids[20]
        titles = [row.split("Task ")[1][:2] for row in before]
        assert [r.split("Task ")[1][:2] for r in ui.text.split("\n") if "Task" in r] == titles
        claims.claim(board, ids[20])
        await ui.sees("Running 1")
        assert ui.selected == ids[20]


async def test_done_shows_the_newest_first(home):
    now = [1_800_000_000]
    with new_board(home, clock=lambda: now[0]) as board:
        old, new = add(board, "Made first"), add(board, "Made second", "done")
        async with running(home) as ui:
            now[0] += 60
            completion.complete(board, old, "Done.")
            await ui.sees("Done 2")
            await ui.press("g")
            assert ui.selected == old
            await ui.press("G")
            assert ui.selected == new


async def test_looking_changes_nothing(home, board):
    parent = add(board, "Parent", "done")
    add(board, "Would be swept", "todo", parents=[parent])
    before = dump(board)
    async with running(home) as ui:
        await ui.press(*"jklh", *["tab"] * 6, "w", "escape", "t", "escape", "v", "escape", *"2341")
    assert dump(board) == before
    assert {path.name for path in home.root.iterdir()} <= {
        "kanban.db", "kanban.db-wal", "kanban.db-shm", "kanban.db.init.lock"
    }  # fmt: skip


async def test_the_filter_searches_the_whole_board_as_it_is_typed(home, board):
    for n in range(60):
        add(board, f"Routine {n}", assignee="coder")
    needle = add(board, "Größe prüfen 100%", assignee="writer", tenant="acme", body="zebra")
    async with running(home, (100, 24)) as ui:
        for typed in ("GRÖ", "@wri", "tenant:ac", "0%", needle, "body:zebra is:rea"):
            await ui.press("/")
            await ui.type(typed)
            await ui.sees("Ready 1 ", "1 task")
            assert ui.selected == needle
            await ui.press("escape")
            await ui.sees("Ready 61")
        await ui.press("/", *"nothing", "enter")
        await ui.sees("No task matches the filter.")
        add(board, "Has nothing in it")
        await ui.sees("Has nothing in it")


async def test_lanes_by_assignee(home, board):
    add(board, "Write it", "blocked", assignee="writer")
    add(board, "Code it", assignee="coder")
    add(board, "Anyone")
    add(board, "Finished", "done", assignee="coder")
    async with running(home) as ui:
        await ui.press("z")
        await ui.sees("@ coder 1", "@ writer 1", "@ unassigned 1")
        await ui.press("l")
        assert ui.app.tab.subject.task.title == "Anyone"


async def test_the_detail_pane_has_each_page(home, board):
    parent = add(board, "The parent", "done")
    task = add(board, "Main", "running", body="# Plan\n\n- **bold** step", parents=[parent])
    add(board, "The child", parents=[task])
    for _ in range(5):
        claims.heartbeat(board, task)
    edits.comment(board, task, "Looks fine", author="reviewer")
    blocking.block(board, task, "Which?")
    log = home.board().logs / f"{task}.log"
    log.parent.mkdir(parents=True)
    log.write_text("\x1b[31mfirst line\x1b[0m\n")
    async with running(home) as ui:
        await ui.sees("• bold step")
        for expected in ("Looks fine", "blocked ·", "first line"):
            await ui.press("tab")
            await ui.sees(expected)
        log.rename(log.with_suffix(".log.1"))
        log.write_text("after rotation\n")
        await ui.sees("first line after rotation")
        await ui.press("tab")
        await ui.sees("Waits on", "Holds up")
        await ui.press("tab")
        await ui.sees("heartbeat ×5")


async def test_a_long_thread_loads_as_it_is_scrolled(home, board):
    task = add(board, "Talkative")
    with board.writing():
        for n in range(200):
            edits.comment(board, task, f"Remark {n}.")
    async with running(home) as ui:
        await ui.press("tab", "enter")
        await ui.sees("Remark 199.")
        await ui.press("G")
        await ui.press("G")
        await ui.sees("Remark 0.")


async def test_jumping_along_the_tree_and_from_the_palette(home, board):
    first = add(board, "First blocker", "blocked")
    middle = add(board, "Middle", parents=[first])
    last = add(board, "Last", parents=[middle])
    hidden = add(board, "Long forgotten", "archived")
    async with running(home) as ui:
        await ui.press("t", "G", "enter")
        assert ui.selected == last
        await ui.press("f")
        assert ui.selected == first
        await ui.press("ctrl+p", *"forgotten", "enter")
        assert ui.selected == hidden


async def test_the_activity_feed_is_live_and_leads_to_the_task(home, board):
    add(board, "Idle", "blocked")
    busy = add(board, "Busy", "running")
    async with running(home) as ui:
        await ui.press("v")
        for _ in range(3):
            claims.heartbeat(board, busy)
        await ui.sees("heartbeat ×3")
        await ui.press("enter")
        assert ui.selected == busy


async def test_switching_boards(home, board):
    add(board, "At home")
    with new_board(home, "side") as side:
        there = add(side, "On the side")
        async with running(home) as ui:
            await ui.press("B", *"side", "enter")
            await ui.sees("On the side")
            assert "At home" not in ui.text
            moves.move(side, there, "scheduled")
            await ui.sees("Scheduled 1")
    assert home.current_board() == "default"


async def test_the_mouse_selects_and_drags(home, board):
    add(board, "Asks", "blocked")
    task = add(board, "Drag me", "triage")
    async with running(home) as ui:

        def spot(text):
            rows = ui.text.split("\n")
            return next((row.index(text), y) for y, row in enumerate(rows) if text in row)

        await ui.pilot.mouse_down(offset=spot("Drag me"))
        await ui.pilot.hover(offset=spot("Ready"))
        await ui.settle()
        assert ui.selected == task
        await ui.pilot.mouse_up(offset=spot("Ready"))
        await ui.sees("Ready 1")
    assert reads.task(board, task).status == "ready"


async def test_the_cost_of_a_key_follows_what_is_visible(home, monkeypatch):
    make_home(home.root, 5000)
    fetched = []
    rows = Board.rows
    async with running(home, (200, 50)) as ui:
        widgets = len(ui.app.query("*"))
        await ui.until(lambda: ui.app.monitor("inbox").entries, "the inbox")
        reader = ui.app.session.live._reader.board

        def counted(board, *arguments):
            found = rows(board, *arguments)
            fetched.extend(found if board is reader else ())
            return found

        monkeypatch.setattr(Board, "rows", counted)
        await ui.press("l", "l", "G")
    assert widgets < 15
    assert 0 < len(fetched) < 1500
