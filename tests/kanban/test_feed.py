"""The order of the lanes: amended must equal sorted afresh."""

import random

import pytest

from hermes_tui.model.errors import Refused
from hermes_tui.model.query import parse_query
from hermes_tui.model.task import STATUSES
from hermes_tui.store.kanban import edits, moves, search
from hermes_tui.store.kanban.feed import Feed, View
from tests.support.boards import add, force, new_board

VIEWS = [View(), View(archived=True), View(by_assignee=True), View(parse_query("odd @a"))]


def listed(lanes):
    return {lane: list(rows) for lane, rows in lanes.items() if rows}


@pytest.mark.parametrize("view", VIEWS)
def test_amending_equals_sorting(home, view):
    dice = random.Random(7)
    with new_board(home, clock=lambda: 1_800_000_000 + dice.randrange(50)) as board:
        board.execute("PRAGMA synchronous=OFF")
        ids, feed = [add(board)], Feed(board, view)
        changes = [
            lambda id: ids.append(add(board, dice.choice(["odd", "even"]), assignee="a")),
            lambda id: ids.append(add(board, "odd child", parents=[id])),
            lambda id: moves.move(board, id, dice.choice(STATUSES)),
            lambda id: edits.reprioritise(board, id, dice.randrange(3)),
            lambda id: edits.assign(board, id, dice.choice(["a", "b", None])),
            lambda id: edits.edit(board, id, title=dice.choice(["odd", "even"])),
        ]
        for _ in range(150):
            for _ in range(dice.randrange(1, 5)):
                try:
                    dice.choice(changes)(dice.choice(ids))
                except Refused:
                    continue
            feed.advance(board, {})
            assert listed(feed.lanes) == listed(Feed(board, view).lanes)


def test_changes_without_an_event_are_found_by_count_or_in_view(home):
    with new_board(home) as board:
        ids = [add(board) for _ in range(4)]
        feed = Feed(board, View())
        handed_out = feed.lanes
        force(board, ids[0], status="completed")
        feed.advance(board, {})
        assert listed(feed.lanes) == {"ready": [2, 3, 4], "other": [1]}
        force(board, ids[3], priority=1)
        feed.advance(board, feed.lanes)
        assert listed(feed.lanes)["ready"] == [4, 2, 3]
        assert listed(handed_out) == {"ready": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("", 3), ("@", 3), ("%", 1), ("_b", 1), ("'; DROP", 0), ("ÉTÉ", 1), ("[é*", 0),
        ('"50% off"', 1), ("off 50", 1), ("is:ready is:done", 3), ("status:d", 1),
    ],
)  # fmt: skip
def test_the_filter_takes_text_as_text(home, typed, found):
    with new_board(home) as board:
        for title, status in (("50% off", None), ("a_b", None), ("l'été", "done")):
            add(board, title, status)
        assert len(search.find_tasks(board, parse_query(typed), 10)) == found
