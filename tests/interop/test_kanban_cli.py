"""`hermes-tui kanban` beside the real `hermes kanban`."""

import argparse
import json
import re

import pytest

from hermes_tui.cli.main import build_parser
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import swarms
from hermes_tui.store.kanban.board import Board
from tests.support.hermes import Hermes

PARSER = """
    import argparse, contextlib, io, json, sys
    from hermes_cli import kanban
    parser = kanban.build_parser(argparse.ArgumentParser().add_subparsers())
"""
SURFACE = """
    def surface(parser, path):
        yield path
        for action in parser._actions:
            if action.nargs == "A...":
                for name, child in action.choices.items():
                    yield from surface(child, f"{path} {name}")
            for flag in action.option_strings:
                yield f"{path} {flag}" + ("" if action.nargs == 0 else " VALUE")
    print(json.dumps(list(surface(parser, "kanban"))))
"""
# Many commands in one process. @N is the Nth id that any of them has printed.
PLAY = """
    import re
    ids, results = {}, []
    for words in json.loads(sys.argv[1]):
        words = [list(ids)[int(w[1:])] if w.startswith("@") else w for w in words]
        with contextlib.redirect_stdout(io.StringIO()) as out:
            status = kanban.kanban_command(parser.parse_args(words))
        ids.update(dict.fromkeys(re.findall(r"t_[0-9a-f]{8}", out.getvalue())))
        results.append([status, out.getvalue()])
    print(json.dumps(results))
"""
SCRIPT = [
    line.split("|")
    for line in """
create|Design 設計|--assignee|Coder|--priority|5|--tenant|acme|--skill|a|--skill|b|--body|Line one
create|Build|--parent|@0|--assignee|coder|--max-runtime|30m|--max-retries|3|--tenant|acme
create|Ask|--assignee|writer|--idempotency-key|ask|--created-by|ann
create|Ask again|--idempotency-key|ask
create|Idea|--triage|--workspace|dir:/srv/idea
create|Old|--workspace|worktree:/srv/repo|--branch|fix|--goal|--goal-max-turns|4
create|Later|--priority|-1
comment|@0|Two|words|--author|ann
complete|@0|--summary|Designed|--metadata|{"files": ["a.py"]}
edit|@0|--result|A design|--summary|Designed well
complete|@0
block|@2|Which|tone?|--kind|needs_input
unblock|@2|@0|--reason|Formal
schedule|@5|Monday
unblock|@5
assign|@5|none
reassign|@5|writer
link|@2|@5
promote|@5|--force|--dry-run|--json
unlink|@2|@5
block|@2|No|key|--kind|capability
promote|@2|Go
block|@2|Again
attach|@1|config.yaml|--name|notes.txt
attach|@1|config.yaml
attach-rm|2
notify-subscribe|@1|--platform|slack|--chat-id|C1|--thread-id|7|--user-id|U1
notify-subscribe|@2|--platform|slack|--chat-id|C1
notify-unsubscribe|@2|--platform|slack|--chat-id|C1
create|Gone
archive|@4|@6
archive|--rm|@6
heartbeat|@1
gc
list|--sort|title
list|--status|blocked
stats
notify-list
boards|rename|default|Main
boards|switch|default
""".strip().splitlines()
]
SWARM = [
    "swarm", "Choose a queue\nfor us", "--worker=a:NATS:x,y", "--worker=B:Kafka", "--verifier=v",
    "--synthesizer=s", "--tenant=acme", "--priority=2", "--idempotency-key=q", "--json",
]  # fmt: skip
ID = re.compile(r"t_[0-9a-f]{8}")


def theirs(hermes, lines):
    return json.loads(hermes.script(PARSER + PLAY, json.dumps(lines)))


def ours(cli, lines):
    ids, results = {}, []
    for words in lines:
        result = cli("kanban", *(list(ids)[int(w[1:])] if w[0] == "@" else w for w in words))
        ids.update(dict.fromkeys(ID.findall(result.out)))
        results.append([result.status, result.out])
    return results


def numbered(value):
    """With each id replaced by its order of appearance."""
    ids = {}
    return json.loads(ID.sub(lambda id: f"#{ids.setdefault(id[0], len(ids))}", json.dumps(value)))


def without(value, *keys):
    if isinstance(value, dict):
        return {key: without(each, *keys) for key, each in value.items() if key not in keys}
    return [without(each, *keys) for each in value] if isinstance(value, list) else value


@pytest.fixture
def other(hermes, tmp_path):
    """Hermes on a home of its own."""
    return Hermes(tmp_path / "other")


def test_our_verbs_and_flags_cover_those_of_hermes(hermes, capsys):
    [groups] = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    exec("if True:" + SURFACE, {"parser": groups.choices["kanban"], "json": json})
    covered = set(json.loads(capsys.readouterr().out))
    wanted = json.loads(hermes.script(PARSER + SURFACE))
    assert len(wanted) > 200
    assert [each for each in wanted if each not in covered] == []


def test_one_script_prints_the_same_lines_and_statuses(other, cli, root, monkeypatch):
    monkeypatch.chdir(root)
    mine, hermes = (
        numbered([[status, re.sub(r"age: \d+s", "", out)] for status, out in results])
        for results in (ours(cli, SCRIPT), theirs(other, SCRIPT))
    )
    for words, printed, wanted in zip(SCRIPT, mine, hermes, strict=True):
        assert printed == wanted, words


def test_json_equals_that_of_hermes_on_one_board(hermes, cli):
    hermes.configure(profile="coder")
    setup = [*SCRIPT, ["claim", "@1"], SWARM, ["boards", "create", "web", "--icon", "🕸"]]
    ids = ID.findall(json.dumps(theirs(hermes, [*setup, ["list", "--archived"]])[-1]))
    sorts = ("created", "created-desc", "priority", "priority-desc", "status", "title", "updated")
    reads = [
        *(["list", "--archived", "--sort", order] for order in (*sorts, "assignee")),
        *(["list", *flag.split()] for flag in ("", "--assignee CODER", "--tenant acme", "--mine")),
        *(["list", "--status", status] for status in ("blocked", "archived", "review")),
        *([verb, task_id] for verb in ("show", "runs", "attachments") for task_id in ids),
        *(["runs", id, "--state-type", "outcome", "--state-name", "blocked"] for id in ids),
        *(verb.split() for verb in ("stats", "assignees", "notify-list", "boards list --all")),
    ]
    reads = [[*words, "--json"] for words in reads]
    contexts = [["context", task_id] for task_id in ids]
    mine, expected = ours(cli, reads + contexts), theirs(hermes, reads + contexts)
    assert len(ids) == 11
    for words, (status, out), (_, wanted) in zip(reads + contexts, mine, expected, strict=True):
        assert status == 0
        if words[0] == "context":
            assert facts(out) == facts(wanted), words
        else:
            clock = ("now", "oldest_ready_age_seconds")
            assert without(json.loads(out), *clock) == without(json.loads(wanted), *clock), words


def facts(context):
    """A worker's context without the sentences that each program words in its own way."""
    own_words = (
        "_Handoffs",
        "_Each was",
        "Files attached",
        "Open each",
        "comment from",
        "A comment",
    )
    lines = re.sub(r"just now|\d+m ago", "", context).splitlines()
    return [line for line in lines if line and not line.startswith(own_words)]


def test_a_swarm_has_the_rows_that_hermes_gives_it(other, cli, root):
    ours(cli, [SWARM])
    theirs(other, [SWARM])
    tables = []
    for folder in (root, other.root):
        with Board(find_home(folder)) as board:
            rows = {}
            for table in sorted(board.columns, key=lambda name: name != "tasks"):
                # The prose that a model reads is our own.
                prose = {"tasks": {"body"}, "task_runs": {"summary"}}.get(table, set())
                names = sorted(c for c in board.columns[table] - prose if not c.endswith("_at"))
                rows[table] = board.rows(f"SELECT {', '.join(names)} FROM {table} ORDER BY rowid")
            rows["sqlite_sequence"].sort()
            root_id = board.value("SELECT id FROM tasks ORDER BY rowid")
            for (body,) in board.rows("SELECT body FROM tasks WHERE id != ?", (root_id,)):
                assert f"`{root_id}`" in body.partition("## Swarm protocol")[2]
        text = re.sub(r'summary\\": \\"[^\\]*', "", json.dumps(rows))
        tables.append(numbered(json.loads(text)))
    assert tables[0] == tables[1]


def test_each_reads_the_blackboard_of_the_other(hermes, cli, home):
    [[_, made]] = ours(cli, [SWARM])
    graph = json.loads(made)
    assert cli("kanban", "post", graph["verifier_id"], "ours", '{"é": [1]}').status == 0
    merged, again = hermes.script(
        """
        import json, sys
        from hermes_cli import kanban_db, kanban_swarm as swarm
        db = kanban_db.connect()
        swarm.post_blackboard_update(db, sys.argv[1], author="a", key="theirs", value=[None, "x"])
        print(json.dumps(swarm.latest_blackboard(db, sys.argv[1])))
        for key in ("q", "new"):
            made = swarm.create_swarm(
                db, goal="Goal", workers=[swarm.parse_worker_arg("a:b")], idempotency_key=key,
                verifier_assignee="v", synthesizer_assignee="s")
            if key == "q":
                print(json.dumps(made.as_dict()))
        """,
        graph["root_id"],
    ).splitlines()
    assert json.loads(again) == graph
    assert json.loads(merged)["ours"] == {"é": [1]}
    shown = cli("kanban", "blackboard", graph["worker_ids"][0], "--json")
    assert json.loads(shown.out) == json.loads(merged)
    with Board(home) as board:
        assert {each.progress.total for each in swarms.Catalogue().overviews(board)} == {3, 4}


@pytest.mark.parametrize("version", ["0.13.0", "0.16.0"])
def test_the_reading_verbs_work_on_an_old_board(hermes_version, cli, version):
    task_id = hermes_version(version).json("kanban", "create", "Old", "--assignee", "a")["id"]
    for line in (
        "list --session s",
        "stats",
        "notify-list",
        "show ID",
        "context ID",
        "attachments ID",
    ):
        assert cli("kanban", *line.replace("ID", task_id).split()).status == 0
    assert cli("kanban", *SWARM).status == 0
    assert cli("kanban", "notify-subscribe", task_id, "--platform=p", "--chat-id=1").status == 0
    assert cli("kanban", "gc").status == 0
