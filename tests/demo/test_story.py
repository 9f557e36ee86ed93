"""The sample itself: every script can be followed, and the board stops growing."""

import subprocess
import sys
import time

import pytest

from hermes_tui.demo import director, history, jobs, script, story, worker
from hermes_tui.model.new_task import NewTask
from hermes_tui.model.swarm import Worker
from hermes_tui.model.task import Task
from hermes_tui.store.cron.jobs import read_jobs
from hermes_tui.store.cron.paths import script_path
from hermes_tui.store.kanban import blocking, claims, creation, reads, swarms
from hermes_tui.store.kanban.board import Board

SAMPLE = story.load()


@pytest.fixture(autouse=True)
def sample(home):
    history.write(home, SAMPLE, time.time())


def opened(home, slug=story.BOARD):
    return Board(home, slug, write=True)


def having(board, status):
    return board.select(Task, "WHERE t.status = ?", (status,))


def work(board):
    """Follow the script of whatever is ready, with no pauses, until nothing is."""
    with board.writing():
        while ready := having(board, "ready"):
            task = claims.claim(board, ready[0].id).task
            part = worker.part_for(board, task, SAMPLE)
            assert script.follow(board, task, part, lambda _: None, lambda: None) == 0


@pytest.mark.parametrize("slug", SAMPLE.boards)
def test_answers_lead_to_the_end_of_every_story(home, slug):
    with opened(home, slug) as board:
        work(board)
        asked = [task for task in having(board, "blocked") if task.block_kind]
        assert asked
        for task in having(board, "blocked") + having(board, "scheduled"):
            blocking.unblock(board, task.id, "the second one")
        work(board)
        assert reads.counts(board).keys() <= {"done", "triage"}
        for task in asked:
            assert "the second one" in reads.runs(board, task.id)[-1].summary


def test_it_opens_with_two_swarms_and_a_decomposed_task(home):
    with opened(home) as board:
        found = swarms.Catalogue().overviews(board)
    shapes = [(each.topology.kind, each.progress.finished) for each in found]
    assert shapes == [("swarm", False), ("decomposed", False), ("swarm", True)]


def test_what_the_person_creates_is_worked(home):
    with opened(home) as board:
        task = creation.create(board, NewTask("Mine {id}\nexit", assignee="coder")).task
        cast = [Worker("coder", "One"), Worker("tester", "Two")]
        swarm = swarms.create(board, "My goal", cast, verifier="reviewer", synthesizer="writer")
        work(board)
        assert "Mine {id}" in reads.runs(board, task.id)[-1].summary
        found = swarms.read(board, swarm.root_id)
    assert found.progress.finished and found.gate.verdict == "pass"
    assert found.blackboard.entries.keys() >= {*swarm.worker_ids, "outcome"}


def test_it_keeps_moving_without_growing(home, monkeypatch):
    monkeypatch.setattr(director, "_SWARM_REST", 0)
    sizes = []
    with opened(home) as board:
        work(board)
        for _ in range(2 * len(SAMPLE.chores) + 2):
            director.direct(home, SAMPLE)
            assert len(having(board, "ready")) > 1  # a chore, and a swarm's workers
            work(board)
            sizes.append(
                [board.value(f"SELECT count(*) FROM {table}") for table in sorted(board.columns)]
            )
    assert sizes[-1] == sizes[len(SAMPLE.chores) + 1]


def test_each_cron_script_ends_as_its_last_run_did(home):
    url = "http://127.0.0.1:1"  # only stored
    jobs.write(home, url, dict.fromkeys(jobs.PROFILES, url), time.time())
    jobs.write_past_runs(home)
    scripted = [job for name in jobs.PROFILES for job in read_jobs(home, name).jobs if job.script]
    assert len(scripted) == 6
    for job in scripted:
        path = script_path(home, job.profile, job.script)
        done = subprocess.run([sys.executable, path], cwd=path.parent, capture_output=True)
        assert (done.returncode == 0) == (job.last_status == "ok"), done.stderr
        assert b"Traceback" not in done.stderr
