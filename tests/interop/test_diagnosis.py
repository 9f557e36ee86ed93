"""Our rules beside the real Hermes's, on generated boards."""

import json
import os
import random
from collections import Counter

import pytest

from hermes_tui.model.task import Task
from hermes_tui.store import processes
from hermes_tui.store.kanban import queue
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.inbox import waiting
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.kanban.why import explain
from tests.support.boards import new_board
from tests.support.diagnosis import PULL_REQUEST, configure, ended_run, fake_gateway

NO_SUCH_PID = 2**22 + 1
# No age is within minutes of a threshold, so it does not matter who looks first.
AGES = (5, 1000, 2700, 5000, 20_000, 100_000)
EVENTS = (
    "blocked", "blocked", "unblocked", "unblocked", "promoted", "status", "reclaimed", "commented",
    "edited", "completed", "completion_blocked_hallucination", "suspected_hallucinated_references",
)  # fmt: skip
TICK = """
import json, sys
from hermes_cli import kanban_db as kb
started = {}
for slug, caps in json.loads(sys.argv[1]).items():
    result = kb.dispatch_once(
        kb.connect(board=slug), board=slug, spawn_fn=lambda *_: None, stale_timeout_seconds=14400,
        **caps)
    started[slug] = {
        "spawned": [row[:2] for row in result.spawned], "guarded": dict(result.respawn_guarded),
        "ended": result.reclaimed + len(result.stale + result.crashed), "promoted": result.promoted}
print(json.dumps(started))
"""


def insert(board, table, **row):
    marks = ", ".join("?" * len(row))
    board.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])


def fill(board, chance, size, events):
    now, pick = board.now(), chance.choice
    crashes = 0
    for n in range(size):
        task_id = f"t_{n:08x}"
        status = pick(
            ["ready"] * 7
            + ["running", "todo", "blocked", "done"] * 2
            + ["review", "triage", "archived"]
        )
        row = {
            "assignee": pick(["coder"] * 3 + ["writer", "default", "Coder", "codr", None]),
            "priority": pick([0, 0, 1, -1]),
            "created_at": now - pick(AGES),
            "consecutive_failures": pick([0, 0, 0, 1, 2, 4]),
            "max_retries": pick([None, None, None, 1, 3]),
            "last_failure_error": pick([None] * 8 + ["disk full", "fix-author-page", "HTTP 429"]),
        }
        if status == "running":
            # No pid here may be alive and due to be signalled. Three like crashes trip at once.
            kind = pick(["live", "remote", "dead" if crashes < 2 else "remote"])
            crashes += kind == "dead"
            row |= {
                "started_at": now - (5 if kind == "live" else pick(AGES[1:])),
                "claim_lock": "elsewhere:1" if kind == "remote" else processes.claimer(),
                "claim_expires": now + (900 if kind == "live" else pick([-300, 900])),
                "worker_pid": os.getpid() if kind == "live" else NO_SUCH_PID,
                "last_heartbeat_at": now - (5 if kind == "live" else pick(AGES)),
            }
        elif status == "ready" and chance.random() < 0.05:
            row["claim_lock"] = "elsewhere:1"
        insert(board, "tasks", id=task_id, title=f"Task {n}", status=status, **row)
        if n and chance.random() < 0.25:
            insert(board, "task_links", parent_id=f"t_{chance.randrange(n):08x}", child_id=task_id)
        for age in sorted(chance.sample(AGES, pick([0, 0, 1, 4])), reverse=True):
            outcome = pick(
                ["crashed"] * 3 + ["completed", "rate_limited", "reclaimed", "timed_out"]
            )
            ended_run(board, task_id, outcome, age, error=pick([None, "exit 1"]))
        for age in sorted(chance.choices(AGES, k=pick(events)), reverse=True):
            payload = json.dumps({"phantom_cards": [f"t_{age}"], "phantom_refs": ["t_0"]})
            insert(
                board,
                "task_events",
                task_id=task_id,
                kind=pick(EVENTS),
                payload=payload,
                created_at=now - age,
            )
        if chance.random() < 0.12:
            body = pick([PULL_REQUEST, PULL_REQUEST.upper(), "https://example.org/a/b/pull/1"])
            insert(
                board,
                "task_comments",
                task_id=task_id,
                author="x",
                body=body,
                created_at=now - pick(AGES),
            )


def test_what_we_say_will_start_is_what_hermes_starts(home, hermes):
    for name in ("coder", "writer"):
        hermes.configure(profile=name)
    settings, ours, causes = {}, {}, Counter()
    with fake_gateway(home):
        for seed in range(30):
            chance, slug = random.Random(seed), f"b{seed}"
            settings[slug] = {
                "max_spawn": chance.choice([None, None, 4, 9]),
                "max_in_progress": chance.choice([None, None, 3, 8]),
                "max_in_progress_per_profile": chance.choice([None, None, 1, 3]),
                "default_assignee": chance.choice([None, "writer", "nobody"]),
                "failure_limit": chance.choice([2, 2, 3]),
            }
            (home.root / "config.yaml").unlink()
            configure(home, **settings[slug], seed="x" * seed)
            scene = survey(home)
            with new_board(home, slug) as board:
                with board.writing():
                    fill(board, chance, 40, events=[0, 1, 2])
                tick = queue.forecast(board, scene.rules)
                starts = [[d.task.id, d.assignee] for d in tick.queue.decisions if not d.hold]
                clause = "WHERE t.status IN ('ready', 'review')"
                whys = explain(board, board.select(Task, clause, brief=True), scene)
            ours[slug] = tick, starts, whys
            causes.update(why.cause for why in whys.values())
    hermes.configure()
    for slug, real in json.loads(hermes.script(TICK, json.dumps(settings))).items():
        tick, starts, whys = ours[slug]
        assert starts == real["spawned"], slug
        assert sum(deadline.action != "extend" for _, deadline in tick.due) == real["ended"], slug
        said = {task_id for task_id, why in whys.items() if why.cause == "starting"}
        loops = {task_id for task_id, why in whys.items() if why.cause == "respawn_loop"}
        assert said == (dict(real["spawned"]).keys() & whys.keys()) - loops, slug
        for task_id in real["guarded"].keys() & whys.keys():
            assert whys[task_id].cause == real["guarded"][task_id], slug
    assert causes.keys() >= {
        "starting", "board_cap", "profile_cap", "unassigned", "no_profile", "claim_held",
        "open_parent", "blocker_auth", "active_pr", "recent_success", "rate_limit_cooldown",
    }  # fmt: skip


def comparable(report):
    """Without the wording, which is our own, and the numbers that move with the clock."""
    found = {}
    for task in report:
        for diagnostic in task["diagnostics"]:
            assert all(
                a.keys() == {"kind", "label", "payload", "suggested"} for a in diagnostic["actions"]
            )
            diagnostic.update(title=None, detail=None, actions=None)
            diagnostic["data"].update(age_seconds=None, age_hours=None)
            if diagnostic["kind"].startswith(("repeated", "triage")):
                diagnostic.update(first_seen_at=None, last_seen_at=None)
        found[task["task_id"]] = task
    return found


@pytest.mark.parametrize(
    "config",
    [
        "",
        "model: m\nkanban: {failure_limit: 3, diagnostics: {crash_threshold: 1, "
        "blocked_stale_hours: 0.5, block_cycle_threshold: 1, stranded_threshold_seconds: 600}}",
    ],
    ids=["defaults", "configured"],
)
def test_our_diagnostics_are_hermess(home, hermes, cli, config):
    hermes.configure(config)
    with new_board(home) as board, board.writing():
        fill(board, random.Random(1), 600, events=[0, 1, 3, 8, 30])
    ours = comparable(json.loads(cli("kanban", "diagnostics", "--json").out))
    assert ours == comparable(hermes.json("kanban", "diagnostics"))
    kinds = {each["kind"] for task in ours.values() for each in task["diagnostics"]}
    assert len(kinds) >= 7


def test_the_lock_of_hermess_own_code_is_seen_and_left_free(home, hermes):
    code = """
        import sys
        from gateway import kanban_watchers, status
        from hermes_cli import kanban_db
        status.write_pid_file()
        lock = kanban_db.kanban_home() / "kanban" / ".dispatcher.lock"
        print("up"), input()
        handle, state = kanban_watchers._acquire_singleton_lock(lock)
        print(state), sys.stdin.read()
    """
    with hermes.start(code) as process:
        assert process.stdout.readline() == "up\n"
        assert f"(pid {process.pid}) is alive but" in survey(home).dispatcher.evidence
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "held\n"
        assert survey(home).dispatcher.pid == process.pid
    assert survey(home).dispatcher.kind == "none"


def test_a_board_of_0_13_is_explained(home, hermes_version):
    hermes_version("0.13.0").script("""
        from hermes_cli import kanban_db as kb
        db = kb.connect()
        asking = kb.create_task(db, title="Asks", assignee="default")
        kb.block_task(db, asking, reason="Which?")
        kb.create_task(db, title="Waits", parents=[asking])
        kb.claim_task(db, kb.create_task(db, title="Runs", assignee="default"))
        kb.create_task(db, title="Lost", assignee="codr")
    """)
    with Board(home) as board:
        whys = explain(board, board.select(Task, brief=True), survey(home), full=True)
        assert [(i.why.short, i.why.holds_up) for i in waiting(board, None).items] == [
            ("Which?", 1)
        ]
    assert [why.cause for why in whys.values()] == [
        "needs_input",
        "waits_on_parent",
        "working",
        "no_profile",
    ]
