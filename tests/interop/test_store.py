"""What the real Hermes makes of boards that the store has written to."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import NewTask
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import (
    blocking,
    claims,
    completion,
    edits,
    links,
    moves,
    reads,
    stopping,
    versions,
)  # fmt: skip
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.creation import create
from tests.support.boards import STUBBORN, add, force, live_worker, new_board

CONNECT = "import json, sys\nfrom hermes_cli import kanban_db as kb\nconn = kb.connect()\n"


def layout(board):
    tables = {name: board.rows(f"PRAGMA table_info({name})") for name in board.columns}
    indexes = board.rows(
        "SELECT m.name, m.tbl_name, i.seqno, i.name FROM sqlite_master m, "
        "pragma_index_info(m.name) i WHERE m.type = 'index' ORDER BY 1, 3"
    )
    serial = board.rows(
        "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%' ORDER BY 1"
    )
    return tables, indexes, serial, board.value("PRAGMA journal_mode")


def test_hermes_adopts_a_new_board_and_its_worker_reads_the_answer(hermes, home, tmp_path):
    hermes.script(CONNECT, env={"HERMES_KANBAN_HOME": str(tmp_path / "theirs")})
    with new_board(home) as board, Board(find_home(tmp_path / "theirs")) as theirs:
        assert layout(board) == layout(theirs)
        version = board.value("PRAGMA schema_version")
        task = add(board, "Migrate", "blocked", assignee="coder", reason="Sunday or Monday?")
        blocking.unblock(board, task, "Sunday, 02:00 – no later.")
        context = hermes.run("kanban", "context", task).stdout
        assert "Sunday or Monday?" in context
        assert "UNBLOCK: Sunday, 02:00 – no later." in context
        assert board.value("PRAGMA schema_version") == version


@pytest.mark.parametrize("version", ["0.13", "0.16"])
def test_an_older_hermes_goes_on_using_its_board(hermes_version, home, version):
    old = hermes_version(f"{version}.0")
    first = old.script(CONNECT + "print(kb.create_task(conn, title='First'))").strip()
    with Board(home, write=True) as board:
        before = layout(board)
        assert versions.features(board).version == version
        child = add(board, "Child", parents=[first], assignee="coder", skills=["a"], max_retries=3)
        claims.claim(board, first)
        claims.heartbeat(board, first, "Alive")
        for question in ("One?", "Two?"):  # there is no loop breaker yet
            assert blocking.block(board, first, question, kind="transient").task.status == "blocked"
            assert reads.events(board, first)[-1].data == {"reason": question}
            blocking.unblock(board, first, "Yes")
        edits.assign(board, first, "writer")
        edits.edit(board, first, title="Renamed")
        completion.complete(board, first, "The result")
        held = create(board, NewTask("Held", blocked=True)).task.id
        running, gone = add(board, "Running", "running"), add(board, "Gone", "archived")
        links.link(board, gone, child)
        moves.delete(board, gone)
        with pytest.raises(Refused, match=f"Hermes {version}, which has no provider_override"):
            create(board, NewTask("Too new", provider_override="nous"))
        if version == "0.13":
            with pytest.raises(Refused, match="no scheduled status"):
                blocking.schedule(board, child)
        else:
            blocking.schedule(board, child)
            blocking.unblock(board, child)
        assert layout(board) == before

        script = """
child, running = sys.argv[1:]
kb.recompute_ready(conn)
assert "The result" in kb.build_worker_context(conn, child)
assert kb.claim_task(conn, child) and kb.complete_task(conn, child, result="Theirs")
assert kb.complete_task(conn, running, expected_run_id=kb.get_task(conn, running).current_run_id)
"""
        old.script(CONNECT + script, child, running)
        listing = {task["id"]: task["status"] for task in old.json("kanban", "list")}
        assert listing == {first: "done", child: "done", running: "done", held: "blocked"}
        assert "UNBLOCK: Yes" in old.run("kanban", "show", first).stdout
        assert layout(board) == before


def test_hermes_respects_our_holds_and_a_forced_promotion(hermes, home):
    swarm = hermes.json(
        "kanban", "swarm", "Goal", "--worker", "a:Look", "--verifier", "v", "--synthesizer", "s"
    )
    with Board(home, write=True) as board:
        completion.complete(board, swarm["worker_ids"][0], "Looked")
        completion.complete(board, swarm["verifier_id"], "Thin", metadata={"gate": "fail"})
        parked = create(board, NewTask("Parked", blocked=True)).task.id
        parentless = add(board, status="running")
        blocking.block(board, parentless, "Needs the API", kind="dependency")
        forced = add(board, parents=[parked])
        blocking.promote(board, forced, force=True)
        script = "assert kb.recompute_ready(conn) == 0 and kb.claim_task(conn, sys.argv[1])"
        hermes.script(CONNECT + script, forced)
        for task in (swarm["synthesizer_id"], parked, parentless):
            assert reads.task(board, task).status == "blocked"


def test_hermes_cannot_start_a_second_worker_while_the_first_is_stopped(hermes, home, monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 200)
    script = "print(kb.unblock_task(conn, sys.argv[1]), bool(kb.claim_task(conn, sys.argv[1])))"
    with new_board(home) as board, ThreadPoolExecutor() as pool:
        task = add(board, status="running")
        with live_worker(board, task, STUBBORN) as worker:
            blocked = pool.submit(blocking.block, board, task, "Stop")
            assert worker.stdout.readline() == b"asked to stop\n"
            assert hermes.script(CONNECT + script, task).split() == ["True", "False"]
            worker.send_signal(signal.SIGKILL)
            assert blocked.result().notes == [f"Stopped its worker (pid {worker.pid})."]
        assert hermes.script(CONNECT + script, task).split() == ["False", "True"]


def test_artifacts_and_projects_are_stored_as_hermes_stores_them(hermes, home, tmp_path):
    with new_board(home) as board:
        ours, theirs = add(board, status="running"), add(board, status="running")
        for task in (ours, theirs):
            folder = board.paths.workspaces / task
            folder.mkdir(parents=True)
            (folder / "a.txt").write_text("declared")
            (folder / "b.txt").write_text("mentioned")
            force(board, task, workspace_path=str(folder))

        def report(task):
            folder = board.paths.workspaces / task
            artifacts = [f"{folder}/a.txt", "/elsewhere/c.txt"]
            return {"summary": f"See {folder}/b.txt.", "metadata": {"artifacts": artifacts}}

        def stored(task):
            rows = [
                (row._replace(id=0, created_at=0), Path(row.stored_path).read_text())
                for row in reads.attachments(board, task)
            ]
            events = [(event.kind, event.payload) for event in reads.events(board, task)[2:]]
            left = (board.paths.workspaces / task).exists()
            found = (rows, events, reads.runs(board, task)[0].metadata, left)
            return repr(found).replace(task, "ID")

        script = """
from hermes_cli import projects_db
kb.complete_task(conn, sys.argv[1], **json.loads(sys.argv[2]))
with projects_db.connect_closing() as projects:
    projects_db.create_project(projects, name="Shop", primary_path=sys.argv[3])
print(kb.create_task(conn, title="Fix: the (new) cart!", project_id="shop"))
"""
        made = hermes.script(CONNECT + script, theirs, json.dumps(report(theirs)), tmp_path).strip()
        completion.complete(board, ours, **report(ours))
        assert stored(ours) == stored(theirs)
        assert len(reads.attachments(board, ours)) == 2

        mine = create(board, NewTask("Fix: the (new) cart!", project_id="Shop")).task
        twin = reads.task(board, made)._replace(created_at=mine.created_at, created_by="default")
        assert repr(mine) == repr(twin).replace(made, mine.id)
        assert mine.branch_name == f"shop/{mine.id}-fix-the-new-cart"
