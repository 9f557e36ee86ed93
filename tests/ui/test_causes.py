"""Each way of being stuck that people have reported, as the screen tells it."""

import pytest

from hermes_tui.store.kanban import edits, reads, writes
from tests.support.boards import add, force, live_worker
from tests.support.diagnosis import configure, fake_gateway
from tests.support.screen import running


def event(board, task, kind, **payload):
    with board.writing():
        writes.append_event(board, task, kind, payload)


def gave_up(board):
    task = add(board, assignee="default")
    force(board, task, status="blocked")
    event(board, task, "gave_up", error="No such model")
    return task, ["No such model"]


def no_reason(board):
    task = add(board, assignee="default")
    force(board, task, status="blocked")
    event(board, task, "blocked", reason=None)
    return task, ["recorded"]


def blocked_without_an_event(board):
    task = add(board, assignee="default")
    force(board, task, status="blocked")
    return task, ["sweep"]


def completed_parent(board):
    parent = add(board, "Odd parent", "completed")
    return add(board, parents=[parent]), ["Other 1", parent, "completed"]


def pull_request(board):
    task = add(board, assignee="default")
    edits.comment(board, task, "See https://github.com/a/b/pull/1")
    return task, ["pull", "until"]


def misspelt_profile(board):
    (board.home.root / "profiles" / "coder").mkdir(parents=True)
    return add(board, assignee="codr"), ["no profile codr", "coder", "outside"]


def no_dispatcher(board):
    return add(board, assignee="default"), ["! No gateway or daemon is running", "no dispatcher"]


def dead_worker(board):
    task = add(board, status="running")
    with live_worker(board, task):
        pass
    return task, ["✗", "Inbox (1)"]


def behind_a_blocked_task(board):
    first = add(board, "First", "blocked")
    return add(board, parents=[add(board, parents=[first])]), [first, "holds up 2"]


CASES = [
    gave_up, no_reason, blocked_without_an_event, completed_parent, pull_request,
    misspelt_profile, no_dispatcher, dead_worker, behind_a_blocked_task,
]  # fmt: skip


@pytest.mark.parametrize("case", CASES)
async def test_the_cause_is_on_the_screen(home, board, case):
    task, words = case(board)
    async with running(home, (200, 40), clock=lambda: board.now() + 60) as ui:
        await ui.app.jump(task)
        await ui.sees(*words)


async def test_a_gateway_that_does_not_dispatch_gets_one_banner(home, board):
    add(board, assignee="default"), add(board, assignee="default")
    with fake_gateway(home, dispatches=False) as gateway:
        async with running(home, (200, 40)) as ui:
            evidence = f"(pid {gateway.pid}) is alive but does not"
            await ui.sees(evidence)
            _header, banner, *below = ui.text.splitlines()
            assert evidence in banner and "!" not in "".join(below)


async def test_a_full_board_shows_a_place_in_the_queue_and_no_alarm(home, board):
    configure(home, max_in_progress=2)
    add(board, status="running"), add(board, status="running")
    add(board, assignee="default", priority=1)
    second = add(board, assignee="default")
    with fake_gateway(home):
        async with running(home, (200, 40)) as ui:
            await ui.app.jump(second)
            await ui.sees("waits for a slot, #1", "it is number 2 in the queue")
            assert "!" not in ui.text and "Inbox (" not in ui.text


async def test_an_error_taken_for_an_auth_failure_is_cleared_with_one_key(home, board):
    task = add(board, assignee="default")
    force(board, task, last_failure_error="no branch fix-author-page")
    for _ in range(5):
        event(board, task, "respawn_guarded", reason="blocker_auth")
    async with running(home) as ui:
        await ui.press("shift+tab")
        await ui.sees("respawn guarded ×5")
        await ui.press("f")
    assert reads.task(board, task).last_failure_error is None


async def test_prompts_name_their_traps(home, board):
    add(board, "Asks", "blocked")
    runs = add(board, "Runs", "running")
    async with running(home) as ui:
        await ui.press("u")
        ui.app.screen.fields[0].value = "word " * 500
        await ui.sees("2,048")
        await ui.press("escape")
        await ui.app.jump(runs)
        await ui.press("c", "!")
        await ui.sees("next read")
        await ui.press("escape", "b", "tab", "left")
        await ui.sees("Its worker is stopped", "no open parent to wait on")
