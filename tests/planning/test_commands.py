import json
import sys

import pytest

from hermes_tui.model.errors import Broken
from hermes_tui.model.plan import Plan, Subtask
from hermes_tui.store.kanban import edits, moves, plans, reads
from hermes_tui.store.kanban.board import Board
from tests.support.boards import add, dump, force
from tests.support.model_server import GRAPH, KEY, SPEC, Handler, model_server


@pytest.fixture
def idea(board):
    return add(board, "csv export", "triage")


def graph(*tasks):
    return {"fanout": True, "tasks": list(tasks)}


def test_specify_sends_the_whole_task_and_keeps_what_it_replaces(cli, board, server, root):
    body = "word " * 2000 + "the end"
    task_id = add(board, "csv export", "triage", body=body)
    edits.comment(board, task_id, "Semicolons, please")
    (root / "config.yaml").write_text(server.config("reasoning_effort: low, extra_body: {seed: 1}"))
    result = cli("kanban", "specify", task_id)
    assert result == (0, f"Specified {task_id} → todo — retitled: 'Add CSV export'\n", "")
    task = reads.task(board, task_id)
    assert (task.title, task.body, task.status) == (SPEC["title"], SPEC["body"], "ready")
    assert body in reads.comments(board, task_id)[1].body
    [(path, authorization, sent)] = server.requests
    assert (path, authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (sent["model"], sent["seed"], sent["reasoning"]["effort"]) == ("tiny", 1, "low")
    assert body in sent["messages"][1]["content"]
    assert "Semicolons" in sent["messages"][1]["content"]


def test_decompose_routes_and_links_the_subtasks(cli, board, server, root, idea):
    kanban = "kanban: {default_assignee: coder, orchestrator_profile: researcher}\n"
    (root / "config.yaml").write_text(server.config("extra_body: {stream: false}") + kanban)
    server.reply = GRAPH
    ids = json.loads(cli("kanban", "decompose", idea, "--json").out)["child_ids"]
    tasks = [reads.task(board, each) for each in (*ids, idea)]
    assert [t.assignee for t in tasks] == ["researcher", "coder", "coder", "coder", "researcher"]
    assert [t.status for t in tasks] == ["ready", "todo", "todo", "todo", "todo"]
    assert {t.id for t in reads.parents(board, ids[3])} == set(ids[1:3])
    assert {t.id for t in reads.parents(board, idea)} == set(ids)
    assert "coder: Writes Python" in server.requests[0].body["messages"][1]["content"]


def test_subtasks_wait_for_what_the_task_waits_for(cli, board, server):
    first = add(board, "Get approval")
    task_id = add(board, "csv export", "triage", parents=[first])
    server.reply = GRAPH
    ids = json.loads(cli("kanban", "decompose", task_id, "--json").out)["child_ids"]
    assert reads.task(board, ids[0]).status == "todo"
    moves.move(board, first, "done")
    assert reads.task(board, ids[0]).status == "ready"


@pytest.mark.parametrize(
    ("kind", "path", "inherited"),
    [("scratch", "/w/{}", None), ("dir", "/w", "/w"), ("worktree", "/w/.worktrees/{}", "/w")],
)
def test_subtasks_do_not_share_a_folder_made_for_the_task(board, idea, kind, path, inherited):
    force(board, idea, workspace_kind=kind, workspace_path=path.format(idea))
    plan = Plan(subtasks=(Subtask("One"),))
    [child] = plans.apply_plan(board, plans.read_subject(board, idea), plan).child_ids
    assert reads.task(board, child).workspace_path == inherited


def test_a_write_that_fails_midway_leaves_nothing(board, idea):
    board.execute(
        "CREATE TRIGGER full BEFORE INSERT ON task_events WHEN new.kind = 'decomposed' "
        "BEGIN SELECT raise(ABORT, 'no room'); END"
    )
    before = dump(board)
    with pytest.raises(Broken):
        plans.apply_plan(board, plans.read_subject(board, idea), Plan(subtasks=(Subtask("One"),)))
    assert dump(board) == before


@pytest.mark.parametrize(
    "wrapping",
    [
        "Here it is {as asked}:\n```json\nPLAN\n```\nAnything else {today}?",
        '<think>Maybe {"title": "Draft"}</think>PLAN',
        'Maybe {"title": "Draft"}</think>\nPLAN',
        "PLAN",
    ],
)
def test_a_plan_is_found_among_other_words(cli, board, server, idea, wrapping):
    plan = '{"title": "Real", "body": "Two\nlines, ``` and }"}'
    server.reply = wrapping.replace("PLAN", plan)
    assert cli("kanban", "specify", idea).status == 0
    assert reads.task(board, idea).title == "Real"


def endless(handler):
    handler.begin_stream()
    while True:
        handler.event({"delta": {"content": "x" * 60_000}})


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("Sorry, I cannot help.", "no JSON object"),
        ("", "empty"),
        (json.dumps(GRAPH)[:-60], "not valid JSON"),
        (json.dumps(GRAPH["tasks"]), "a list"),
        ('{"a":' * 5000, "not valid JSON"),
        ({"title": " "}, "neither a title nor a body"),
        ({"title": "A", "body": "## Outcome\n...\n\n## Steps\n- ..."}, "only dots"),
        ({"title": "A", "body": {"goal": "B"}}, "not text"),
        (graph(), "no subtasks"),
        (graph("A"), "not an object"),
        (graph({"body": "A"}), "title of subtask 1"),
        (
            graph({"title": "A", "parents": [1]}, {"title": "B", "parents": [0]}),
            "cycle (1 → 2 → 1)",
        ),
        (graph({"title": "A", "parents": [0]}), "waits on itself"),
        (graph({"title": "A", "parents": [-1]}), "not in the plan"),
        (graph({"title": "A"}, {"title": "B", "parents": ["A"]}), "list of numbers"),
        (graph(*[{"title": "A"}] * 201), "at most 200"),
        (lambda h: h.complete(GRAPH, "length"), "ran out of tokens"),
        (
            lambda h: h.answer(401, {"error": {"message": f"Bad key {KEY}"}}),
            "401 (Bad key [token])",
        ),
        (lambda h: h.answer(200, {"error": f"No credit on {KEY}"}), "No credit"),
        (lambda h: h.answer(200, "<html>"), "check its base_url"),
        (lambda h: None, "check that the model's server is up"),
        (endless, "over 1 MiB"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_reply_writes_nothing(cli, board, server, idea, reply, words):
    server.reply, before = reply, dump(board)
    result = cli("kanban", "decompose", idea)
    assert result.status == 1
    assert words in result.err
    assert KEY not in result.out + result.err
    assert dump(board) == before


def test_a_reply_that_never_ends_times_out(cli, board, server, root, idea):
    (root / "config.yaml").write_text(server.config("timeout: 1"))
    server.reply, before = Handler.stall, dump(board)
    assert "within 1 s" in json.loads(cli("kanban", "specify", idea, "--json").out)["reason"]
    assert dump(board) == before


def test_the_key_follows_no_redirect_and_meets_no_proxy(cli, server, idea, monkeypatch):
    with model_server() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        server.reply = lambda h: h.answer(307, {}, Location=f"{other.url}/chat/completions")
        assert "redirect" in cli("kanban", "specify", idea).err
        assert not other.requests


@pytest.mark.parametrize(
    ("meanwhile", "words"),
    [
        (lambda board, id: edits.edit(board, id, body="Mine"), "was edited"),
        (lambda board, id: force(board, id, body="Mine"), "another body"),
        (lambda board, id: moves.move(board, id, "archived"), "archived"),
    ],
)
def test_a_task_that_changed_meanwhile_is_left_alone(
    cli, home, board, server, idea, meanwhile, words
):
    states = []

    def reply(handler):
        with Board(home, write=True) as other:
            meanwhile(other, idea)
            states.append(dump(other))
        handler.complete(GRAPH)

    server.reply = reply
    result = cli("kanban", "decompose", idea)
    assert (result.status, words in result.err) == (1, True)
    assert [dump(board)] == states


def test_all_leaves_what_waits_on_a_person(cli, home, board, server):
    asking, first, later, last = (add(board, "Idea", "triage", priority=-n) for n in range(4))
    add(board, "Theirs", "triage", tenant="other", priority=-9)
    force(board, asking, block_recurrences=2)

    def reply(handler):
        with Board(home, write=True) as other:
            force(other, later, block_recurrences=2)
        handler.complete(SPEC)

    server.reply = reply
    assert cli("kanban", "specify", "--all", "--tenant", "other").out.count("Specified") == 1
    force(board, later, block_recurrences=0)
    result = cli("kanban", "specify", "--all", "--json")
    done = {row["task_id"]: row["ok"] for row in map(json.loads, result.out.splitlines())}
    assert done == {first: True, later: False, last: True}
    assert (result.status, asking in result.err, len(server.requests)) == (0, True, 3)
    assert json.loads(cli("kanban", "decompose", "--all", "--json").out)["total"] == 0


def test_refusals_come_before_any_request(cli, board, server, idea, monkeypatch):
    ready, huge = add(board), add(board, "Huge", "triage", body="x" * 500_000)
    assert "--read-only" in cli("--read-only", "kanban", "specify", idea).err
    assert "only a task in triage" in cli("kanban", "specify", ready).err
    assert "too long" in cli("kanban", "specify", huge).err
    assert "no task t_0" in cli("kanban", "specify", "t_0").err
    assert cli("kanban", "specify").status == cli("kanban", "specify", idea, "--all").status == 2
    monkeypatch.setenv("HERMES_KANBAN_TASK", ready)
    assert cli("kanban", "specify", idea).status == cli("kanban", "specify", "--all").status == 1
    assert not server.requests


def test_with_no_model_it_says_what_to_configure(cli, idea):
    result = cli("kanban", "decompose", idea, "--json")
    assert (result.status, json.loads(result.out)["ok"]) == (2, False)
    assert "set auxiliary.kanban_decomposer.base_url" in result.err


def test_a_hermes_that_fails_is_not_quoted(cli, root, idea, tmp_path, monkeypatch):
    program = tmp_path / "hermes"
    program.write_text(f"#!{sys.executable}\nraise SystemExit('Bad key {KEY}')")
    program.chmod(0o755)
    monkeypatch.setenv("HERMES_BIN", str(program))
    (root / "config.yaml").write_text("model: {provider: nous, default: big}")
    result = cli("kanban", "specify", idea)
    assert (result.status, KEY in result.err) == (1, False)
    assert "Hermes ended with status 1" in result.err
