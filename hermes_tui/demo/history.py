"""Writes the sample's boards, by playing their scripts through the store on a clock of our own."""

import os
from collections.abc import Sequence

from hermes_tui.demo import script, story
from hermes_tui.demo.story import PLANNER, Part, Story, Swarm
from hermes_tui.dispatch import endings
from hermes_tui.model.dispatch_rules import Rules
from hermes_tui.model.facts import Worker
from hermes_tui.model.plan import Plan, Subtask
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import blocking, boards, claims, edits, logs, plans, reads, requeue
from hermes_tui.store.kanban.board import Board

_HOUR = 3600
_SECONDS_A_PACE = 20
"""A model is slower than a script, so the past is too."""


def write(home: Home, sample: Story, now: float) -> None:
    for slug, settings in sample.boards.items():
        boards.create(home, slug, **settings)
        with Board(home, slug, write=True) as board, board.writing():
            past = _Past(board, sample.tasks, now)
            scenes: list[Part | Swarm] = [part for part in sample.tasks if part.board == slug]
            scenes += [swarm for swarm in sample.swarms if swarm.hours_ago and slug == story.BOARD]
            for scene in sorted(scenes, key=lambda scene: -scene.hours_ago):
                past.play(scene)
    boards.switch(home, story.BOARD)


class _Past:
    def __init__(self, board: Board, parts: Sequence[Part], now: float) -> None:
        self.board = board
        self._parts = parts
        self._now = self._time = now
        self._ids: dict[str, str] = {}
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
        board = self.board
        if not part.subtask_of:
            parents = [self._ids[title] for title in part.after]
            self._ids[part.title] = story.create_task(board, part, parents)
        task_id = self._ids[part.title]
        if subtasks := [each for each in self._parts if each.subtask_of == part.title]:
            self._decompose(task_id, subtasks)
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

    def _decompose(self, task_id: str, parts: list[Part]) -> None:
        titles = [part.title for part in parts]
        subtasks = tuple(
            Subtask(
                each.title, each.body or "", each.assignee, tuple(map(titles.index, each.after))
            )
            for each in parts
        )
        subject = plans.read_subject(self.board, task_id)
        applied = plans.apply_plan(self.board, subject, Plan(subtasks=subtasks), PLANNER)
        for child_id, part in zip(applied.child_ids, parts, strict=True):
            self._ids[part.title] = child_id
            story.cast(self.board, child_id, part)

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
