import pytest

from hermes_tui.store.kanban import blocking, claims, completion, edits
from hermes_tui.store.kanban.context import worker_context
from tests.support.boards import add, dump, new_board


@pytest.fixture
def board(home):
    with new_board(home, clock=lambda: 1_800_000_000) as board:
        yield board


def test_the_preview_of_an_answer_is_what_the_worker_then_reads(board):
    task_id = add(board, status="blocked")
    for number in range(30):
        edits.comment(board, task_id, f"Note {number}")
    answer, before = "Use Postgres. " * 200, dump(board)
    preview = worker_context(board, task_id, answer)
    assert dump(board) == before
    blocking.unblock(board, task_id, answer)
    assert preview.replace("Status:   blocked", "Status:   ready") == worker_context(board, task_id)
    assert "2 earlier comments" in preview and "[cut: 760 more characters]" in preview


def test_it_stays_small_however_much_hangs_on_the_task(board):
    parent = add(board, "Design", assignee="coder")
    completion.complete(board, parent, summary="p" * 50_000, metadata={"files": ["m" * 50_000]})
    task_id = add(board, body="b" * 1_000_000, parents=[parent], assignee="coder")
    for _ in range(12):
        claims.claim(board, task_id)
        claims.reclaim(board, task_id)
    text = worker_context(board, task_id)
    assert len(text) < 25_000
    assert "b" * 8192 + "…" in text and "p" * 4096 + "…" in text
    assert "Attempt 3 " in text and "Attempt 2 " not in text and "Attempt 12 " in text
    assert f"- {parent} — Design" in text
