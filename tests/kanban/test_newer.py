"""Boards of the releases after 0.19, built by adding their columns."""

import pytest

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import NewTask
from hermes_tui.store import processes
from hermes_tui.store.kanban import (
    blocking,
    claims,
    completion,
    edits,
    links,
    moves,
    reads,
    review,
    versions,
    writes,
)  # fmt: skip
from hermes_tui.store.kanban.creation import create
from tests.support.boards import add, dump, force, live_worker, new_board


@pytest.fixture
def board(home):
    with new_board(home, newer=True) as opened:
        yield opened


def last_event(board, task):
    event = reads.events(board, task)[-1]
    return event.kind, event.data


def refused(board, pattern, operation, *arguments, **options):
    before = dump(board)
    with pytest.raises(Refused, match=pattern):
        operation(board, *arguments, **options)
    assert dump(board) == before


def in_review(board):
    task = add(board, status="running", assignee="coder")
    review.request_review(board, task, "Have a look", reviewer="Critic")
    return task


def test_changes_go_back_to_the_implementer_and_return_to_the_same_reviewer(board):
    task = in_review(board)
    asked = {"summary": "Have a look", "implementer": "coder", "reviewer": "critic"}
    assert last_event(board, task) == ("review_requested", asked)
    run = reads.runs(board, task)[-1]
    assert (run.status, run.outcome) == ("review", "review_requested")

    run_id = claims.claim(board, task).task.current_run_id
    after = review.request_changes(board, task, "No tests", run_id=run_id).task
    assert (after.status, after.assignee) == ("ready", "coder")
    assert last_event(board, task) == (
        "changes_requested",
        {"reason": "No tests", "implementer": "coder", "reviewer": "critic", "status": "ready"},
    )
    assert review.request_review(board, task).task.assignee == "critic"
    assert review.approve(board, task).task.status == "done"
    assert reads.runs(board, task)[-1].outcome == "completed"


def test_drags_into_and_out_of_review(board):
    task = in_review(board)
    assert moves.move(board, task, "ready").task.assignee == "coder"
    assert last_event(board, task) == (
        "review_reopened",
        {"status": "ready", "implementer": "coder"},
    )
    assert moves.move(board, task, "review").task.status == "review"
    assert moves.move(board, task, "done").task.status == "done"


def test_verdicts_need_a_review_a_reason_and_an_implementer(board):
    refused(board, "is running", review.request_changes, add(board, status="running"), "No")
    refused(board, "cannot be empty", review.request_changes, in_review(board), " ")
    refused(board, "who implemented", review.request_changes, add(board, status="review"), "No")


def test_an_interrupted_review_resumes_as_a_review(board):
    task = in_review(board)
    claims.claim(board, task)
    claims.reclaim(board, task)
    assert last_event(board, task)[1]["retry_status"] == "review"

    claims.claim(board, task)
    blocking.block(board, task, "Which spec?")
    assert last_event(board, task)[1]["source_status"] == "review"
    blocking.unblock(board, task, "The new one")
    assert last_event(board, task) == ("unblocked", {"status": "review", "resume_status": "review"})

    run = claims.claim(board, task).task.current_run_id
    assert blocking.block(board, task, "Which spec?", run_id=run).task.status == "triage"
    after = blocking.unblock(board, task, "The first").task
    assert (after.status, after.block_recurrences) == ("review", 2)
    assert [event.kind for event in reads.events(board, task, 2)] == ["specified", "promoted"]

    parent = add(board)
    links.link(board, parent, task)
    with pytest.raises(Refused, match="back in todo"):
        claims.claim(board, task)
    completion.complete(board, parent, "Done")
    assert last_event(board, task) == ("promoted", {"status": "review"})


def test_a_child_inherits_tenant_and_subscriptions(board):
    parent, later = add(board, tenant="acme"), add(board)
    with board.writing():
        row = {"task_id": parent, "platform": "slack", "chat_id": "c", "delivery_mode": "wake"}
        writes.insert(board, "kanban_notify_subs", row | {"created_at": 1})
    child = create(board, NewTask("Child", parents=[parent])).task
    links.link(board, parent, later)
    assert (child.tenant, child.completion_contract) == ("acme", "local-only")
    for task in (child.id, later):
        waits = ("dependency_wait", {"reason": "parent_not_done", "parent": parent})
        assert last_event(board, task) == waits
        sql = "SELECT delivery_mode, last_event_id FROM kanban_notify_subs WHERE task_id = ?"
        assert board.rows(sql, (task,)) == [("wake", reads.events(board, task)[-1].id)]
    edits.assign(board, later, "coder")
    assert last_event(board, later) == ("assigned", {"assignee": "coder", "from": None})


def test_what_only_hermes_can_do_is_refused(board):
    complete = completion.complete
    refused(board, "give a result", complete, add(board))
    refused(board, "waits on", complete, add(board, status="ready", parents=[add(board)]), "R")
    refused(board, "judge", complete, add(board, goal_mode=True), "R")
    refused(board, "judge", review.request_review, add(board, goal_mode=True))
    contracted = add(board)
    force(board, contracted, completion_contract="owner/repo")
    refused(board, "contract", complete, contracted, "R")
    refused(board, "is running", links.link, add(board), add(board, status="running"))
    refused(board, "unknown here", moves.archive, add(board, status="custom"))
    done = add(board, status="done")
    add(board, status="ready", parents=[add(board, status="archived", parents=[done])])
    refused(board, "invalidate", moves.move, done, "ready")
    board.paths.folder.mkdir(parents=True)
    (board.paths.folder / "board.json").write_text('{"project_id": "p_1"}')
    refused(board, "belongs to a project", create, NewTask("T"))
    assert create(board, NewTask("T", workspace_kind="scratch")).task.status == "ready"


def test_a_stored_result_is_enough_and_is_kept(board):
    task = add(board, status="done")
    moves.move(board, task, "ready")
    assert completion.complete(board, task).task.result == "Done."


def test_a_live_worker_needs_force_and_its_run_keeps_the_claim(board):
    task = add(board, status="running")
    with live_worker(board, task) as worker:
        refused(board, "is alive", completion.complete, task, "R")
        refused(board, "is alive", review.request_review, task)
        completion.complete(board, task, "R", force=True)
        assert worker.poll() is not None
    assert reads.task(board, task).worker_started_at is None
    assert reads.runs(board, task)[-1].claim_lock == processes.claimer()


def test_archiving_records_the_termination(board):
    task = add(board, status="running")
    with live_worker(board, task) as worker:
        moves.archive(board, task)
    kind, data = last_event(board, task)
    assert (kind, data["prev_pid"], data["terminated"]) == (
        "archive_worker_termination",
        worker.pid,
        True,
    )


@pytest.mark.parametrize(("recorded", "held"), [("other-boot:1|5", False), ("unverified", True)])
def test_a_fingerprint_that_does_not_match_is_never_signalled(board, recorded, held):
    task = add(board, status="running")
    with live_worker(board, task) as process:
        force(board, task, worker_started_at=recorded)
        moved = claims.reclaim(board, task)
        assert process.poll() is None
        assert bool(reads.task(board, task).claim_lock) == bool(moved.task.claim_lock) == held


def test_review_is_refused_until_the_board_shows_that_hermes_has_it(home):
    with new_board(home) as board:
        task, waiting = add(board), add(board, status="review")
        refused(board, "no review flow", review.request_review, task)
        board.execute("ALTER TABLE tasks ADD COLUMN provider_override TEXT")
        refused(board, "no review flow", review.approve, waiting)
        assert versions.features(board).version == "0.19+"
        with board.writing():
            writes.append_event(board, waiting, "review_requested")
        assert review.request_review(board, task).task.status == "review"
