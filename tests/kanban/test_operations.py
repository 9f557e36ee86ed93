"""The operations, where they depart from Hermes. The differential test has the rest."""

import itertools
import subprocess
import sys

import pytest

from hermes_tui.model import transitions
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.errors import Conflict, Refused
from hermes_tui.model.new_task import MAX_CHARACTERS, NewTask
from hermes_tui.model.swarm import Worker
from hermes_tui.model.task import STATUSES
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import (
    blocking,
    claims,
    completion,
    edits,
    links,
    moves,
    promotion,
    queue,
    reads,
    swarms,
    writes,
)  # fmt: skip
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.creation import create
from hermes_tui.store.kanban.situation import situation
from tests.support.boards import add, dump, force, new_board, trip_loop_breaker

NOW = 1_800_000_000
ACTIONS = {
    "archive": moves.archive,
    "assign": lambda board, task, **more: edits.assign(board, task, "writer", **more),
    "block": lambda board, task, **more: blocking.block(board, task, "Why", **more),
    "claim": claims.claim,
    "clear_error": blocking.clear_error,
    "comment": lambda board, task, **more: edits.comment(board, task, "Hello", **more),
    "complete": completion.complete,
    "edit": lambda board, task, **more: edits.edit(board, task, title="New", **more),
    "edit_result": lambda board, task, **more: completion.edit_result(board, task, "R", **more),
    "heartbeat": claims.heartbeat,
    "promote": blocking.promote,
    "reclaim": claims.reclaim,
    "reprioritise": lambda board, task, **more: edits.reprioritise(board, task, 3, **more),
    "schedule": lambda board, task, **more: blocking.schedule(board, task, "Later", **more),
    "unblock": lambda board, task, **more: blocking.unblock(board, task, "Yes", **more),
}


@pytest.fixture
def board(home):
    with new_board(home, clock=lambda: NOW) as opened:
        yield opened


def status(board, task_id):
    return reads.task(board, task_id).status


def look(board, task_id):
    return reads.seen(board, reads.task(board, task_id))


def event(board, task_id, kind, payload=None):
    with board.writing():
        writes.append_event(board, task_id, kind, payload)


def refused(board, pattern, operation, *arguments, error=Refused, **options):
    before = dump(board)
    with pytest.raises(error, match=pattern) as caught:
        operation(board, *arguments, **options)
    assert dump(board) == before
    return str(caught.value)


def test_the_store_refuses_exactly_what_the_rules_say_and_then_stores_nothing(board):
    for state, (action, operation) in itertools.product(STATUSES, ACTIONS.items()):
        task = reads.task(board, add(board, status=state))
        if reason := transitions.refusal(action, task, situation(board, task)):
            assert refused(board, task.id, operation, task.id) == reason
        else:
            assert operation(board, task.id).previous_status == state


def test_a_drag_is_refused_with_the_predicted_reason_or_arrives(board):
    for source, target in itertools.product((*STATUSES, "completed"), (*STATUSES, "limbo")):
        task = reads.task(board, add(board, status=source))
        if reason := transitions.move_refusal(task, target, situation(board, task)):
            assert refused(board, ".", moves.move, task.id, target) == reason
        else:
            assert moves.move(board, task.id, target).task.status == target


def test_todo_is_no_place_to_park_a_task(board):
    refused(board, "schedule or block it", moves.move, add(board), "todo")


def test_an_unknown_status_can_be_put_right_and_keeps_its_result(board):
    parent = add(board, status="completed")
    force(board, parent, result="Theirs")
    child = add(board, parents=[parent])
    assert moves.move(board, parent, "done").task.result == "Theirs"
    assert status(board, child) == "ready"


def test_unblock_stores_the_answer_and_says_what_the_task_waits_on(board):
    task, parent = add(board, status="blocked"), add(board)
    links.link(board, parent, task)
    moved = blocking.unblock(board, task, "  Sunday\n", author="ops")
    assert (moved.task.status, moved.notes) == ("todo", [f"Waits on {parent}."])
    assert reads.comments(board, task)[-1][2:4] == ("ops", "UNBLOCK: Sunday")


@pytest.mark.parametrize(
    ("reason", "kind", "by_worker", "status"),
    [
        ("which  ONE?", "needs_input", True, "triage"),
        ("And now?", "needs_input", True, "blocked"),
        (None, "needs_input", True, "blocked"),
        ("Which one?", "capability", True, "blocked"),
        ("Which one?", "needs_input", False, "blocked"),
    ],
)
def test_only_a_worker_that_repeats_itself_is_a_loop(board, reason, kind, by_worker, status):
    task = add(board, status="blocked", reason="Which one?")
    blocking.unblock(board, task, "First answer")
    run = claims.claim(board, task).task.current_run_id
    after = blocking.block(board, task, reason, kind=kind, run_id=run if by_worker else None).task
    assert (after.status, after.block_recurrences) == (status, 2 if status == "triage" else 1)


def test_unblock_resumes_the_loop_breakers_triage_but_no_other(board):
    task = add(board, status="blocked")
    blocking.unblock(board, task, "First answer")
    trip_loop_breaker(board, task, "And now?")
    assert blocking.unblock(board, task, "Second answer").task.status == "ready"
    refused(board, "is in triage", blocking.unblock, add(board, status="triage"), "Lost?")


def test_a_dependency_block_needs_an_open_parent(board):
    lone, waiting, parent = add(board, status="running"), add(board, status="running"), add(board)
    links.link(board, parent, waiting)
    moved = blocking.block(board, lone, "Needs the API", kind="dependency")
    assert (moved.task.status, moved.task.block_kind) == ("blocked", "needs_input")
    assert blocking.block(board, waiting, kind="dependency").task.status == "todo"
    assert promotion.sweep(board) == []
    assert completion.complete(board, parent).notes == [f"Freed {waiting}."]


def test_an_archived_parent_holds_nothing_anywhere(board):
    parent = add(board, status="archived")
    assert status(board, add(board, parents=[parent])) == "ready"
    for state in ("ready", "blocked", "triage"):
        task = add(board, status=state)
        assert links.link(board, parent, task).task.status == state
        assert state == "ready" or moves.move(board, task, "ready").task.status == "ready"


def test_a_claim_puts_a_task_with_an_open_parent_back(board):
    task = add(board, status="ready", parents=[add(board)])
    with pytest.raises(Refused, match="back in todo"):
        claims.claim(board, task)
    assert (status(board, task), reads.events(board, task)[-1].kind) == ("todo", "claim_rejected")


def test_a_forced_promotion_survives_the_claim_and_keeps_finished_parents(board):
    finished, waiting = add(board, status="done"), add(board)
    task = add(board, parents=[finished, waiting])
    assert blocking.promote(board, task, force=True).notes == [f"It no longer waits on {waiting}."]
    assert [parent.id for parent in reads.parents(board, task)] == [finished]
    assert claims.claim(board, task).task.status == "running"
    links.link(board, waiting, task)
    refused(board, "is running", blocking.promote, task, force=True)


def test_the_sweep_frees_only_what_nobody_has_to_look_at(board):
    free, made_blocked = add(board, status="todo"), add(board)
    force(board, made_blocked, status="blocked")  # as Hermes creates it, with no event
    tripped, reassigned, sticky = add(board), add(board), add(board)
    for task in (tripped, reassigned, sticky):
        force(board, task, status="blocked", consecutive_failures=1)
        event(board, task, "gave_up", {"sticky": task == sticky})
    edits.assign(board, reassigned, "writer")
    edits.assign(board, sticky, "writer")
    add(board, status="blocked")
    add(board, parents=[free])
    assert queue.forecast(board, Rules("ours")).promoted.count(reassigned) == 1
    assert promotion.sweep(board) == [free, reassigned]


def test_an_idle_sweep_takes_no_write_lock(board, home):
    add(board, parents=[add(board)])
    with board.writing(), Board(home, write=True, wait=0) as other:
        assert promotion.sweep(other) == []


def test_a_reclaimed_reviewer_goes_back_to_review(board):
    task = add(board, status="review")
    claims.claim(board, task)
    assert claims.reclaim(board, task).task.status == "review"


def test_a_superseded_run_cannot_touch_the_new_one(board):
    task = add(board)
    old = claims.claim(board, task).task.current_run_id
    claims.reclaim(board, task)
    new = claims.claim(board, task).task.current_run_id
    for action in ("complete", "block", "schedule", "heartbeat"):
        refused(board, f"run {new} has it now", ACTIONS[action], task, run_id=old, error=Conflict)
    assert completion.complete(board, task, run_id=new).task.status == "done"


def test_a_claim_lasts_fifteen_minutes_and_a_heartbeat_never_shortens_it(board, monkeypatch):
    assert claims.claim(board, add(board)).task.claim_expires == NOW + 900
    long = claims.claim(board, add(board), ttl=5000).task
    assert claims.heartbeat(board, long.id).task.claim_expires == NOW + 5000
    for value, seconds in (("60", 60), ("soon", 900), ("-4", 900)):
        monkeypatch.setenv("HERMES_KANBAN_CLAIM_TTL_SECONDS", value)
        assert claims.claim(board, add(board)).task.claim_expires == NOW + seconds


@pytest.mark.parametrize(
    ("gate", "lands"),
    [("fail", "blocked"), ("needs work", "blocked"), (False, "blocked"), (" PASS", "ready"),
     (None, "ready")],
)  # fmt: skip
def test_a_failed_gate_holds_the_synthesizer(board, gate, lands):
    swarm = swarms.create(board, "Goal", [Worker("a", "Look")], verifier="v", synthesizer="s")
    completion.complete(board, swarm.worker_ids[0], metadata={"gate": "B12"})  # not a verifier
    completion.complete(board, swarm.verifier_id, "Too thin", metadata={"gate": gate})
    promotion.sweep(board)
    assert status(board, swarm.synthesizer_id) == lands
    if lands == "blocked":
        assert "Too thin" in reads.events(board, swarm.synthesizer_id)[-1].data["reason"]
        assert blocking.unblock(board, swarm.synthesizer_id).task.status == "ready"


def test_a_verdict_corrected_to_fail_takes_the_synthesizer_back(board):
    swarm = swarms.create(board, "Goal", [Worker("a", "Look")], verifier="v", synthesizer="s")
    for task in (*swarm.worker_ids, swarm.verifier_id):
        completion.complete(board, task)
    completion.edit_result(board, swarm.verifier_id, "Wrong after all", metadata={"gate": "fail"})
    assert status(board, swarm.synthesizer_id) == "blocked"


def test_clearing_an_error_keeps_the_count(board):
    task = add(board)
    force(board, task, last_failure_error="fix-author-page", consecutive_failures=1)
    after = blocking.clear_error(board, task).task
    assert (after.last_failure_error, after.consecutive_failures) == (None, 1)


def test_a_blank_summary_completes(board):
    assert completion.complete(board, add(board), summary=" \n ").task.status == "done"


def test_a_comment_on_a_running_task_says_when_it_is_read(board):
    assert "next reads" in edits.comment(board, add(board, status="running"), "Hi").notes[0]


@pytest.mark.parametrize(
    ("new", "pattern"),
    [
        (NewTask(" \n"), "title cannot be empty"),
        (NewTask("T", parents=["t_none"]), "no task t_none"),
        (NewTask("T", workspace_kind="tent"), "not a kind of workspace"),
        (NewTask("T", branch_name="b"), "needs a worktree"),
        (NewTask("T", skills=["a,b"]), "comma"),
        (NewTask("T", max_retries=0), "1 or more"),
        (NewTask("T", priority=2**70), "too large"),
        (NewTask("T\udc80"), "not valid Unicode"),
        (NewTask("T", project_id="none"), "no project"),
    ],
)
def test_bad_input_creates_nothing(board, new, pattern):
    refused(board, pattern, create, new)


def test_bad_input_changes_nothing(board):
    task = add(board)
    refused(board, "attach it as a file", edits.comment, task, "x" * (MAX_CHARACTERS + 1))
    refused(board, "JSON", completion.complete, task, metadata={"a": object()})
    refused(board, "not a kind of block", blocking.block, task, kind="mood")
    refused(board, "nothing to change", edits.edit, task)
    refused(board, "no task t_none", blocking.block, "t_none")
    refused(board, "archive it before", moves.delete, task)


def test_a_folder_workspace_takes_the_boards_default(board):
    board.paths.folder.mkdir(parents=True)
    (board.paths.folder / "board.json").write_text('{"default_workdir": "/srv/shop"}')
    assert create(board, NewTask("T", workspace_kind="dir")).task.workspace_path == "/srv/shop"
    assert create(board, NewTask("T")).task.workspace_path is None


def test_a_cycle_is_found_at_the_end_of_a_long_chain(board):
    with board.writing():
        chain = [add(board)]
        for _ in range(5000):
            chain.append(add(board, parents=chain[-1:]))
    with pytest.raises(Refused, match="cycle"):
        links.link(board, chain[-1], chain[0])


def test_claim_and_complete_cost_the_same_on_a_large_board(board):
    def steps():
        parent, counted = add(board), []
        add(board, parents=[parent])
        board._connection.set_progress_handler(lambda: counted.append(1), 1)
        claims.claim(board, parent, seen=look(board, parent))
        completion.complete(board, parent, "Done")
        board._connection.set_progress_handler(None, 1)
        return len(counted)

    small = steps()
    with board.writing():
        blocker = add(board)
        for _ in range(1000):
            add(board, parents=[blocker])
    assert steps() <= small * 1.1


def test_operations_join_an_outer_transaction_and_fail_alone(board):
    first, second = add(board), add(board, parents=[add(board)])
    before = dump(board)
    with pytest.raises(ZeroDivisionError), board.writing():
        blocking.block(board, first)
        raise ZeroDivisionError
    assert dump(board) == before
    force(board, second, status="triage")
    with board.writing():
        blocking.block(board, first)
        with pytest.raises(Refused):  # after it has already removed the link
            blocking.promote(board, second, force=True)
    assert (status(board, first), len(reads.parents(board, second))) == ("blocked", 1)


def test_read_only_is_enforced_in_the_store(board, home):
    task = add(board, status="blocked")
    with pytest.raises(Refused, match="--read-only"):
        Board(find_home(read_only=True), write=True)
    with Board(home) as reader:
        for operation in ACTIONS.values():
            refused(reader, "reading only", operation, task)


def test_unblocking_imports_nothing_heavy():
    code = "import sys, hermes_tui.store.kanban.blocking; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"psutil", "yaml", "asyncio", "subprocess", "dataclasses", "socket", "signal"}
    assert not heavy.intersection(loaded)


class TestCompareAndSwap:
    def test_an_answer_to_a_question_that_was_replaced_is_not_stored(self, board):
        task = add(board, status="blocked")
        seen = look(board, task)
        blocking.unblock(board, task, "Someone was faster", author="coder")
        blocking.block(board, task, "Which\x1b region?", kind="capability")
        board.clock = lambda: NOW + 5
        said = refused(board, ".", blocking.unblock, task, "Sunday", seen=seen, error=Conflict)
        assert said == (
            f"{task} was unblocked by coder and blocked again by default 5s ago, "
            "asking: Which␛ region?"
        )

    def test_every_operation_compares(self, board):
        task, other = add(board), add(board)
        seen = look(board, task)
        edits.edit(board, task, body="Another brief")
        for operation in [
            *ACTIONS.values(),
            moves.delete,
            lambda board, task, **more: moves.move(board, task, "done", **more),
            lambda board, task, **more: claims.reassign(board, task, "writer", **more),
            lambda board, task, **more: links.link(board, other, task, **more),
            lambda board, task, **more: links.unlink(board, other, task, **more),
        ]:
            refused(board, "was edited", operation, task, seen=seen, error=Conflict)

    @pytest.mark.parametrize(
        ("values", "words"),
        [
            ({"status": "todo"}, "is now todo"),
            ({"current_run_id": 9}, "another run"),
            ({"assignee": "writer"}, "assigned to writer"),
            ({"title": "Other"}, "titled 'Other'"),
            ({"priority": 4}, "priority 4"),
        ],
    )
    def test_a_change_that_left_no_event_counts(self, board, values, words):
        task = add(board)
        seen = look(board, task)
        force(board, task, **values)
        refused(board, words, moves.archive, task, seen=seen, error=Conflict)

    def test_a_busy_worker_does_not_keep_a_person_from_stopping_it(self, board):
        task = add(board, status="running")
        seen = look(board, task)
        claims.heartbeat(board, task, "Still here")
        edits.comment(board, task, "Progress")
        for kind in ("claim_extended", "respawn_guarded", "spawned"):
            event(board, task, kind)
        assert blocking.block(board, task, "Stop", seen=seen).task.status == "blocked"

    def test_a_comment_counts_on_a_task_that_waits(self, board):
        task = add(board, status="blocked")
        seen = look(board, task)
        edits.comment(board, task, "Do not answer yet", author="ops")
        refused(board, "commented on by ops", blocking.unblock, task, seen=seen, error=Conflict)

    def test_unknown_events_and_deletion_are_told(self, board):
        task = add(board)
        seen = look(board, task)
        event(board, task, "sent_to_mars")
        refused(board, "marked sent to mars", moves.archive, task, seen=seen, error=Conflict)
        moves.delete(board, task, any_status=True)
        refused(board, "was deleted", moves.archive, task, seen=seen, error=Conflict)
