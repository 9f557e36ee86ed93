"""Writes the sample's boards, by playing their scripts through the store on a clock of our own."""

import os
from contextlib import ExitStack

from hermes_tui.demo import script, story
from hermes_tui.demo.story import PLANNER, Part, Story, Swarm
from hermes_tui.dispatch import endings
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.facts import Worker
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import (
    blocking,
    boards,
    claims,
    edits,
    links,
    logs,
    reads,
    requeue,
    writes,
)
from hermes_tui.store.kanban.board import Board

_HOUR = 3600
_SECONDS_A_PACE = 20
"""A model is slower than a script, so the past is too."""


def write(home: Home, sample: Story, now: float) -> None:
    for slug, settings in sample.boards.items():
        boards.create(home, slug, **settings)
        with ExitStack() as stack:
            past = _Past(stack.enter_context(Board(home, slug, write=True)), now)
            stack.enter_context(past.board.writing())
            scenes: list[Part | Swarm] = [part for part in sample.tasks if part.board == slug]
            scenes += [swarm for swarm in sample.swarms if swarm.hours_ago and slug == story.BOARD]
            for scene in sorted(scenes, key=lambda scene: -scene.hours_ago):
                past.play(scene)
    boards.switch(home, story.BOARD)


class _Past:
    def __init__(self, board: Board, now: float) -> None:
        self.board = board
        self._now = self._time = now
        self._ids: dict[str, str] = {}
        self._subtasks: dict[str, list[str]] = {}
        board.clock = lambda: min(self._time, now)
        board.paths.logs.mkdir(parents=True, exist_ok=True)

    def play(self, scene: Part | Swarm) -> None:
        self._time = self._now - scene.hours_ago * _HOUR
        if isinstance(scene, Part):
            self._task(scene)
            return
        began = self._time
        for task_id, part in scene.parts(story.create_swarm(self.board, scene)).items():
            ends = [parent.completed_at or 0 for parent in reads.parents(self.board, task_id)]
            self._time = max(began, *ends)
            self._work(task_id, part)

    def _task(self, part: Part) -> None:
        board, parents = self.board, [self._ids[title] for title in part.after]
        task_id = self._ids[part.title] = story.create_task(board, part, parents)
        if part.subtask_of:
            self._subtasks.setdefault(part.subtask_of, []).append(task_id)
        if subtasks := self._subtasks.get(part.title):
            for subtask in subtasks:
                links.link(board, subtask, task_id)
            payload = {"child_ids": subtasks, "root_assignee": part.assignee}
            writes.append_event(board, task_id, "decomposed", payload)
        if part.scheduled:
            blocking.schedule(board, task_id, part.scheduled, author=PLANNER)
        for author, body in part.comments:
            self._time += _SECONDS_A_PACE
            edits.comment(board, task_id, body, author=author)
        self._work(task_id, part)
        if part.answer:
            self._time += _HOUR / 3
            blocking.unblock(board, task_id, part.answer, author="you")
            self._work(task_id, part)

    def _work(self, task_id: str, part: Part) -> None:
        """Do as the dispatcher would have, until the task is done or stuck."""
        board = self.board

        def pause() -> None:
            self._time += part.pace * _SECONDS_A_PACE

        while not part.live and reads.task(board, task_id).status == "ready":
            self._time += 1
            task = claims.claim(board, task_id, claimer=f"demo:{os.getpid()}").task
            with logs.log_path(board.paths, task_id).open("a", encoding="utf-8") as log:
                code = script.follow(board, task, part, lambda line: print(line, file=log), pause)
            if code:
                task = reads.task(board, task_id, brief=True)
                worker = Worker(task._replace(worker_pid=os.getpid()), board.now(), False)
                requeue.end_run(board, task, endings.exited(worker, code), Rules())
