"""The demo's worker: a real process, started by the dispatcher, that follows a script."""

import os
import sys
import time

from hermes_tui.demo import script, story
from hermes_tui.demo.story import Part, Story
from hermes_tui.model.errors import Failure
from hermes_tui.model.task import Task
from hermes_tui.store.home import find_home
from hermes_tui.store.kanban import reads, swarms
from hermes_tui.store.kanban.board import Board


def part_for(board: Board, task: Task, sample: Story) -> Part:
    for graph in swarms.graphs(board, task.id):
        if graph.kind == "swarm" and task.id in graph.roles:
            told = [swarm.parts(graph) for swarm in sample.swarms if swarm.goal == graph.goal]
            stand_in = sample.stand_ins[graph.roles[task.id]]
            return told[0].get(task.id, stand_in) if told else stand_in
    known = {part.title: part for part in (*sample.tasks, *sample.chores) if part.script}
    return known.get(task.idempotency_key or "", sample.stand_ins["task"])


def _say(line: str) -> None:
    os.write(1, f"{line}\n".encode(errors="replace"))


def main() -> int:
    home = find_home()
    try:
        with Board(home, write=True) as board:
            task = reads.task(board, home.env["HERMES_KANBAN_TASK"])
            task = task._replace(current_run_id=int(home.env["HERMES_KANBAN_RUN_ID"]))
            part = part_for(board, task, story.load())
            return script.follow(board, task, part, _say, lambda: time.sleep(part.pace))
    except Failure as failure:
        _say(str(failure))
        return failure.exit_status


if __name__ == "__main__":
    sys.exit(main())
