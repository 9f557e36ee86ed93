from itertools import pairwise

import pytest

from hermes_tui.model import swarm
from hermes_tui.model.errors import Refused
from hermes_tui.model.swarm import Topology, Worker
from hermes_tui.model.task import Task
from hermes_tui.store.kanban import (
    blocking,
    claims,
    completion,
    edits,
    links,
    logs,
    moves,
    promotion,
    reads,
    swarms,
    writes,
)
from tests.support.boards import add, dump, new_board

WORKERS = [Worker("scout", "Survey NATS", ("web-research",)), Worker("scout", "Survey Kafka")]


@pytest.fixture
def board(home):
    with new_board(home) as board:
        yield board


def start(board, workers=WORKERS, **options):
    options = {"verifier": "critic", "synthesizer": "writer", **options}
    return swarms.create(board, "Choose a queue", workers, **options)


@pytest.fixture
def graph(board):
    return start(board)


def finish_workers(board, graph):
    for task_id in graph.worker_ids:
        completion.complete(board, task_id, "Surveyed.")


def decompose(board, root, subtasks):
    with board.writing():
        for subtask in subtasks:
            links.add_link(board, subtask, root)
        writes.update(board, "tasks", root, {"status": "todo"})
        writes.append_event(board, root, "decomposed", {"child_ids": subtasks})


def test_progress_comes_from_the_members_and_not_from_the_root(board, graph):
    found = swarms.read(board, graph.root_id)
    assert found.root.status == "done"
    assert found.progress == ({"ready": 2, "todo": 2}, 0, 4)
    assert [[m.role for m in layer] for layer in found.layers] == [
        ["worker", "worker"],
        ["verifier"],
        ["synthesizer"],
    ]
    finish_workers(board, graph)
    assert swarms.read(board, graph.root_id).progress.done == 2


def test_a_blocked_member_holds_it_up_before_a_running_one(board, graph):
    running, blocked = graph.worker_ids
    claims.claim(board, running)
    blocking.block(board, blocked, "Which version?")
    found = swarms.read(board, graph.root_id)
    assert [member.task.id for member in found.held_up_by] == [blocked, running]
    assert set(found.members[2].waits_on) == {running, blocked}


@pytest.mark.parametrize(
    ("metadata", "verdict", "synthesizer"),
    [
        ({"gate": "pass"}, "pass", "ready"),
        ({"gate": "fail"}, "fail", "blocked"),
        ({}, "none", "ready"),
    ],
)
def test_the_verdict_is_apart_from_the_status(board, graph, metadata, verdict, synthesizer):
    finish_workers(board, graph)
    assert swarms.read(board, graph.root_id).gate.verdict == "pending"
    completion.complete(board, graph.verifier_id, summary="Checked.", metadata=metadata)
    promotion.sweep(board)
    found = swarms.read(board, graph.root_id)
    assert found.gate == (verdict, "Checked.")
    assert [member.task.status for member in found.members[2:]] == ["done", synthesizer]


def test_two_writers_of_one_key_are_both_kept(board, graph):
    for author, value in (("ann", "nats"), ("bob", {"name": "kafka"}), ("cy", None)):
        assert (
            swarms.post(board, graph.worker_ids[0], "best", value, author=author) == graph.root_id
        )
    entry = swarms.read(board, graph.root_id).blackboard.entries["best"]
    assert (entry.value, entry.author) == (None, "cy")
    assert [(old.author, old.value) for old in entry.earlier] == [
        ("bob", {"name": "kafka"}),
        ("ann", "nats"),
    ]


def test_whatever_is_not_an_entry_is_a_note(board, graph):
    odd = ["{broken", "[1,2]", '{"key": 7}', '{"value": 1}', "[" * 100_000]
    notes = ["A plain note", *(swarm.PREFIX + body for body in odd)]
    for note in notes:
        edits.comment(board, graph.root_id, note)
    blackboard = swarms.read(board, graph.root_id).blackboard
    assert [note.body for note in blackboard.notes] == notes
    assert list(blackboard.entries) == ["topology"]


def test_a_worker_that_left_only_an_exit_code_shows_the_end_of_its_log(board, graph):
    crashed = claims.claim(board, graph.worker_ids[0]).task
    with board.writing():
        writes.close_run(board, crashed, "crashed", error="exited with code 1")
        writes.release(board, crashed, status="ready")
    board.paths.logs.mkdir(parents=True)
    for task_id in graph.worker_ids:
        logs.log_path(board.paths, task_id).write_text("working\n" * 5000 + "KeyError: 'api'\n")
    first, second, *_ = swarms.read(board, graph.root_id).members
    assert first.log_end.endswith("working\nKeyError: 'api'\n") and len(first.log_end) <= 2000
    assert second.log_end is None


def test_any_member_leads_to_the_swarm_and_an_outsider_does_not(board, graph):
    for task_id in (graph.root_id, *graph.roles):
        assert swarms.read(board, task_id).topology == graph
    follow_up = add(board, parents=[graph.worker_ids[0]])
    assert swarms.graphs(board, follow_up) == []
    with pytest.raises(Refused, match="part of no swarm"):
        swarms.post(board, follow_up, "key", 1)


@pytest.mark.parametrize(
    "options",
    [
        {"synthesizer": " "},
        {"workers": []},
        {"workers": [*WORKERS, Worker("a", "b", ("terminal",))]},
    ],
)
def test_a_creation_that_fails_leaves_nothing(board, options):
    before = dump(board)
    with pytest.raises(Refused):
        start(board, **options)
    assert dump(board) == before


def test_a_key_gives_the_same_swarm_again_and_never_takes_over_a_task(board):
    first = start(board, idempotency_key="queue")
    add(board, idempotency_key="plain")
    before = dump(board)
    assert start(board, idempotency_key="queue") == first
    with pytest.raises(Refused, match="no whole swarm"):
        start(board, idempotency_key="plain")
    assert dump(board) == before


def test_the_topology_survives_a_worker_that_uses_its_key(board, graph):
    with pytest.raises(Refused, match="for itself"):
        swarms.post(board, graph.root_id, "topology", "a ring")
    edits.comment(board, graph.root_id, swarm.entry_text("topology", "a ring"))
    assert swarms.read(board, graph.verifier_id).topology == graph


def test_a_deleted_member_is_marked_and_not_waited_for(board, graph):
    moves.delete(board, graph.worker_ids[0], any_status=True)
    found = swarms.read(board, graph.root_id)
    assert found.members[0].task.status == swarm.MISSING
    assert found.progress.total == 3
    assert [member.task.id for member in found.held_up_by] == [graph.worker_ids[1]]


def test_a_decomposed_task_is_a_graph_in_layers(board):
    root, design = add(board, "Ship it", "triage"), add(board, "Design")
    build, write = (add(board, title, parents=[design]) for title in ("Build", "Write"))
    decompose(board, root, [build, design, write])
    found = swarms.read(board, write)
    assert [[m.task.id for m in layer] for layer in found.layers] == [
        [design],
        [build, write],
        [root],
    ]
    assert (found.topology.kind, found.gate) == ("decomposed", None)
    assert [member.task.id for member in found.held_up_by] == [design]


def test_a_decomposed_worker_still_posts_to_its_swarm(board, graph):
    worker = graph.worker_ids[0]
    decompose(board, worker, [add(board)])
    assert swarms.read(board, worker).topology.kind == "decomposed"
    assert swarms.post(board, worker, "key", 1) == graph.root_id


def test_the_catalogue_follows_the_board(board, graph):
    catalogue = swarms.Catalogue()
    assert [each.topology for each in catalogue.overviews(board)] == [graph]
    root = add(board, "Ship it", "triage")
    decompose(board, root, [add(board)])
    for task_id in graph.roles:
        completion.complete(board, task_id, "Done.")
    listed = catalogue.overviews(board)
    assert [(each.title, each.progress.finished) for each in listed] == [
        ("Ship it", False),
        ("Swarm: Choose a queue", True),
    ]
    moves.delete(board, root, any_status=True)
    assert [each.topology for each in catalogue.overviews(board)] == [graph]


def test_a_swarm_of_500(board):
    graph = start(board, [Worker("scout", f"Part {n}") for n in range(500)])
    found = swarms.read(board, graph.synthesizer_id)
    assert [len(layer) for layer in found.layers] == [500, 1, 1]
    assert len(reads.parents(board, graph.verifier_id)) == 500


def test_layers_take_a_deep_chain_and_a_cycle():
    ids = tuple(f"t_{n}" for n in range(5000))
    tasks = {name: Task(name, status="todo") for name in ids}
    chain = list(pairwise(ids))
    placed = swarm.members(Topology("t_root", ids), tasks, chain, {})
    assert placed[-1].layer == 4999
    cycle = swarm.members(Topology("t_root", ids), tasks, [*chain, (ids[-1], ids[0])], {})
    assert len(cycle) == 5001


@pytest.mark.parametrize(
    ("typed", "value"),
    [("12", 12), ('{"a": [1]}', {"a": [1]}), ("NATS", "NATS"), ("NaN", "NaN"), ("1e999", "1e999")],
)
def test_a_typed_value_is_json_or_text(typed, value):
    assert swarm.parse_value(typed) == value
