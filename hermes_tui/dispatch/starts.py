"""The second half of a tick: puts the queue to the dispatch rules, and starts what they allow."""

import math
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial

from hermes_tui.dispatch import command, launch
from hermes_tui.dispatch.errands import Errands
from hermes_tui.dispatch.report import Ended, Held, Report, Started
from hermes_tui.model import dispatch_rules
from hermes_tui.model.dispatch_rules import History, Hold, Load, Rules
from hermes_tui.model.errors import Conflict, Missing, Refused
from hermes_tui.model.task import Task
from hermes_tui.store import processes
from hermes_tui.store.home import BoardPaths
from hermes_tui.store.kanban import gates, logs, past, queue, reads, spawns, workspaces
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.line import Lane, Line, Place
from hermes_tui.store.kanban.programs import Program, find_program
from hermes_tui.store.kanban.workspaces import Workspace

RETRY_SECONDS = 5
"""The pause after a start that failed, and between two starts while memory is low."""
_RETRY_AFTER_TROUBLE = 60
_GIT = threading.Lock()  # two `git worktree add` in one repository can trip over each other


class Starts:
    def __init__(self, board: Board, errands: Errands) -> None:
        self._board = board
        self._errands = errands
        self.line = Line(board)
        self._resting: dict[str, float] = {}
        """Tasks that were taken out of the line, each with the time to put it back."""
        self._failed: dict[str, float] = {}
        """Likewise after a failed start, except that no event brings these back early."""
        self._again = False
        """Something held a task back that no event will tell the end of."""
        self.last_start = 0.0
        self.next_deadline = math.inf
        self.awaits_slot = False
        self.awaits_claim = False
        """A queued task still carries the claim of a worker that is being stopped."""

    def fill(self, rules: Rules, elsewhere: int, lingering: set[str], report: Report) -> bool:
        """Start tasks until the slots are full. True if a slot went unused for a failure."""
        now = self._board.clock()
        self._return_to_line(now)
        self.awaits_claim = self.awaits_slot = self._again = False
        if rules.memory == "low" and now < self.last_start + RETRY_SECONDS:
            rules = rules._replace(memory="critical")
        load = self._load(rules, elsewhere, lingering, report)
        lanes = self._open_lanes(self.line.lanes, load, rules, report)
        wasted = False
        free = self._free_tasks(lanes, rules, lingering, report)
        for task, _, held in dispatch_rules.decide(free, load, rules, int(now)):
            lane = Lane(task.status, task.assignee)
            if held is None:
                wasted |= not self._try(task, lanes[lane], rules, report)
            else:  # the tasks behind it have no slot either
                del lanes[lane]
                self.awaits_slot = True
        again = self._again or (rules.memory != "ample" and self.awaits_slot)
        moments = (*self._resting.values(), *self._failed.values())
        self.next_deadline = min((now + RETRY_SECONDS if again else math.inf, *moments))
        return wasted

    def tell_waiting(
        self, rules: Rules, elsewhere: int, lingering: set[str], report: Report
    ) -> None:
        """Add why each task that is left in the line was not started."""
        load = self._load(rules, elsewhere, lingering, report)
        report.running = dict(load.running)
        for lane, places in self.line.lanes.items():
            held = _lane_hold(lane, load, rules)
            assignee = rules.assignee_of(Task(status=lane.status, assignee=lane.assignee))
            reason: str
            if held:
                reason = held.reason
            elif self._program(assignee or "", report) is None:
                reason = "no_program"
            elif rules.memory == "low":
                reason = "memory"
            else:
                continue
            for place in places:
                report.held.setdefault(place[-1], Held(reason, assignee))

    def _load(self, rules: Rules, elsewhere: int, lingering: set[str], report: Report) -> Load:
        load = queue.read_load(self._board, rules, elsewhere)
        if not dispatch_rules.free_slots(load, rules):
            return load
        reviews = [lane for lane in self.line.lanes if lane.status == "review"]
        served = self._open_lanes(reviews, Load({}), rules, report)
        first = next(self._free_tasks(served, rules, lingering, report), None)
        return load._replace(review_waits=first is not None)

    def _return_to_line(self, now: float) -> None:
        back = {id_ for id_, at in (*self._resting.items(), *self._failed.items()) if at <= now}
        for task_id in back:
            self._resting.pop(task_id, None)
            self._failed.pop(task_id, None)
        if back:
            self.line.amend(back)
        for task_id in self._failed:
            self.line.remove(task_id)

    def _open_lanes(
        self, among: Iterable[Lane], load: Load, rules: Rules, report: Report
    ) -> dict[Lane, Program]:
        """The lanes whose first task could start."""
        lanes = {}
        for lane in among:
            if held := _lane_hold(lane, load, rules):
                self.awaits_slot |= held.reason in dispatch_rules.SLOT_HOLDS
            elif program := self._program(lane.assignee or rules.default_assignee or "", report):
                lanes[lane] = program
        return lanes

    def _program(self, assignee: str, report: Report) -> Program | None:
        """A missing program is no task's fault, so it counts against none."""
        try:
            return find_program(self._board.home, assignee)
        except Missing as missing:
            report.problem(str(missing))
            self._again = True
            return None

    def _free_tasks(
        self, lanes: dict[Lane, Program], rules: Rules, lingering: set[str], report: Report
    ) -> Iterator[tuple[Task, History]]:
        """In queue order, those that need only a slot. `lanes` may shrink meanwhile."""
        board = self._board
        for lane, task_id in self._in_order(lanes):
            with board.reading():
                task = reads.find(board, task_id, brief=True)
                history = past.histories(board, [task_id], board.now())[task_id]
            if task is None or Lane(task.status, task.assignee) != lane:
                self.line.amend([task_id])
            elif task_id in lingering and task.claim_lock is None:
                report.held[task_id] = Held("lingering", task.assignee)
            elif held := dispatch_rules.hold(task, history, rules, board.now()):
                with report.about(task_id):
                    self._pass_over(task, held, report)
            elif spawns.waits_on_nothing(board, task, history.last_run):
                report.held[task_id] = Held("waits_on_nothing", task.assignee)
                with report.about(task_id):
                    spawns.hand_to_person(board, task, history.last_run)
            else:
                yield task, history

    def _in_order(self, lanes: dict[Lane, Program]) -> Iterator[tuple[Lane, str]]:
        """Seeks each next place anew, since the line changes as it is walked."""
        last: Place | None = None
        while True:
            heads = []
            for lane in lanes:
                places = self.line.lanes.get(lane, [])
                index = bisect_right(places, last) if last else 0
                heads += [(place, lane) for place in places[index : index + 1]]
            if not heads:
                return
            last, lane = min(heads)
            yield lane, last[-1]

    def _pass_over(self, task: Task, held: Hold, report: Report) -> None:
        report.held[task.id] = Held(held.reason, task.assignee)
        if held.reason == "claim_held" and task.worker_pid and processes.is_local(task.claim_lock):
            self.awaits_claim = True  # no event will tell of its release
            return
        if held.reason == "open_parent":
            spawns.send_back(self._board, task)
        elif held.reason == "failed_gate":
            gates.hold(self._board, [task.id])
        elif held.reason in dispatch_rules.GUARDS:
            spawns.record_guard(self._board, task, held.reason)
        self.line.remove(task.id)  # only now, so that a write that was locked out is made again
        if held.until:
            self._resting[task.id] = held.until

    def _try(self, task: Task, program: Program, rules: Rules, report: Report) -> bool:
        """False if the slot is free for the next task at once."""
        board = self._board
        with report.about(task.id):
            try:
                if self._start(task, program, rules, report):
                    return True
                self._failed[task.id] = board.clock() + RETRY_SECONDS
            except Conflict:
                self.line.amend([task.id])
            return False
        # The host is at fault, as with a full disk, so it would be no use to try the whole queue.
        self._failed[task.id] = board.clock() + _RETRY_AFTER_TROUBLE
        self._again = True
        return True

    def _start(self, task: Task, program: Program, rules: Rules, report: Report) -> bool:
        board, review = self._board, task.status == "review"
        try:
            logs.log_path(board.paths, task.id)
            workspace = self._workspace(task)
        except Refused as refusal:
            return self._fail(task, refusal, rules, report)
        if workspace is None:
            return True
        with launch.gate(board, task.id) as gate:
            claimed = spawns.record_start(board, task, rules, workspace, gate.trace)
            try:
                argv = command.arguments(board, program, claimed, review=review)
                env = command.environment(board, program, claimed, review=review)
                gate.open(argv, env, workspace.path)
            except (Refused, UnicodeError) as refusal:
                return self._fail(claimed, refusal, rules, report)
        self.line.remove(task.id)
        self.last_start = board.clock()
        report.held.pop(task.id, None)
        report.started.append(
            Started(task.id, program.profile, str(workspace.path), gate.trace.pid)
        )
        if not task.assignee:
            report.assigned.append(task.id)
        return True

    def _workspace(self, task: Task) -> Workspace | None:
        """None while git is at work. The task keeps its place, and so its slot."""
        paths = self._board.paths
        if task.workspace_kind != "worktree":
            return workspaces.prepare(paths, task)
        errand = ("worktree", task.id, task.workspace_path, task.branch_name)
        if errand not in self._errands:
            self._errands.begin(errand, partial(_make_worktree, paths, task))
        made: Workspace | None = self._errands.result(errand)
        return made

    def _fail(self, task: Task, error: Exception, rules: Rules, report: Report) -> bool:
        status = spawns.record_failure(self._board, task, rules, str(error))
        report.ended.append(Ended(task.id, "spawn_failed", str(error), status))
        return False


def _lane_hold(lane: Lane, load: Load, rules: Rules) -> Hold | None:
    """What would keep even a task with no past from starting in this lane."""
    blank = Task(status=lane.status, assignee=lane.assignee)
    return next(dispatch_rules.decide([(blank, History())], load, rules, 0)).hold


def _make_worktree(paths: BoardPaths, task: Task) -> Workspace:
    with _GIT:
        return workspaces.prepare(paths, task)
