import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from hermes_tui.cli.kanban.parser import VERBS
from hermes_tui.store.kanban import claims, edits, logs, reads
from tests.support.boards import add, dump, force, new_board

KANBAN = [sys.executable, "-m", "hermes_tui", "kanban"]


@pytest.fixture
def board(home):
    with new_board(home) as board:
        yield board


@pytest.fixture
def kanban(cli):
    return lambda *words: cli("kanban", *words)


@pytest.fixture
def as_json(kanban):
    def run(*words):
        result = kanban(*words, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run


@pytest.fixture
def worker(board, monkeypatch):
    """This process is the worker of a running task, whose id it gives."""
    task_id = add(board, status="running", assignee="coder")
    monkeypatch.setenv("HERMES_KANBAN_TASK", task_id)
    monkeypatch.setenv("HERMES_KANBAN_RUN_ID", str(reads.task(board, task_id).current_run_id))
    monkeypatch.setenv("HERMES_PROFILE", "coder")
    return task_id


@contextmanager
def started(*words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*KANBAN, *words], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(kanban, verb):
    result = kanban(verb, "--help")
    assert result.status == 0 and f"usage: hermes-tui kanban {verb}" in result.out


def test_a_mistyped_verb_or_flag_is_named(kanban):
    assert "did you mean 'unblock'?" in kanban("unblok", "list").err
    result = kanban("list", "--bogus")
    assert result.status == 2 and "kanban list" in result.err and "--bogus" in result.err


def test_a_read_creates_no_board_but_the_first_task_does(kanban, as_json, root):
    result = kanban("list")
    assert result.status == 2 and str(root / "kanban.db") in result.err
    assert list(root.iterdir()) == []
    made = as_json("create", "First")
    assert as_json("list") == [made]


def test_the_board_may_be_named_anywhere_and_a_typo_makes_none(cli, home):
    cli("kanban", "boards", "create", "list")
    for words in (
        ("--board", "list", "kanban", "create", "x"),
        ("kanban", "--board", "list", "create", "x"),
        ("kanban", "--board=LIST", "create", "x"),
        ("kanban", "create", "x", "--board", "list"),
    ):
        assert cli(*words).status == 0
    assert cli("kanban", "--board", "lost", "create", "x").status == 1
    listed = json.loads(cli("kanban", "boards", "list", "--json").out)
    assert {each["slug"]: each["total"] for each in listed} == {"default": 0, "list": 4}


def test_reads_change_nothing_and_all_take_json(board, as_json):
    root_id = as_json(
        "swarm", "Goal", "--worker", "a:One", "--verifier", "b", "--synthesizer", "c"
    )["root_id"]
    add(board, "Hermes's list would promote this", "todo")
    board.paths.logs.mkdir(parents=True)
    logs.log_path(board.paths, root_id).write_text("A log")
    before = dump(board)
    for verb in ("list", "stats", "assignees", "notify-list", "boards", "boards show"):
        assert as_json(*verb.split()) is not None
    for verb in ("show", "runs", "context", "log", "attachments", "blackboard"):
        assert as_json(verb, root_id) is not None
    assert dump(board) == before


@pytest.mark.parametrize(
    "line",
    [
        "create x", "comment ID x", "block ID", "archive ID", "claim ID", "gc", "boards create b",
        "boards switch default", "boards rename default x", "--board new init",
        "notify-subscribe ID --platform p --chat-id 1",
    ],
)  # fmt: skip
def test_read_only_refuses(cli, board, root, line):
    task_id = add(board)
    before = dump(board), sorted(root.rglob("*"))
    result = cli("--read-only", "kanban", *line.replace("ID", task_id).split())
    assert result.status == 1 and "--read-only" in result.err
    assert (dump(board), sorted(root.rglob("*"))) == before


@pytest.mark.parametrize(
    "line",
    [
        "unblock ID --reason Yes", "block ID Why", "schedule ID Later", "promote ID --force",
        "heartbeat ID", "claim ID", "reclaim ID", "complete ID", "archive --rm ID", "link ID ID",
        "request-review ID", "edit ID --priority 3 --title=", "post ID key 1", "attach-rm 1",
        "notify-subscribe ID --platform p --chat-id 1 --chat-type dm",
        "notify-unsubscribe ID --platform p --chat-id 1", "create x --parent t_nothing",
    ],
)  # fmt: skip
def test_a_refusal_stores_nothing_and_exits_1(kanban, board, line):
    task_id = add(board, status="done")
    before = dump(board)
    result = kanban(*line.replace("ID", task_id).split())
    assert (result.status, result.out) == (1, "") and result.err.count("\n") == 1
    assert dump(board) == before


@pytest.mark.parametrize(
    "line",
    [
        "create x --max-runtime soon", "create x --max-runtime infs", "create x --max-retries 0",
        "create x --workspace dir:", "create x --branch=-f", "create x --body-file absent",
        "complete t_1 --metadata [1]", "complete t_1 t_2 --summary x", "complete", "show",
        "complete t_1 --artifact absent", "runs ID --state-type status", "list --status blokced",
        "edit ID", "swarm x --worker a --verifier b --synthesizer c", "watch --interval nan",
    ],
)  # fmt: skip
def test_bad_input_exits_2(kanban, board, line):
    task_id = add(board)
    before = dump(board)
    assert kanban(*line.replace("ID", task_id).split())[:2] == (2, "")
    assert dump(board) == before


def test_several_ids_get_a_result_each(kanban, board):
    first, ready, last = (add(board, status=status) for status in ("blocked", None, "scheduled"))
    result = kanban("unblock", first, ready, last, "--reason", "Go on")
    assert (result.status, result.out) == (
        1,
        f"Unblocked {first}: Go on\nUnblocked {last}: Go on\n",
    )
    assert ready in result.err and reads.comments(board, ready) == []
    assert "UNBLOCK: Go on" in kanban("context", first).out


@pytest.mark.parametrize(("verb", "flag"), [("unblock", "--reason"), ("complete", "--result")])
def test_text_after_an_id_is_not_dropped(cli, board, verb, flag):
    task = add(board, status="blocked")
    before = dump(board)
    status, _, err = cli("kanban", verb, task, "Use Sunday")
    assert (status, flag in err, dump(board)) == (1, True, before)


def test_the_remedy_for_a_held_error_clears_it(cli, board):
    task = add(board, assignee="default")
    force(board, task, last_failure_error="fix-author-page")
    remedy = json.loads(cli("kanban", "why", task, "--json").out)["remedy"]["command"]
    assert cli(*remedy.split()[1:]).out == f"Cleared the error of {task}\n"
    assert cli("inbox", "--board", "default").out == "Nothing waits on you.\n"


def test_metadata_that_other_programs_could_not_read_is_refused(cli, board):
    assert cli("kanban", "complete", add(board), "--metadata", '{"a": NaN}').status == 1


def test_options_may_stand_between_the_words(kanban, board):
    task_id = add(board)
    assert kanban("block", task_id, "--kind", "capability", "No", "list", "key").status == 0
    assert kanban("comment", task_id, "--author", "ann", "Try", "again").status == 0
    assert kanban("comment", task_id, "--", "--force", "helps").status == 0
    assert [(each.author, each.body) for each in reads.comments(board, task_id)] == [
        ("default", "BLOCKED: No list key"),
        ("ann", "Try again"),
        ("default", "--force helps"),
    ]


def test_a_dry_run_tells_without_doing(board, as_json):
    task_id = add(board, parents=[add(board)])
    before = dump(board)
    assert as_json("promote", task_id, "--force", "--dry-run")["promoted"]
    assert dump(board) == before


def test_a_claim_whose_workspace_cannot_be_made_starts_no_run(kanban, board):
    task_id = add(board, workspace_kind="dir")
    before = dump(board)
    assert kanban("claim", task_id).status == 1
    assert dump(board) == before


def test_a_body_comes_from_a_file_or_a_pipe(command, board, as_json, tmp_path):
    (tmp_path / "spec").write_bytes(b"\xef\xbb\xbfall:\r\n\tmake")
    task_id = as_json("create", "x", "--body-file", tmp_path / "spec")["id"]
    assert reads.task(board, task_id).body == "all:\n\tmake"
    assert command("kanban", "edit", task_id, "--body-file", "-", input="\ufeffa\tb").status == 0
    assert "## Body\na\tb\n" in command("kanban", "context", task_id).out


def test_stored_text_stays_text_and_odd_values_are_marked(kanban, board, as_json):
    task_id = add(board, "see [/tmp] \x1b[2J\u202e\nt_forged", body="\x07")
    edits.comment(board, task_id, "\x1b]0;title\x07")
    force(board, task_id, created_at="2026-01-02T03:04:05", status="completed")
    board.execute("UPDATE tasks SET tenant = CAST(x'ff' AS TEXT)")
    for words in (("list", "--status", "completed"), ("show", task_id)):
        out = kanban(*words).out
        assert "see [/tmp] ␛[2J<U+202E> t_forged" in out and not {"\x1b", "\x07"} & set(out)
        assert "created_at holds text" in out and "tenant is not UTF-8" in out
    assert len(as_json("list")[0]["flaws"]) == 2
    assert "completed  1" in kanban("stats").out


def test_the_review_flow_on_a_newer_board(kanban, home):
    with new_board(home, newer=True) as board:
        task_id = add(board, assignee="coder")
        for words, status, assignee in (
            (("request-review", task_id, "--reviewer", "critic"), "review", "critic"),
            (("request-changes", task_id, "Add", "tests"), "ready", "coder"),
            (("request-review", task_id, "--summary", "Added"), "review", "critic"),
            (("reopen-review", task_id), "ready", "coder"),
            (("request-review", task_id), "review", "critic"),
            (("complete", task_id), "done", "critic"),
        ):
            assert kanban(*words).status == 0
            task = reads.task(board, task_id)
            assert (task.status, task.assignee) == (status, assignee)


def test_a_worker_needs_no_id(kanban, board, worker, as_json, tmp_path):
    (tmp_path / "out.txt").write_text("x")
    assert as_json("show")["task"]["id"] == worker
    for words in (("heartbeat",), ("comment", "Half", "way"), ("attach", tmp_path / "out.txt")):
        assert kanban(*words).status == 0
    assert kanban("block", "Which", "database?", "--kind", "needs_input").status == 0
    assert [(each.author, each.body) for each in reads.comments(board, worker)] == [
        ("coder", "Half way"),
        ("coder", "BLOCKED: Which database?"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "complete OTHER", "block OTHER Why", "heartbeat OTHER", "attach OTHER FILE", "gc",
        "archive OTHER", "assign OTHER me", "unblock BLOCKED", "reclaim OWN", "boards rm other",
        "block t_0badbeef Why", "comment t_0badbeef Hello", "post OTHER key",
    ],
)  # fmt: skip
def test_a_worker_cannot_change_what_is_not_its_own(kanban, board, worker, line):
    names = {
        "OWN": worker,
        "OTHER": add(board, status="running", created_by="user"),
        "BLOCKED": add(board, status="blocked", created_by="user"),
        "FILE": __file__,
    }
    before = dump(board)
    assert kanban(*(names.get(word, word) for word in line.split())).status == 1
    assert dump(board) == before


def test_a_worker_steers_what_it_created(kanban, board, worker, as_json, monkeypatch, tmp_path):
    monkeypatch.setenv("HERMES_TENANT", "acme")
    force(board, worker, workspace_kind="dir", workspace_path=str(tmp_path))
    made = as_json("create", "Next", "--initial-status", "blocked", "--created-by", "system")
    assert (made["created_by"], made["tenant"]) == ("coder", "acme")
    assert (made["workspace_kind"], made["workspace_path"]) == ("dir", str(tmp_path))
    for words in (("unblock", made["id"]), ("link", worker, made["id"])):
        assert kanban(*words).status == 0
    assert kanban("complete", "--summary", "Split", "--created", made["id"]).status == 0
    assert reads.task(board, made["id"]).status == "ready"


def test_a_worker_in_goal_mode_blocks_only_on_what_it_cannot_get(kanban, board, worker):
    force(board, worker, goal_mode=1)
    assert kanban("block", "Too hard").status == 1
    assert kanban("block", "Which key?", "--kind", "needs_input").status == 0


@pytest.mark.parametrize("line", ["complete --result Done", "block Why", "heartbeat", "schedule"])
def test_a_superseded_run_cannot_touch_the_new_one(kanban, board, worker, line):
    claims.reclaim(board, worker)
    claims.claim(board, worker)
    before = dump(board)
    result = kanban(*line.split())
    assert result.status == 1 and "is over" in result.err
    assert dump(board) == before


def test_the_documented_shell_worker_runs(board, as_json, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "workers.md").read_text()
    script = page.split("```sh\n")[1].split("```")[0]
    task_id = add(board, "Count", body="one two three", assignee="counter")
    claimed = as_json("claim", task_id)
    env = {"HERMES_KANBAN_TASK": task_id, "HERMES_KANBAN_RUN_ID": str(claimed["run_id"])}
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    subprocess.run(
        ["sh", "-c", script],
        cwd=claimed["workspace"],
        env=os.environ | env | {"PATH": path},
        check=True,
    )
    assert reads.task(board, task_id).status == "done"
    [kept] = reads.attachments(board, task_id)
    assert int(Path(kept.stored_path).read_text()) > 3
    assert not os.path.exists(claimed["workspace"])


def test_log_drops_colours_and_shows_other_controls(kanban, board):
    assert kanban("log", "t_1").status == 1
    board.paths.logs.mkdir(parents=True)
    logs.log_path(board.paths, "t_1").write_text("first\n\x1b[1;31mred\x1b[0m \x1b[2J")
    assert kanban("log", "t_1").out == "first\nred ␛[2J\n"
    assert kanban("log", "t_1", "--tail", 20).out == "red ␛[2J\n"


def test_watch_prints_new_events_that_match_until_interrupted(board):
    ours, other = add(board, assignee="coder"), add(board)
    with started("watch", "--assignee", "Coder", "--kinds", "commented") as process:
        assert "Ctrl+C" in process.stdout.readline()
        edits.comment(board, other, "Not this")
        edits.reprioritise(board, ours, 1)
        edits.comment(board, ours, "This")
        assert f"{ours} commented" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "") and process.returncode == 0


def test_tail_gives_the_history_and_then_what_follows(board):
    task_id = add(board)
    with started("tail", task_id, "--json") as process:
        assert json.loads(process.stdout.readline())["kind"] == "created"
        add(board)
        edits.comment(board, task_id, "More")
        assert json.loads(process.stdout.readline())["kind"] == "commented"


def test_log_follows(board):
    task_id = add(board)
    board.paths.logs.mkdir(parents=True)
    path = logs.log_path(board.paths, task_id)
    path.write_text("one\n")
    with started("log", task_id, "-f") as process:
        assert process.stdout.readline() == "one\n"
        path.rename(f"{path}.1")
        path.write_text("two\n")
        assert process.stdout.readline() == "two\n"


def test_a_closed_pipe_is_quiet(board):
    task_id = add(board, body="line\n" * 100_000)
    with started("show", task_id, "--json") as process:
        process.stdout.close()
        assert process.stderr.read() == "" and process.wait() == 141


def test_a_closed_pipe_does_not_stop_a_change_halfway(board):
    ids = [add(board, status="blocked") for _ in range(3)]
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(
        [*KANBAN, "unblock", *ids], stdout=writer, stderr=subprocess.PIPE, env=env
    )
    os.close(writer)
    assert done.stderr == b"" and reads.counts(board) == {"ready": 3}


def test_a_locale_that_is_not_utf8_is_no_crash(command, board):
    add(board, "完了")
    result = command("kanban", "list", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.status == 0 and "ready" in result.out


@pytest.mark.parametrize("line", ["list --status blocked", "show ID", "stats", "unblock ID"])
def test_the_quick_verbs_import_little(board, line):
    code = (
        "import sys; before = set(sys.modules); from hermes_tui.cli.main import main; "
        "status = main(sys.argv[1:]); print(status, *set(sys.modules) - before)"
    )
    words = line.replace("ID", add(board, status="blocked")).split()
    out = subprocess.check_output([sys.executable, "-c", code, "kanban", *words], text=True)
    status, *modules = out.splitlines()[-1].split()
    packages = {name.partition(".")[0] for name in modules}
    assert status == "0" and packages - sys.stdlib_module_names == {"hermes_tui"}
    assert not packages & {"asyncio", "dataclasses", "inspect", "logging", "shutil", "subprocess"}
    verbs = {f"hermes_tui.cli.kanban.{module}" for module, _ in VERBS.values()}
    assert len(verbs.intersection(modules)) == 1
