"""The screens at the three sizes, on a fixed board and clock. `UPDATE_SNAPSHOTS=1` renews them."""

import itertools

import pytest

from hermes_tui.store.kanban import creation
from tests.support.boards import add, force, new_board
from tests.support.screen import running

NOW = 1_800_000_000
SCENES = {
    "board-200": ((200, 50), ""),
    "board-80": ((80, 24), ""),
    "board-45": ((45, 36), ""),
    "unblock-80": ((80, 24), "uSunday"),
    "inbox-80": ((80, 24), "2"),
    "help-80": ((80, 24), "?"),
}


@pytest.fixture
def sample(home, monkeypatch, utc):
    numbers, ago = itertools.count(1), [3 * 3600]
    monkeypatch.setattr(creation, "new_task_id", lambda _: f"t_{next(numbers):08x}")
    (home.root / "profiles" / "coder").mkdir(parents=True)
    with new_board(home, clock=lambda: NOW - ago[0]) as board:
        add(board, "Write the runbook", "done", assignee="coder")
        body = "Move **billing** to the new cluster.\n\n- rehearse on `staging`\n- tell support"
        question = "20 minutes of downtime on Sunday, or two more days of work?"
        asks = add(board, "Migrate billing DB", "blocked", reason=question, body=body)
        force(board, asks, assignee="coder")
        ago[0] = 600
        add(board, "Retire the old cluster", parents=[asks], assignee="coder")
        add(board, "Design schema", assignee="codr")
        add(board, "翻訳を確認する 🙂 and align", assignee="coder", priority=2)
        add(board, "Faster exports?", "triage")
    return home


@pytest.mark.parametrize("name", SCENES)
async def test_snapshot(sample, name):
    size, keys = SCENES[name]
    async with running(sample, size, clock=lambda: NOW) as ui:
        await ui.sees("(1)", "Needs your input")
        await ui.press(*keys)
        ui.snapshot(name)
