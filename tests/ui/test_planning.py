import sys

import pytest

from hermes_tui.store import processes
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import edits, moves, reads
from tests.support.boards import add, dump
from tests.support.model_server import GRAPH, SPEC, Handler, add_profiles, model_server
from tests.support.screen import running

SIZE = (120, 30)


@pytest.fixture
def server(root):
    add_profiles(root)
    with model_server() as served:
        served.reply = GRAPH
        (root / "config.yaml").write_text(served.config())
        yield served


@pytest.fixture
def idea(board):
    return add(board, "csv export", "triage", body="For finance")


@pytest.fixture(autouse=True)
def no_pause_after_a_conflict(monkeypatch):
    monkeypatch.setattr("hermes_tui.ui.planning.review.TIME_TO_NOTICE", 0)


async def planned(screen, key="I"):
    await screen.press(key)
    await screen.sees("A Apply")


async def test_a_graph_is_edited_before_anything_is_written(home, board, server, idea):
    before = dump(board)
    async with running(home, SIZE) as screen:
        await planned(screen)
        await screen.sees("4 subtasks in 3 stages", "after 2, 3", "Ask finance.")
        await screen.press("e", "!", "tab", "?", "tab", "ctrl+u", *"coder", "tab", "4", "enter")
        await screen.sees("in a cycle")
        await screen.press("backspace", "enter", "j", "x", "x", "u")
        await screen.press("n", *"Ship", "shift+tab", "3", "enter")
        await screen.sees("4 subtasks in 4 stages")
        assert dump(board) == before
        await screen.press("A")
        await screen.sees(f"Planned {idea}")
        assert not screen.in_dialog
    made = {task.title: reads.task(board, task.id) for task in reads.parents(board, idea)}
    assert {title: {p.title for p in reads.parents(board, t.id)} for title, t in made.items()} == {
        "Choose the columns!": set(),
        "Add the button": {"Choose the columns!"},
        "Test it all": {"Choose the columns!", "Add the button"},
        "Ship": {"Test it all"},
    }
    first = made["Choose the columns!"]
    assert (first.body, first.assignee, first.status) == ("Ask finance.?", "coder", "ready")


async def test_an_edited_plan_outlives_the_app_and_a_conflict(home, board, server, idea):
    server.reply = SPEC
    async with running(home, SIZE) as screen:
        await planned(screen, "i")
        await screen.sees("Invoices download", "In place of", "For finance")
        await screen.press("e", "!", "enter", "escape")
        screen.app.drafts.save()
    edits.comment(board, idea, "Semicolons, please", author="ada")
    before = dump(board)
    async with running(home, SIZE) as screen:
        await planned(screen, "i")
        await screen.press("A")
        await screen.sees("commented on by ada", "Nothing was written", "ada: Semicolons, please")
        assert dump(board) == before
        await screen.press("A")
        assert not screen.app.drafts.get(f"plan-specify/default/{idea}")
    assert reads.task(board, idea).title == "Add CSV export!"
    assert len(server.requests) == 1


async def test_a_plan_for_a_task_that_left_triage_can_be_copied(home, board, server, idea):
    async with running(home, SIZE) as screen:
        await planned(screen)
        await screen.pilot.click(offset=(20, screen.text.split("Add the button")[0].count("\n")))
        await screen.sees("Top right.")
        moves.move(board, idea, "archived")
        before = dump(board)
        for size in ((45, 20), (20, 5), SIZE):
            await screen.pilot.resize_terminal(*size)
            await screen.press("j", "J")
        await screen.press("A", "A", "y")
        await screen.sees("y copies it")
        assert "## 4. Test it all\n\nFor default, after 2, 3." in screen.app.clipboard
        await screen.press("D", "enter")
        assert not screen.in_dialog
    assert dump(board) == before


async def test_progress_shows_and_a_request_is_cancelled_or_repeated(home, board, server, idea):
    server.reply, before = Handler.stall, dump(board)
    async with running(home, SIZE) as screen:
        await screen.press("I")
        await screen.sees("Asking tiny", "writing", "A first thought")
        await screen.press("escape")
        await screen.until(server.hung_up.is_set, "the connection close")
        server.reply = "No."
        await screen.press("I")
        await screen.sees("no JSON object", "r Try again")
        server.reply = GRAPH
        await planned(screen, "r")
        server.reply = {"fanout": False, **SPEC}
        await screen.press("r")
        await screen.sees("One task", "a new plan")
        await screen.press("u")
        await screen.sees("4 subtasks")
    assert dump(board) == before


async def test_hermes_starts_only_once_warned_and_can_be_stopped(home, idea, tmp_path, monkeypatch):
    program, pid = tmp_path / "hermes", tmp_path / "pid"
    code = f"import os, time; os.symlink(str(os.getpid()), {str(pid)!r}); time.sleep(600)"
    program.write_text(f"#!{sys.executable}\n{code}")
    program.chmod(0o755)
    monkeypatch.setenv("HERMES_BIN", str(program))
    async with running(home, SIZE) as screen:
        await screen.press("i")
        await screen.sees("No model is set up")
        (home.root / "config.yaml").write_text("model: {provider: nous, default: big}")
        await screen.press("i")
        await screen.sees("Only Hermes can reach big (nous)", "without a preview")
        assert not pid.is_symlink()
        await screen.press("enter")
        await screen.until(pid.is_symlink, "Hermes start")
        await screen.press("escape")
        await screen.until(lambda: not processes.alive(int(pid.readlink().name)), "Hermes end")


async def test_read_only_asks_no_model(server, idea):
    async with running(find_home(read_only=True), SIZE) as screen:
        await screen.press("I")
        await screen.sees("--read-only")
    assert not server.requests
