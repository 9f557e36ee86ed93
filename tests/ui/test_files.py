"""Missing, broken and odd files: the screen stays truthful, and recovers by itself."""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import edits, reads
from hermes_tui.store.kanban.board import Board
from tests.benchmarks.boards import make_home
from tests.support.boards import add, force, new_board
from tests.support.screen import running

NASTY = "see [/tmp] [WIP] \x1b[2J\u202eevil"


def closed_board(home, *titles):
    """A board whose main file holds everything."""
    with new_board(home) as board:
        for title in titles:
            add(board, title)
    return home.board().db


async def test_with_no_board_it_says_where_it_looked_and_offers_one(home):
    async with running(home, (240, 30)) as ui:
        await ui.sees("There is no board at", "kanban.db", "Create a board there")
        assert list(home.root.iterdir()) == []
        await ui.press("n")
        await ui.sees("No tasks yet.", "● live")
        await ui.press("n", *"First", "enter")
        await ui.sees("Ready 1")


async def test_a_board_that_appears_later_is_found(home):
    async with running(home) as ui:
        await ui.sees("no board")
        closed_board(home, "Latecomer")
        await ui.sees("Latecomer")


@pytest.mark.parametrize(("data", "words"), [(b"", "an empty file"), (b"junk" * 2000, "damaged")])
async def test_empty_and_broken_files_are_not_shown_as_empty_boards(home, data, words):
    home.board().db.write_bytes(data)
    async with running(home) as ui:
        await ui.sees(words, "kanban.db")
        assert "No tasks yet" not in ui.text
    assert home.board().db.read_bytes() == data


async def test_damage_keeps_the_last_view_marked_stale_until_the_file_is_restored(home, tmp_path):
    db = closed_board(home, "Precious")
    backup = shutil.copy(db, tmp_path / "backup")
    junk = tmp_path / "junk"
    junk.write_bytes(backup.read_bytes()[:4096] + b"\xff" * (db.stat().st_size - 4096))
    async with running(home) as ui:
        await write_over(junk, db)
        await ui.sees("This view is stale", "damaged", "Precious", "✗ stale")
        await write_over(backup, db)
        await ui.sees("● live")
        await ui.misses("stale")


async def write_over(source, target):
    """In another process: closing the file here would drop the app's locks."""

    assert await (await asyncio.create_subprocess_exec("cp", source, target)).wait() == 0


async def test_a_replaced_or_removed_file_is_noticed(home, tmp_path):
    db = closed_board(home, "Old")
    other = closed_board(find_home(tmp_path / "other"), "New one", "New two")
    async with running(home) as ui:
        os.replace(other, db)
        await ui.sees("New two", "Ready 2")
        assert "Old" not in ui.text
        db.unlink()
        await ui.sees("This view is stale", "There is no board", "New two")


@pytest.mark.parametrize("tab", ["2", "3"])
async def test_damage_shows_under_the_other_tabs_too(home, tmp_path, tab):
    make_home(home.root, 100)
    path = home.board().db
    good = path.read_bytes()
    async with running(home) as ui:
        await ui.press(tab)
        await ui.until(lambda: ui.selected, "a task")
        with path.open("r+b") as file:
            file.write(b"x" * len(good))
        await ui.sees("is damaged", "✗ stale", "?)", "Swarms (?)")
        with path.open("r+b") as file:
            file.write(good)
        await ui.misses("?)")
        await ui.sees("● live")


async def test_with_reads_locked_out_a_prompt_still_takes_the_text(home, board, monkeypatch):
    monkeypatch.setattr("hermes_tui.store.async_board.LOCK_WAIT", 0.1)
    add(board, "First", "blocked", priority=1)
    second = add(board, "Second", "blocked")
    board.close()
    with closing(sqlite3.connect(home.board().db, isolation_level=None)) as other:
        other.execute("PRAGMA journal_mode = DELETE")
        async with running(home) as ui:
            other.execute("BEGIN EXCLUSIVE")
            ui.send("j")
            await ui.sees("This view is stale", f"{second} Second")
            other.execute("ROLLBACK")
            await ui.sees("● live")
            other.execute("BEGIN EXCLUSIVE")
            ui.send("c", "x")
            await ui.until(lambda: ui.in_dialog and ui.app.screen.values == {"comment": "x"})
            other.execute("ROLLBACK")
            await ui.press("enter")
            await ui.sees(f"Commented on {second}")


async def test_stored_text_is_never_markup_or_an_escape(home, board):
    task = add(board, NASTY, "blocked", reason=NASTY, body=f"* {NASTY} &#x202e; <b>x</b>")
    force(board, task, assignee=NASTY, tenant=NASTY)
    edits.comment(board, task, NASTY, author=NASTY)
    async with running(home, (200, 50)) as ui:
        await ui.sees("see [/tmp] [WIP] ␛[2J<U+202E>evil", "<b>x</b>")
        for keys in ("u", "e", "w", "v", "a", "m", "z", "2", *["]"] * 6, ":see"):
            await ui.press(*keys)
            assert not {"\x1b", "\u202e"} & set(ui.text), keys
            await ui.press("escape")


async def test_odd_values_are_marked_and_unknown_columns_shown(home, board):
    task = add(board, "Odd")
    board.execute("ALTER TABLE tasks ADD COLUMN mood TEXT DEFAULT 'cheerful'")
    board.execute("UPDATE tasks SET body = CAST(x'6361666fe9' AS TEXT), created_at = '2026-05-01'")
    async with running(home) as ui:
        await ui.sees("⚠ Odd", "body is not UTF-8", "created_at holds text", "mood cheerful")
    assert reads.task(board, task).flaws


@pytest.mark.parametrize("odd", ["x'00ff'", "1e300", "-9223372036854775808", "'text'", "NULL"])
async def test_an_odd_value_in_every_column_still_shows(home, board, odd):
    parent = add(board, "Parent", "blocked")
    add(board, "Child", parents=[parent])
    for table in ("tasks", "task_runs", "task_events", "task_comments"):
        for column in board.columns[table] - {"id", "task_id", "status"}:
            board.execute(f"UPDATE OR IGNORE {table} SET {column} = {odd}")
    async with running(home) as ui:
        await ui.press(*["tab"] * 6, "h", "l", "u", "escape", "w", "escape", "v", "escape", *"z2")
        await ui.sees("Inbox (1)", "● live")


async def test_the_app_holds_back_no_checkpoint(home, board):
    add(board, "Work")
    async with running(home) as ui:
        add(board, "More")
        await ui.sees("More")
        with Board(home, write=True) as other:
            truncate = "PRAGMA wal_checkpoint(TRUNCATE)"
            await ui.until(lambda: other.execute(truncate).fetchall() == [(0, 0, 0)])
