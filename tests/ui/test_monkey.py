"""Random keys, clicks, sizes, clock jumps and outside writes: nothing crashes or sticks."""

import os
import random
import time
from contextlib import suppress

import pytest
from textual import events
from textual.geometry import Size

from hermes_tui.model.errors import Failure
from hermes_tui.model.task import STATUSES
from hermes_tui.store.kanban import moves
from hermes_tui.store.kanban.board import Board
from hermes_tui.ui.actions import ACTIONS
from tests.benchmarks.boards import make_home
from tests.support.screen import running

SEEDS = range(int(os.environ.get("MONKEY_SEEDS", 3)))
ENDS_THE_RUN = ("quit", "suspend")
KEYS = [key for a in ACTIONS.values() if a.id not in ENDS_THE_RUN for key in a.keys.split()]
KEYS += ["enter", "escape"] * 12 + [*"1234", "ctrl+j", "ctrl+o", "ctrl+r", "ctrl+t", "backspace"]
SIZES = [(200, 50), (80, 24), (45, 30), (20, 5), (60, 9), (120, 14)]


@pytest.mark.parametrize("seed", SEEDS)
async def test_monkey(home, seed, monkeypatch):
    monkeypatch.setenv("HERMES_BIN", "")  # nothing that the monkey dispatches can start
    make_home(home.root, 100, seed=seed)
    dice, skew = random.Random(seed), 0
    with Board(home, write=True) as board:
        ids = [id for (id,) in board.rows("SELECT id FROM tasks WHERE status != 'done'")]
        async with running(home, clock=lambda: time.time() + skew) as ui:
            for _ in range(90):
                event = dice.random()
                if event < 0.08:
                    size = Size(*dice.choice(SIZES))
                    ui.app.post_message(events.Resize(size, size))
                elif event < 0.2:
                    with suppress(Failure):
                        moves.move(board, dice.choice(ids), dice.choice(STATUSES))
                elif event < 0.23:
                    skew = dice.choice([0, -(10**7), 10**8])
                elif event < 0.3:
                    width, height = ui.app.screen.size
                    await ui.pilot.click(offset=(dice.randrange(width), dice.randrange(height)))
                await ui.press(*dice.choices(KEYS, k=dice.choice([1, 2, 6])))
            await ui.press(*["escape"] * 5, "1")
            assert (ui.in_dialog, ui.app.tab_name) == (False, "board")
            assert ui.app.session.live.problem is None
        assert board.value("PRAGMA integrity_check") == "ok"
