"""The Swarms tab."""

import os
from itertools import count
from pathlib import Path

import pytest
from textual import events

from hermes_tui.model.errors import Refused
from hermes_tui.model.swarm import PREFIX, Worker
from hermes_tui.store.kanban import (
    blocking,
    claims,
    completion,
    edits,
    links,
    logs,
    moves,
    reads,
    swarms,
    writes,
)
from tests.support.boards import add, force, new_board
from tests.support.screen import running

NOW = 1_800_000_000


def start(board, goal="Choose a queue", names=("NATS", "Kafka")):
    workers = [Worker("default", f"Survey {name}") for name in names]
    return swarms.create(board, goal, workers, verifier="default", synthesizer="default")


def decompose(board, root, subtasks):
    with board.writing():
        for subtask in subtasks:
            links.add_link(board, subtask, root)
        writes.update(board, "tasks", root, {"status": "todo"})
        writes.append_event(board, root, "decomposed", {"child_ids": subtasks})


def crash(board, task_id, log):
    """As the dispatcher records a worker that exited with an error."""
    error = "pid 4242 exited with code 1"
    with board.writing():
        run = reads.task(board, task_id).current_run_id
        ended = {"status": "crashed", "outcome": "crashed", "ended_at": board.now(), "error": error}
        writes.update(board, "task_runs", run, ended)
        writes.append_event(board, task_id, "crashed", {"exit_code": 1})
        cleared = dict.fromkeys(("current_run_id", "claim_lock", "claim_expires"))
        force(board, task_id, status="ready", last_failure_error=error, **cleared)
    path = logs.log_path(board.paths, task_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(log)


def lived_in(board, now):
    """A decomposed task, and a swarm an hour into its work."""

    def ago(minutes):
        board.clock = lambda: now - 60 * minutes

    ago(200)
    root, design = (
        add(board, "Ship the exporter", "triage"),
        add(board, "Design the format", "done"),
    )
    build, docs = (add(board, title, parents=[design]) for title in ("Build it", "Write the docs"))
    samples = add(board, "Collect samples", "blocked", reason="May I use customer data?")
    test = add(board, "Test on real data", parents=[build, samples])
    decompose(board, root, [design, build, docs, samples, test])
    ago(60)
    graph = start(board, "Choose a message queue", ("NATS", "Kafka", "SQS", "RabbitMQ"))
    nats, kafka, sqs, rabbit = graph.worker_ids
    claims.claim(board, nats)
    ago(55)
    claims.claim(board, kafka)
    swarms.post(board, nats, "favourite", "NATS, for its small footprint", author="ada")
    ago(40)
    claims.claim(board, rabbit)
    swarms.post(board, nats, "latency_ms", {"p50": 0.4, "p99": 2.1}, author="ada")
    completion.complete(board, nats, "JetStream covers all three needs.")
    ago(25)
    blocking.block(board, kafka, "Is a managed cluster in budget?", kind="needs_input")
    edits.comment(board, graph.root_id, "Prices are per region; use eu-west.", author="lin")
    ago(15)
    crash(board, rabbit, "Reading the docs\nTraceback:\n\x1b[31mKeyError: 'api_key'\x1b[0m\n")
    ago(8)
    claims.claim(board, sqs, claimer="elsewhere:1")
    ago(0)
    swarms.post(board, sqs, "favourite", "SQS: nothing to run", author="lin")
    return graph


@pytest.fixture
def steady(monkeypatch, utc):
    """The same ids and the same zone in every run."""
    numbers = count(1)
    monkeypatch.setattr(os, "urandom", lambda size: next(numbers).to_bytes(size))


async def test_snapshots(home, board, steady):
    lived_in(board, NOW)
    async with running(home, (200, 50), clock=lambda: NOW) as ui:
        await ui.press("3")
        await ui.sees("Swarms (1)", "Inbox (2)")
        for size in (200, 50), (80, 24), (45, 30):
            await ui.pilot.resize_terminal(*size)
            await ui.settle()
            ui.snapshot(f"swarm-{size[0]}")
        await ui.pilot.resize_terminal(120, 30)
        await ui.press("h", "j", "l")
        ui.snapshot("swarm-decomposed")
        for size in (20, 5), (20, 20), (112, 6):
            await ui.pilot.resize_terminal(*size)
            await ui.press(*"hklGlG", "enter", "escape", "escape", "enter", "escape")
            assert "╭" in ui.text


async def test_it_opens_on_the_newest_unfinished_swarm_and_stays_there(home, board):
    start(board, "Older")
    wanted = start(board, "Wanted")
    for task_id in start(board, "Finished").roles:
        completion.complete(board, task_id, "Done.")
    decompose(board, add(board, "Split", "triage"), [add(board)])
    async with running(home) as ui:
        await ui.press("3")
        await ui.sees("Swarms (2)", "╭ Wanted", "0 of 4 done", "Nothing is posted yet")
        await ui.press("j")
        start(board, "Newest")
        completion.complete(board, wanted.worker_ids[0], "It is quick.")
        await ui.sees("Swarms (3)", "Newest", "╭ Wanted", "1 of 4 done", "It is quick.")
        assert ui.selected == wanted.worker_ids[1]
        await ui.press("h", "G")
        await ui.sees("╭ Finished", "4 of 4 done", "gate gave no verdict")


async def test_a_blocked_member_is_answered_from_here(home, board):
    graph = start(board)
    asker = graph.worker_ids[1]
    blocking.block(board, asker, "Which region?", kind="needs_input")
    async with running(home) as ui:
        await ui.press("3")
        await ui.sees("Held up by ■ Survey Kafka and 1 more ? Which region?")
        await ui.press("u", *"EU", "enter")
        await ui.misses("1 blocked")
        await ui.press("P", "k", "tab", "7", "enter")
        await ui.sees("✦ k")
        await ui.press("enter")
        await ui.sees("Go to its card")
        await ui.press("l")
        assert (ui.app.tab_name, ui.selected) == ("board", asker)
    assert reads.comments(board, asker)[-1].body == "UNBLOCK: EU"


async def test_a_failed_gate_shows_apart_from_the_status(home, board):
    graph = start(board)
    for task_id in graph.worker_ids:
        completion.complete(board, task_id, "Done.")
    async with running(home) as ui:
        await ui.press("3")
        await ui.sees("gate pending")
        completion.complete(board, graph.verifier_id, "No prices.", metadata={"gate": "fail"})
        await ui.sees("✗ gate failed No prices.", "✓ Verify swarm", "Held up by ■ Synthesize")


async def test_the_blackboard_shows_history_notes_and_what_is_fresh(home, board):
    now = [NOW]
    board.clock = lambda: now[0]
    root = start(board).root_id
    swarms.post(board, root, "pick", "NATS", author="ada")
    notes = ("[b]plain[/b] \x1b[2J", PREFIX + "{broken", PREFIX + "[1,2]")
    for note in notes:
        edits.comment(board, root, note)
    now[0] += 300
    async with running(home, clock=board.clock) as ui:
        await ui.press("3")
        await ui.sees("1 key · 3 notes", "[b]plain[/b] ␛[2J", *notes[1:])
        assert "✦" not in ui.text
        swarms.post(board, root, "pick", "Kafka", author="lin")
        await ui.sees("✦ pick lin 0s", "Kafka", "was: NATS ada 5m")
        now[0] += 61
        await ui.app.tab.reload()
        await ui.misses("✦")
        swarms.post(board, root, "pick", {"text": "word " * 200_000 + "END"}, author="max")
        await ui.sees("✦ pick max")
        await ui.press("l", "enter")
        await ui.sees('"text": "word word', "Scroll")
        await ui.press("G")
        await ui.sees('END"', "Earlier, by lin", "Earlier, by ada")


async def test_a_member_that_left_only_an_exit_code_shows_its_log(home, board):
    worker = start(board).worker_ids[1]
    claims.claim(board, worker)
    async with running(home, (80, 24)) as ui:
        await ui.press("3")
        await ui.sees("1 running")
        crash(board, worker, "working\n" * 5000 + "KeyError: 'api'\n")
        await ui.sees("▎ KeyError: 'api'")


async def test_jump_and_the_mouse_in_a_swarm_of_500(home, board):
    graph = start(board, "Wide", range(500))
    start(board, "Small")
    async with running(home) as ui:
        await ui.press("3")
        await ui.app.tab.jump(graph.worker_ids[400])
        await ui.sees("╭ Wide", "Survey 400")
        assert ui.selected == graph.worker_ids[400]
        assert len(ui.app.tab._graph.cards) < 50
        y, row = next(pair for pair in enumerate(ui.text.split("\n")) if "Survey 395" in pair[1])
        listing = ui.app.tab.listing
        await ui.pilot.click(listing, offset=(row.index("Survey 395"), y - listing.region.y))
        await ui.settle()
        assert ui.selected == graph.worker_ids[395]
        ui.app.post_message(events.MouseScrollDown(None, 60, y, 0, 0, 0, False, False, False))
        await ui.until(lambda: ui.selected == graph.worker_ids[396])
        await ui.sees("500 workers → ○ verifier → ○ synthesizer")
        await ui.press("G")
        await ui.sees("0 of 500 done", "Synthesize swarm outputs")
        await ui.app.tab.jump(graph.root_id)
        assert ui.selected == graph.root_id
        with pytest.raises(Refused, match="no swarm"):
            await ui.app.tab.jump(add(board))


async def test_deleted_members_and_roots(home, board):
    start(board, "Stays")
    graph = start(board, "Goes")
    async with running(home) as ui:
        await ui.press("3")
        moves.delete(board, graph.worker_ids[0], any_status=True)
        await ui.sees("(deleted)", "0 of 3 done")
        assert ui.selected is None
        moves.delete(board, graph.root_id, any_status=True)
        await ui.sees("╭ Stays", "Swarms (1)")


async def test_other_boards_and_a_replaced_file(home):
    with new_board(home) as board:
        start(board, "First")
    with new_board(home, "side") as side:
        start(side, "Second", "abc")
        start(side, "Third")
    new_board(home, "bare").close()
    home.board("bad").db.parent.mkdir()
    home.board("bad").db.write_bytes(b"not a database" * 400)
    async with running(home) as ui:
        await ui.press("3")
        await ui.sees("╭ First")
        for suffix in "-wal", "-shm":
            Path(f"{home.board().db}{suffix}").unlink(missing_ok=True)
        with new_board(home, "side") as side:
            side.execute("VACUUM INTO ?", (str(home.root / "copy"),))
        (home.root / "copy").replace(home.board().db)
        await ui.sees("╭ Third", "Second", "Swarms (2)")
        assert "First" not in ui.text
        await ui.app.open_board("bare")
        await ui.sees("This board has no swarm")
        await ui.misses("Swarms (")
        await ui.app.open_board("bad")
        await ui.sees("The swarms cannot be read", "Swarms (?)")
        await ui.settle()
        await ui.app.open_board("side")
        await ui.sees("╭ Third", "Swarms (2)")
