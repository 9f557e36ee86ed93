"""Reads the facts about many tasks at once and gives each its cause."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice

from hermes_tui.model import diagnosis, dispatch_rules
from hermes_tui.model.dispatch_rules import History, Hold, Rules
from hermes_tui.model.facts import Facts, Moment, Turn
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import FINISHED, Event, Task
from hermes_tui.model.transitions import ASKING_EVENTS, in_block_loop
from hermes_tui.model.why import Why
from hermes_tui.store import processes
from hermes_tui.store.kanban import blockers, past, queue, reads, versions
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.reads import among

# What a card may cost. `full` lifts the first three.
CARD_HOLDS_UP = 99
_CARD_REACH = 100
_CARD_QUEUE = 100
_EXACT_PLACES = 1000
_QUESTIONS = 5
_PLACES_KEPT = 10
"""Seconds. A guard runs out, or a worker dies, with no event."""

ENTRIES = (
    *ASKING_EVENTS, "gave_up", "dependency_wait", "scheduled", "review_requested", "created",
    "status", "unblocked", "promoted", "promoted_manual", "specified", "decomposed",
    "claim_rejected",
)  # fmt: skip
"""The events with which a task enters its status."""


def explain(
    board: Board, tasks: Sequence[Task], scene: Scene | None, *, full: bool = False
) -> dict[str, Why]:
    """Why each task is where it is. Without a `scene`, only what the database can tell.

    `full` is for a task or two: it follows dependencies and the queue however far they go, and
    adds earlier questions, the first blocker's own cause and Hermes's diagnostics.
    """
    with board.reading():
        moment = moment_of(board, scene, tasks)
        whys = causes(board, tasks, moment, full=full)
        if full:
            return _in_full(board, tasks, whys, moment)
        stuck = [id_ for id_, why in whys.items() if why.tone not in ("calm", "active")]
        for task_id, number in blockers.held_up_each(board, stuck, CARD_HOLDS_UP + 1).items():
            whys[task_id] = whys[task_id]._replace(
                holds_up=min(number, CARD_HOLDS_UP), holds_up_more=number > CARD_HOLDS_UP
            )
        return whys


def moment_of(board: Board, scene: Scene | None, tasks: Sequence[Task] = ()) -> Moment:
    """The rules that apply to a board now. Without a scene, every assignee counts as a profile."""
    newer = versions.is_newer(board)
    if scene:
        scene = scene.on(board.paths.slug)
        return Moment(board.now(), scene.newer_rules if newer else scene.rules, scene)
    assignees = frozenset((task.assignee or "").strip().lower() for task in tasks) - {""}
    return Moment(board.now(), Rules("newer" if newer else "hermes", assignees), None)


def causes(
    board: Board, tasks: Sequence[Task], moment: Moment, *, full: bool = False, turns: bool = True
) -> dict[str, Why]:
    """As `explain`, without what each task holds up; without `turns`, also without the queue."""
    groups: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        groups["blocked" if in_block_loop(task) else task.status].append(task)
    facts = {
        **_about_finished(board, [*groups["done"], *groups["archived"]], full),
        **_about_blocked(board, groups["blocked"], moment, full),
        **_about_todo(board, groups["todo"], full),
        **_about_running(board, groups["running"], moment),
        **_about_queued(board, [*groups["ready"], *groups["review"]], moment, full, turns),
    }
    for task_id, entry in past.newest_event(board, _ids(groups["scheduled"]), ENTRIES).items():
        facts[task_id] = Facts(entry=entry)
    nothing = Facts()
    return {task.id: diagnosis.why_is(task, facts.get(task.id, nothing), moment) for task in tasks}


def _ids(tasks: Sequence[Task]) -> list[str]:
    return [task.id for task in tasks]


def _about_finished(board: Board, tasks: Sequence[Task], full: bool) -> dict[str, Facts]:
    if not tasks:
        return {}
    rows = board.rows(
        "SELECT t.id, CAST(substr(coalesce((SELECT summary FROM task_runs WHERE task_id = t.id "
        "AND outcome = 'completed' AND summary != '' ORDER BY started_at DESC, id DESC LIMIT 1), "
        "t.result), 1, ?) AS TEXT) FROM json_each(?) j CROSS JOIN tasks t ON t.id = j.value",
        (2000 if full else 200, among(_ids(tasks))),
    )
    return {task_id: Facts(summary=summary) for task_id, summary in rows}


def _about_blocked(
    board: Board, tasks: Sequence[Task], moment: Moment, full: bool
) -> dict[str, Facts]:
    entries = past.newest_event(board, _ids(tasks), ENTRIES)
    repeated = [task.id for task in tasks if full or task.block_recurrences > 1]
    questions: dict[str, list[str]] = defaultdict(list)
    for event in reversed(past.newest_events(board, repeated, ASKING_EVENTS, _QUESTIONS)):
        if (reason := diagnosis.reason_in(event)) not in ("", "initial_status"):
            questions[event.task_id].append(reason)
    facts, odd = {}, []
    for task in tasks:
        entry = entries.get(task.id) or Event()
        facts[task.id] = Facts(
            entry=entry, parked=True, questions=tuple(questions.get(task.id, ()))
        )
        if entry.kind not in ASKING_EVENTS or diagnosis.reason_in(entry) in ("", "initial_status"):
            odd.append(task.id)
    # Only a task without a plain question needs the rest.
    histories, comments = past.histories(board, odd, moment.now), past.last_comments(board, odd)
    parked = past.parked(board, odd, moment.rules.dialect)
    for task_id in odd:
        facts[task_id] = facts[task_id]._replace(
            history=histories[task_id], comment=comments.get(task_id), parked=task_id in parked
        )
    return facts


def _about_todo(board: Board, tasks: Sequence[Task], full: bool) -> dict[str, Facts]:
    waits = blockers.first_blockers(board, _ids(tasks), None if full else _CARD_REACH)
    free = [task.id for task in tasks if task.id not in waits]
    return {
        **{id_: Facts(History(count), blocker=first) for id_, (count, first) in waits.items()},
        **{id_: Facts(entry=e) for id_, e in past.newest_event(board, free, ENTRIES).items()},
    }


def _about_running(board: Board, tasks: Sequence[Task], moment: Moment) -> dict[str, Facts]:
    retries = past.retries(board, _ids(tasks), moment.now)
    runs = past.last_runs(board, [t.id for t in tasks if t.id in retries or t.consecutive_failures])
    beats = past.newest_event(board, [t.id for t in tasks if t.last_heartbeat_at], ("heartbeat",))
    probe = moment.scene is not None or processes.HAS_PROC
    return {
        worker.task.id: Facts(
            History(last_run=runs.get(worker.task.id)),
            beats.get(worker.task.id, Event()),
            worker=worker,
            retries=retries.get(worker.task.id, 0),
        )
        for worker in past.workers(board, tasks, probe=probe)
    }


def _about_queued(
    board: Board, tasks: Sequence[Task], moment: Moment, full: bool, turns: bool
) -> dict[str, Facts]:
    histories = past.histories(board, _ids(tasks), moment.now)
    retries = past.retries(board, [id_ for id_, h in histories.items() if h.last_run], moment.now)
    gated = [task_id for task_id, history in histories.items() if history.open_parents]
    waits = blockers.first_blockers(board, gated, None if full else _CARD_REACH)
    entries = past.newest_event(board, [t.id for t in tasks if t.status == "review"], ENTRIES)
    places: dict[str, Turn] = {}
    if turns and moment.scene:
        rules, now = moment.rules, moment.now
        free = [t for t in tasks if dispatch_rules.hold(t, histories[t.id], rules, now) is None]
        places = _turns(board, free, rules, full) if free else {}
    no_entry = Event()
    return {
        task_id: Facts(
            history,
            entries.get(task_id, no_entry),
            blocker=waits[task_id][1] if task_id in waits else None,
            retries=retries.get(task_id, 0),
            turn=places.get(task_id),
        )
        for task_id, history in histories.items()
    }


def _turns(board: Board, tasks: Sequence[Task], rules: Rules, full: bool) -> dict[str, Turn]:
    """How tasks that nothing of their own holds fare against the caps."""
    load = queue.read_load(board, rules)
    wanted = set(_ids(tasks))
    if not rules.capped:
        return dict.fromkeys(wanted, Turn(None, load))
    if queue.holds_at_most(board, ("todo", "blocked", "ready", "review"), _CARD_QUEUE):
        return places_in(queue.forecast(board, rules, load.elsewhere).queue, wanted, rules)
    if full:
        state = (*load.running.items(), past.last_change(board), board.now() // _PLACES_KEPT)
        return _long_queue(board, rules, load.elsewhere, state)
    if queue.holds_at_most(board, ("ready", "review"), _CARD_QUEUE):
        return places_in(queue.read_queue(board, rules, load.elsewhere), wanted, rules)
    # The queue is too long to sort for a card, but a task that would wait even at its head waits.
    alone = (
        next(dispatch_rules.decide([(task, History())], load, rules, board.now())) for task in tasks
    )
    return {
        each.task.id: Turn(each.hold, load)
        for each in alone
        if each.hold and each.hold.reason in dispatch_rules.SLOT_HOLDS
    }


@lru_cache(maxsize=1)
def _long_queue(board: Board, rules: Rules, elsewhere: int, _state: object) -> dict[str, Turn]:
    """Every task's turn. No index has the queue's order, so a moving cursor shares one sort."""
    if queue.holds_at_most(board, ("todo", "blocked"), _EXACT_PLACES):
        waiting = queue.forecast(board, rules, elsewhere).queue
    else:  # too many to search for the few that the next sweep may add
        waiting = queue.read_queue(board, rules, elsewhere)
    return places_in(waiting, set(waiting.task_ids), rules)


def places_in(waiting: queue.Queue, wanted: Collection[str], rules: Rules) -> dict[str, Turn]:
    """How some tasks of a queue fare, each with its place among those that wait for a slot."""
    if not rules.capped:
        return dict.fromkeys(wanted, Turn(None, waiting.load))
    turns: dict[str, Turn] = {}
    lines = Counter[str | None]()  # those who wait: for one profile's slots, or for any
    for decision in islice(waiting.decisions, _EXACT_PLACES):
        held, place = decision.hold, None
        if held and held.reason in dispatch_rules.SLOT_HOLDS:
            line = decision.assignee if held.reason == "profile_cap" else None
            lines[line] += 1
            place = lines[line]
        if decision.task.id in wanted:
            turns[decision.task.id] = Turn(held if place else None, waiting.load, place)
            if len(turns) == len(wanted):
                return turns
    if lines[None]:  # this far back, every task ahead counts, whether or not it could start
        no_slot = Hold("board_cap")
        for place, task_id in enumerate(waiting.task_ids[_EXACT_PLACES:], lines[None] + 1):
            if task_id in wanted:
                turns[task_id] = Turn(no_slot, waiting.load, place)
    return turns


def _in_full(
    board: Board, tasks: Sequence[Task], whys: dict[str, Why], moment: Moment
) -> dict[str, Why]:
    from hermes_tui.store.kanban import diagnostics

    held = blockers.held_up_each(board, [task.id for task in tasks if task.status not in FINISHED])
    firsts = reads.tasks(board, {why.blocker for why in whys.values() if why.blocker})
    above = causes(board, list(firsts.values()), moment, turns=False) if moment.scene else {}
    found = diagnostics.of_tasks(board, tasks, moment.scene) if moment.scene else {}
    for task in tasks:
        why = whys[task.id]
        notes = [*why.notes]
        if why.blocker in above and why.cause == "waits_on_parent":
            notes.insert(0, f"{why.blocker}: {above[why.blocker].sentence}")
        told = ("repeated_failures", "repeated_crashes") if why.cause == "gave_up" else ()
        notes += (f"{d.title}. {d.detail}" for d in found.get(task.id, ()) if d.kind not in told)
        notes += (f"Its row is odd: {flaw}." for flaw in task.flaws)
        whys[task.id] = why._replace(holds_up=held.get(task.id, 0), notes=tuple(notes))
    return whys
