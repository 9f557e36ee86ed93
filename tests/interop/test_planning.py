"""For the same reply, specify and decompose leave the rows and print the JSON that Hermes does."""

import json
import os
import re
import shutil

import pytest

from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board
from tests.support.boards import add, dump, new_board
from tests.support.model_server import GRAPH, SPEC, add_profiles, model_server

ORACLE = """
import sys
from argparse import Namespace
from hermes_cli import kanban
for verb, task_id in zip(sys.argv[1::2], sys.argv[2::2]):
    flags = Namespace(task_id=task_id, author="planner", json=True)
    getattr(kanban, "_cmd_" + verb)(flags)
"""
WHOLE = {"fanout": False, **SPEC, "assignee": "coder"}
CASES = [
    ("specify", SPEC, {}),
    ("specify", {"title": "Case 1"}, {"body": "As it is", "assignee": "coder"}),
    ("specify", f"```json\n{json.dumps(SPEC)}\n```", {"body": "Invoices download"}),
    ("decompose", WHOLE, {}),
    ("decompose", WHOLE, {"assignee": "researcher"}),
    ("decompose", GRAPH, {"tenant": "acme", "priority": 5, "assignee": "coder", "body": "Soon"}),
    ("decompose", GRAPH, {"workspace_kind": "dir", "workspace_path": "/srv/app"}),
]


@pytest.fixture
def server(root):
    add_profiles(root)
    with model_server() as running:
        yield running


def comparable(board, printed):
    """Ids by order of creation, and without the times."""
    names = {
        id: f"task{n}" for n, (id,) in enumerate(board.rows("SELECT id FROM tasks ORDER BY rowid"))
    }

    def plain(value):
        named = re.sub(r"t_[0-9a-f]{8}", lambda match: names[match[0]], str(value))
        return re.sub(r"\b\d{10}\b", "TIME", named)

    tables = {table: sorted(map(plain, rows)) for table, rows in dump(board).items()}
    return tables, plain(printed).splitlines()


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "kanban:\n  auto_promote_children: false\n  default_assignee: coder\n"
        "  orchestrator_profile: researcher\n",
    ],
    ids=["defaults", "configured"],
)
def test_the_same_reply_leaves_the_same_rows(hermes, home, server, cli, tmp_path, settings):
    hermes.configure(server.config() + settings)
    with new_board(home) as board:
        ids = [add(board, f"Case {n}", "triage", **case[2]) for n, case in enumerate(CASES)]
    ours = shutil.copytree(home.root, tmp_path / "ours")

    def reply(handler):
        number = re.search(r"Case (\d)", handler.body["messages"][1]["content"])[1]
        handler.complete(CASES[int(number)][1])

    server.reply = reply
    steps = [(case[0], task_id) for case, task_id in zip(CASES, ids, strict=True)]
    printed = hermes.script(ORACLE, *(word for step in steps for word in step))
    assert printed.count('"ok": true') == len(CASES), printed
    with Board(home) as board:
        expected = comparable(board, printed)
    flags = ("--author", "planner", "--json")
    printed = "".join(cli("--home", ours, "kanban", *step, *flags).out for step in steps)
    with Board(find_home(ours)) as board:
        assert comparable(board, printed) == expected


def test_hermes_does_the_job_where_only_it_reaches_the_model(
    hermes, home, server, cli, monkeypatch
):
    hermes.configure("model: {provider: custom, default: tiny}")
    (home.root / ".env").write_text(f"CUSTOM_BASE_URL={server.url}\n")
    for name in [name for name in os.environ if name.endswith(("_KEY", "_TOKEN"))]:
        monkeypatch.delenv(name)  # Hermes would fall back to any provider that it has a key for
    monkeypatch.setenv("HERMES_BIN", str(hermes.binary))
    monkeypatch.setenv("HERMES_DISABLE_LAZY_INSTALLS", "1")
    server.reply = GRAPH
    with new_board(home, "side") as board:
        task_id = add(board, "csv export", "triage")
        result = cli("kanban", "--board", "side", "decompose", task_id, "--json", "--author", "me")
        assert "so Hermes plans" in result.err
        children = reads.parents(board, task_id)
    assert set(json.loads(result.out)["child_ids"]) == {child.id for child in children}
    assert [child.created_by for child in children] == ["me"] * 4
    assert [request.body["model"] for request in server.requests] == ["tiny"]
