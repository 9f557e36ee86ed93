"""The layout of a graph, and reading a swarm a change at a time."""

from hypothesis import given
from hypothesis import strategies as st

from hermes_tui.model.swarm import Topology, Worker, members
from hermes_tui.store.kanban import claims, completion, edits, links, swarms
from hermes_tui.ui.swarms.rails import MOST_LANES, Rails
from tests.support.boards import force


def rails_of(size, edges):
    names = tuple(map(str, range(size)))
    placed = members(Topology("end", names), {}, [(str(a), str(b)) for a, b in edges], {})
    return Rails([(each.task.id, each.layer, each.parents) for each in placed], None)


def implied(edges):
    reach = set(edges)
    while more := {(a, d) for a, b in reach for c, d in reach if b == c} - reach:
        reach |= more
    return reach


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30))
def test_the_lines_say_just_what_waits_on_what(pairs):
    edges = {(a, b) for a, b in pairs if a < b}
    rails = rails_of(12, edges)
    drawn = set()
    for at, feed in enumerate(rails.feeds):
        drawn |= {(int(rails.ids[source]), int(rails.ids[at])) for source in feed.sources}
        if feed.route == "lane":
            column = [rails.outlet(y)[2 * feed.lane + 1] for y in range(feed.first)]
            start = min(feed.sources)
            joins = {y for y in range(start, feed.first) if column[y] != "│"}
            assert joins == feed.sources
            assert column[start] in "╮┬"
            assert rails.turn(feed.first)[2 * feed.lane + 1] == "╯"
    assert implied(drawn) == implied(edges)


def test_a_cycle_a_long_chain_and_too_many_lanes():
    assert len(rails_of(3, [(0, 1), (1, 2), (2, 0)]).ids) == 4
    assert rails_of(5000, [(n, n + 1) for n in range(4999)]).width == 2
    crowded = rails_of(20, [(n, n + 10) for n in range(10)])
    assert crowded.width == 2 * MOST_LANES
    assert [feed.route for feed in crowded.feeds].count("named") == 10 - MOST_LANES


def test_a_follower_agrees_with_a_fresh_read_after_each_change(board):
    workers = [Worker("a", "One"), Worker("a", "Two")]
    graph = swarms.create(board, "Goal", workers, verifier="v", synthesizer="s")
    root, (one, two), follower = graph.root_id, graph.worker_ids, swarms.Follower(graph)

    def post_from_a_slow_clock():
        clock, board.clock = board.clock, lambda: 1000
        swarms.post(board, root, "key", "late")
        board.clock = clock

    def run_sql(statement):
        with board.writing():
            board.execute(statement)

    for change in (
        lambda: swarms.post(board, root, "key", 1),
        lambda: [swarms.post(board, root, "key", n) for n in (2, 3)],
        lambda: edits.comment(board, root, "A note"),
        post_from_a_slow_clock,
        lambda: run_sql("DELETE FROM task_comments WHERE body = 'A note'"),
        lambda: claims.claim(board, one),
        lambda: links.add_link(board, one, two),
        lambda: completion.complete(board, one, "Done."),
        lambda: force(board, two, title="Renamed"),
        lambda: run_sql("""UPDATE task_runs SET metadata = '{"gate": "fail"}'"""),
    ):
        before = follower.read(board)
        change()
        assert before != follower.read(board) == swarms.read(board, root)
    assert follower.read(board).members is follower.read(board).members


def test_any_clear_yes_passes_the_gate(board):
    graph = swarms.create(board, "Goal", [Worker("a", "One")], verifier="v", synthesizer="s")
    completion.complete(board, graph.worker_ids[0], "Done.")
    completion.complete(board, graph.verifier_id, "Fine.", metadata={"gate": "approved"})
    assert swarms.read(board, graph.root_id).gate.verdict == "pass"
