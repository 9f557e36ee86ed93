"""Random operations played through the real Hermes 0.19 and through the store, in lock step.

After each one, both must have accepted or refused it, and every row of every table must be equal.
`listed_difference` names the only operations that are left out.
"""

import json
import random
from collections import Counter
from pathlib import Path

from hermes_tui.model.errors import Refused
from hermes_tui.model.new_task import NewTask
from hermes_tui.model.task import BLOCK_KINDS, FINISHED, STATUSES, Task
from hermes_tui.model.transitions import ASKING_EVENTS, in_block_loop
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import (
    blocking,
    claims,
    completion,
    edits,
    links,
    moves,
    promotion,
    reads,
)  # fmt: skip
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.creation import create
from hermes_tui.store.kanban.situation import newest_event, phase
from tests.support.boards import dump, new_board

SEEDS, STEPS = range(30), 150
CLAIMER = "elsewhere:7"
TEXTS = (None, "Done.", "Two\nlines", "naïve 日本語 🙂", "x" * 500, "See t_0123456789 for it.")

ORACLE = """
import contextlib, io, json, os, sys, time
from argparse import Namespace
from hermes_cli import kanban as cli, kanban_db as kb
from plugins.kanban.dashboard import plugin_api as dashboard

def command(handler, task_id, run_id=None, **flags):
    os.environ.update(HERMES_KANBAN_TASK=task_id, HERMES_KANBAN_RUN_ID=str(run_id or ""))
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return handler(Namespace(task_id=task_id, task_ids=[task_id], **flags)) == 0

def patch(task_id, **fields):
    return dashboard.update_task(task_id, dashboard.UpdateTaskBody(**fields), board=None)

def create(new_id, **fields):
    kb._new_task_id = lambda: new_id
    return kb.create_task(conn, **fields) == new_id

def claim(task_id, **options):
    in_review = kb.get_task(conn, task_id).status == "review"
    return (kb.claim_review_task if in_review else kb.claim_task)(conn, task_id, **options)

def heartbeat(task_id, note, run_id):  # the two calls of the worker's tool
    alive = kb.heartbeat_worker(conn, task_id, note=note, expected_run_id=run_id)
    return alive and kb.heartbeat_claim(conn, task_id, claimer="elsewhere:7")

def words(reason):
    return [reason] if reason else None

OPERATIONS = dict(
    create=create, claim=claim, heartbeat=heartbeat, move=patch, edit=patch, reprioritise=patch,
    complete=lambda run_id, **a: kb.complete_task(conn, expected_run_id=run_id, **a),
    block=lambda reason, **a: command(cli._cmd_block, reason=words(reason), **a),
    schedule=lambda reason, **a: command(cli._cmd_schedule, reason=words(reason), **a),
    unblock=lambda answer, **a: command(cli._cmd_unblock, reason=answer, **a),
    promote=lambda author, **a: kb.promote_task(conn, actor=author, **a)[0],
    comment=lambda **a: kb.add_comment(conn, **a),
    assign=lambda **a: kb.assign_task(conn, **a),
    reclaim=lambda **a: kb.reclaim_task(conn, **a),
    reassign=lambda **a: kb.reassign_task(conn, reclaim_first=True, **a),
    edit_result=lambda **a: kb.edit_completed_task_result(conn, **a),
    link=lambda **a: kb.link_tasks(conn, **a) or True,
    unlink=lambda **a: kb.unlink_tasks(conn, **a),
    archive=lambda **a: kb.archive_task(conn, **a),
    delete=lambda task_id, any_status: (
        kb.delete_task if any_status else kb.delete_archived_task)(conn, task_id),
    sweep=lambda: kb.recompute_ready(conn) >= 0,
    sql=lambda script: conn.executescript(script),
)
for line in sys.stdin:
    now, name, arguments = json.loads(line)
    time.time = lambda: now
    if name == "open":
        os.environ["HERMES_KANBAN_DB"] = arguments["path"]
        done = conn = kb.connect()
    else:
        try:
            done = OPERATIONS[name](**arguments)
        except (ValueError, RuntimeError, dashboard.HTTPException):
            done = False
    print(json.dumps(bool(done)))
"""

OURS = {
    "sweep": promotion.sweep,
    "sql": lambda board, script: [board.execute(sql) for sql in script.split(";")],
    **{
        operation.__name__: operation
        for operation in (
            claims.claim, claims.heartbeat, claims.reclaim, claims.reassign, completion.complete,
            completion.edit_result, blocking.block, blocking.schedule, blocking.unblock,
            blocking.promote, edits.comment, edits.assign, edits.edit, edits.reprioritise,
            links.link, links.unlink, moves.move, moves.archive, moves.delete,
        )
    },
}  # fmt: skip
SUITS = {
    "claim": ("ready", "review"),
    "heartbeat": ("running",),
    "reclaim": ("running",),
    "reassign": ("running",),
    "complete": ("running", "ready", "blocked"),
    "block": ("running", "ready"),
    "unblock": ("blocked", "scheduled"),
    "link": ("running", "ready", "blocked"),
    "promote": ("todo", "blocked"),
    "edit_result": ("done",),
    "delete": ("archived",),
}
NAMES = [*OURS.keys() - {"sweep"}, *["create", "claim"] * 3, "block", "unblock", "link", "move"]


def random_operation(rng, board):
    tasks = board.select(Task, "ORDER BY t.rowid")
    name = rng.choice(sorted(NAMES)) if len(tasks) > 2 else "create"
    ids = [task.id for task in tasks]
    pick, text = rng.choice, rng.choice(TEXTS)
    profile = pick((None, "coder", " Writer "))
    if name == "create":
        worktree = rng.random() < 0.2
        return name, {
            "title": pick((" Padded ", "A task", "日本語", "A task", " ")),
            "body": text,
            "assignee": profile,
            "created_by": pick(("coder", "user")),
            "parents": rng.sample(ids, min(len(ids), pick((0, 0, 1, 2)))),
            "priority": pick((0, 5, -1)),
            "triage": rng.random() < 0.1,
            "tenant": pick((None, "acme")),
            "workspace_kind": "worktree" if worktree else pick(("scratch", "dir")),
            "branch_name": "wt/a" if worktree or rng.random() < 0.05 else None,
            "skills": pick((None, None, [], ["é", " b ", "b"], ["é"], ["terminal"])),
            "idempotency_key": pick((None, None, None, "once")),
            "max_runtime_seconds": pick((None, 600)),
            "max_retries": pick((None, 2)),
            "goal_mode": rng.random() < 0.1,
        }
    suited = [task for task in tasks if task.status in SUITS.get(name, STATUSES)]
    task = pick(suited if suited and rng.random() < 0.85 else tasks)
    if name in ("link", "unlink"):
        linked = board.rows("SELECT parent_id, child_id FROM task_links ORDER BY rowid")
        exists = linked and name == "unlink" and rng.random() < 0.8
        parent, child = pick(linked) if exists else (pick(ids), task.id)
        return name, {"parent_id": parent, "child_id": child}
    if name == "sql":  # states that only a dispatcher, or a later Hermes, makes
        where = f"WHERE id = '{task.id}' AND status = 'ready'"
        gave_up = (
            "INSERT INTO task_events (task_id, kind, created_at) "
            f"SELECT id, 'gave_up', {board.now()} FROM tasks {where}; UPDATE tasks SET "
            f"status = 'blocked', consecutive_failures = 2, last_failure_error = 'x' {where}"
        )
        return name, {"script": pick((gave_up, f"UPDATE tasks SET status = 'review' {where}"))}
    run = {"run_id": pick((None, task.current_run_id, task.current_run_id, 999))}
    report = {
        "summary": pick(TEXTS),
        "metadata": pick((None, {}, {"é": [1]}, {"artifacts": ["/a"]})),
    }
    waits = any(parent.status not in FINISHED for parent in reads.parents(board, task.id))
    kind = "dependency" if waits else pick((None, "needs_input", *BLOCK_KINDS))
    if name == "block" and task.block_recurrences and rng.random() < 0.7:
        text, kind = last_reason(board, task), task.block_kind
    cards = pick(([], [], [], [pick(ids)], ["t_00000000"]))
    return name, {"task_id": task.id} | {
        "claim": {"claimer": CLAIMER},
        "heartbeat": {"note": text, **run},
        "reclaim": {"reason": text},
        "reassign": {"profile": profile, "reason": text},
        "complete": {"result": text, "created_cards": cards, **report, **run},
        "edit_result": {"result": text or "", **report},
        "block": {"reason": text, "kind": kind, **run},
        "schedule": {"reason": text, **run},
        "unblock": {"answer": text},
        "promote": {"reason": text, "force": rng.random() < 0.3, "author": "user"},
        "comment": {"body": text or " ", "author": "coder"},
        "assign": {"profile": profile},
        "edit": {"title": pick((" New ", "New", " ")), "body": text},
        "reprioritise": {"priority": rng.randrange(-3, 9)},
        "move": {"status": pick(STATUSES)},
        "archive": {},
        "delete": {"any_status": rng.random() < 0.3},
    }[name]


def last_reason(board, task):
    event = newest_event(board, task.id, *ASKING_EVENTS)
    return event and event.data["reason"]


def listed_difference(board, name, given):
    """The entry of docs/hermes-compatibility.md under which the two may disagree, if any."""
    if name in ("create", "link"):
        named = reads.tasks(board, given.get("parents") or [given.get("parent_id", "")])
        return any(task.status == "archived" for task in named.values()) and "Archived parent"
    if "task_id" not in given:
        return None
    task = reads.task(board, given["task_id"])
    parents = {parent.status for parent in reads.parents(board, task.id)}
    waits = bool(parents.difference(FINISHED))
    target = given.get("status")
    resuming = name == "unblock" or target == "ready"
    finishing = name == "complete" or target == "done"
    blocked_before = task.block_recurrences and given.get("kind") == task.block_kind
    blocks_again = blocked_before and (name == "block" or target == "blocked")
    repeats = (
        given.get("run_id") and given["reason"] == last_reason(board, task)
        if name == "block"
        else False
    )
    cases = {
        "Second block": blocks_again and not repeats,
        "Archived parent": resuming and "archived" in parents,
        "Loop breaker": resuming and in_block_loop(task),
        "Dependency block": given.get("kind") == "dependency" and not waits,
        "Forced promotion": given.get("force") and waits,
        "Move to todo": target == "todo" and task.status in ("ready", "running") and not waits,
        "Reclaiming a reviewer": name in ("reclaim", "reassign") and phase(board, task) == "review",
        "Card in review": task.status == "review" and (finishing or target == "ready"),
        "Refused move": target == task.status
        or (name == "claim" and waits and task.status not in ("ready", "review"))
        or (
            given.get("created_cards")
            and (task.status not in SUITS["complete"] or given["run_id"] == 999)
        ),
    }
    return next((entry for entry, applies in cases.items() if applies), None)


def play(board, name, given):
    """Whether the store accepted it, and the same operation as Hermes is to be given it."""
    try:
        if name == "create":
            return True, given | {"new_id": create(board, NewTask(**given)).task.id}
        moved = OURS[name](board, **given)
        if name not in ("sweep", "sql", "delete"):
            assert moved.task == reads.task(board, moved.task.id)
    except Refused:
        # "Refused move": Hermes's command would keep the reason as a comment.
        silent = {key: None for key in ("reason", "answer") if key in given}
        return False, given | silent | ({"new_id": "t_0"} if name == "create" else {})
    return True, given


def test_tables_and_events_equal_those_of_hermes(hermes, tmp_path):
    outcomes, kinds, now = Counter(), set(), [1_800_000_000]
    manual = (Path(__file__).parents[2] / "docs" / "hermes-compatibility.md").read_text()
    with hermes.start(ORACLE) as oracle:

        def ask(name, arguments):
            print(json.dumps([now[0], name, arguments]), file=oracle.stdin, flush=True)
            return json.loads(oracle.stdout.readline())

        for seed in SEEDS:
            rng = random.Random(seed)
            their_home = find_home(tmp_path / f"theirs-{seed}")
            ask("open", {"path": str(their_home.board().db)})
            ours = new_board(find_home(tmp_path / f"ours-{seed}"), clock=lambda: now[0])
            with ours, Board(their_home) as theirs:
                for step in range(STEPS):
                    now[0] += rng.choice((0, 1, 60))
                    operation = random_operation(rng, ours)
                    if entry := listed_difference(ours, *operation):
                        assert f"| {entry} |" in manual
                        outcomes["left out"] += 1
                        continue
                    # Sweeping both after each step leaves Hermes's own sweeps only the children.
                    for name, given in (operation, ("sweep", {})):
                        accepted, for_hermes = play(ours, name, given)
                        where = f"seed {seed}, step {step}: {name} {given}"
                        assert ask(name, for_hermes) == accepted, where
                        assert dump(ours) == dump(theirs), where
                        outcomes[name, accepted] += 1
                        kinds.update(row[0] for row in ours.rows("SELECT kind FROM task_events"))
    assert all(outcomes[name, True] >= 5 for name in [*OURS, "create"]), outcomes
    assert outcomes["left out"] < len(SEEDS) * STEPS / 10
    assert kinds >= {
        "block_loop_detected", "dependency_wait", "promoted", "promoted_manual", "status",
        "completion_blocked_hallucination", "suspected_hallucinated_references", "unlinked",
    }  # fmt: skip
