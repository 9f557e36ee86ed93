"""Why a ready task, or one in review, has not started."""

from hermes_tui.model import dispatch_rules, text, times
from hermes_tui.model.dispatch_rules import Hold
from hermes_tui.model.facts import Facts, Moment, Turn, gist
from hermes_tui.model.task import Comment, Run, Task
from hermes_tui.model.why import Remedy, Why

DISPATCH = Remedy("dispatch", "Dispatch now")
PARK = Remedy("move", "Park it in scheduled", "scheduled")
_COOLDOWNS = {
    "rate_limit_cooldown": ("rate limit", "Its last run hit a rate limit"),
    "infrastructure_cooldown": ("failed to start", "This host could not start its worker"),
    "recent_success": ("just succeeded", "A run completed it within the last hour"),
}


def why_queued(task: Task, facts: Facts, moment: Moment) -> Why:
    """A cause of the task's own comes first: a free slot or a dispatcher would not cure it."""
    held = dispatch_rules.hold(task, facts.history, moment.rules, moment.now)
    if (verdict := facts.history.failed_gate) and not (held and held.reason == "claim_held"):
        return _behind_failed_gate(verdict, moment)
    if held is None:
        return _in_queue(task, facts.turn, moment)
    if held.reason in dispatch_rules.GUARDS:
        return _guarded(task, facts, held, moment)
    match held.reason:
        case "claim_held":
            return Why(
                "claim_held",
                "held by an old claim",
                f"It still carries the claim of {task.claim_lock}, so no dispatcher takes it.",
                "alert",
                Remedy("reclaim", "Drop the claim"),
                # With a pid, the claim stays on purpose until that worker has been stopped.
                needs_person=task.worker_pid is None,
            )
        case "review_off":
            sentence = "No reviewer is started for it, since kanban.review_dispatch is off."
            return Why("review_off", "reviews are manual", sentence)
        case "unassigned":
            return _unassigned(moment)
        case "no_profile":
            return _no_profile(task.assignee or "", moment)
        case "no_program":
            who = moment.rules.assignee_of(task)
            sentence = f"The daemon cannot start it. {moment.rules.program_problem(who)}"
            remedy = Remedy("assign", "Assign it to another profile")
            return Why("no_program", f"no program for {gist(who)}", sentence, "warn", remedy)
        case "open_parent":
            parents = text.count(facts.history.open_parents, "open parent")
            blocker = facts.blocker and facts.blocker.id
            return Why(
                "open_parent",
                f"waits on {facts.history.open_parents:,}",
                f"It has {parents}, so a claim will send it back to todo.",
                "warn",
                Remedy("jump", f"Go to {blocker}", blocker) if blocker else None,
                blocker=blocker,
            )
    pause = moment.scene.pause if moment.scene else None
    return Why("paused", "paused by ESTOP", f"Nothing starts. {pause}", "warn")


def _behind_failed_gate(verdict: str, moment: Moment) -> Why:
    fate = "hermes-tui's dispatcher does not start it, but blocks it until you unblock it."
    if moment.rules.dialect == "ours":
        return Why("failed_gate", "held: the gate failed", f"{fate} {verdict}", "warn")
    sentence = f"Hermes starts it though its gate failed; {fate} {verdict}"
    return Why("failed_gate", "the gate failed", sentence, "warn", PARK)


def _unassigned(moment: Moment) -> Why:
    fallback = moment.rules.default_assignee
    also = f", and kanban.default_assignee, {fallback}, is not a profile" if fallback else ""
    sentence = f"It has no assignee{also}, so no dispatcher starts it."
    return Why("unassigned", "no assignee", sentence, "warn", Remedy("assign", "Assign it"))


def _no_profile(name: str, moment: Moment) -> Why:
    from difflib import get_close_matches

    outside = "unless a worker outside Hermes claims tasks under that name"
    if moment.scene and name.strip().lower() in moment.scene.profiles:
        return Why(
            "profile_not_served",
            f"{gist(name)} is not dispatched",
            f"The dispatcher does not start {name}: the profile is empty, deleted, left out of "
            f"kanban.dispatch_profiles, or only a command of `hermes-tui kanban daemon`. "
            f"The task stays, {outside}.",
            "warn",
            Remedy("assign", "Assign it to another profile"),
        )
    near = get_close_matches(name[:64].lower(), moment.rules.profiles, n=1)
    guess = f" Did you mean {near[0]}?" if near else ""
    return Why(
        "no_profile",
        f"no profile {gist(name)}",
        f"There is no profile {name}, so the task stays, {outside}.{guess}",
        "warn",
        Remedy("assign", f"Assign it to {near[0]}", near[0])
        if near
        else Remedy("assign", "Assign it to a profile"),
    )


def _guarded(task: Task, facts: Facts, held: Hold, moment: Moment) -> Why:
    run = facts.history.last_run or Run()
    if held.until is None:
        error = task.last_failure_error
        word = dispatch_rules.refusal_word(error, moment.rules.dialect)
        who = "The dispatcher" if moment.rules.dialect == "ours" else "Hermes"
        return Why(
            held.reason,
            f"held: error says {word}",
            f"{who} takes its last error for an auth or quota failure, because of the word "
            f"“{word}”, and holds it until the error is cleared: {error}",
            "alert",
            Remedy("clear_error", "Clear the error"),
            needs_person=True,
            since=run.ended_at,
            episode=run.id,
        )
    left = times.span(held.until - moment.now)
    since = run.ended_at
    if held.reason == "active_pr":
        link = facts.history.pull_request or Comment()
        found = dispatch_rules.PULL_REQUEST.search(link.body)
        written = f"by {link.author} {times.relative(link.created_at, moment.now)}"
        comment = f"Comment {link.id}, {written}," if link.id else "This text"
        short, since = f"held {left}: PR link", link.created_at
        cause = f"{comment} links a pull request ({found and found[0]})"
    else:
        label, cause = _COOLDOWNS[held.reason]
        short = f"held {left}: {label}"
    end = f"{times.local(held.until)} ({times.relative(held.until, moment.now, 2)})"
    sentence = f"{cause}, so it is held until {end}."
    return Why(held.reason, short, sentence, "warn", since=since, ends_at=held.until)


def _in_queue(task: Task, turn: Turn | None, moment: Moment) -> Why:
    who = moment.rules.assignee_of(task)
    if turn and turn.hold:
        return _no_slot(who, turn, turn.hold, moment)
    if moment.scene is None or moment.scene.dispatcher.kind == "unknown":
        return Why("queued", "queued", f"It waits for a dispatcher to start {who}.")
    if moment.no_dispatcher:
        # The board's one banner is the alarm, so the cards stay calm.
        sentence = f"It could start, but nothing dispatches. {moment.scene.dispatcher.evidence}"
        return Why("no_dispatcher", "no dispatcher", sentence, remedy=DISPATCH)
    if turn is None:
        return Why("queued", "queued", f"It starts as {who} when its turn comes.")
    remedy = None if moment.rules.dialect == "ours" else DISPATCH
    sentence = f"It starts as {who} {moment.next_tick}."
    return Why("starting", "starts next", sentence, "active", remedy)


def _no_slot(who: str | None, turn: Turn, held: Hold, moment: Moment) -> Why:
    rules, load = moment.rules, turn.load
    if held.reason == "profile_cap":
        cap = f"kanban.max_in_progress_per_profile is {rules.max_per_profile}"
        cause = f"{who} has {load.running.get(who, 0)} running and {cap}"
    elif held.reason == "review_slot":
        cause = "the last free one is kept for a review"
    elif held.reason == "memory":
        pace = "one worker starts a tick" if rules.memory == "low" else "no worker starts"
        cause = f"this host is short of memory, so {pace}"
    else:
        caps = {"max_spawn": rules.max_spawn, "max_in_progress": rules.max_in_progress}
        limits = " and ".join(f"kanban.{key} is {n}" for key, n in caps.items() if n is not None)
        others = f", {load.elsewhere} more on other boards," if load.elsewhere else ""
        cause = f"{load.here} running{others} and {limits}"
        if rules.dialect == "hermes" and None not in caps.values():
            cause += " (with both set, Hermes 0.19 counts running tasks twice)"
    place = f"; it is number {turn.place:,} in the queue" if turn.place else ""
    stalled = " No dispatcher is running either." if moment.no_dispatcher else ""
    return Why(
        held.reason,
        f"waits for a slot, #{turn.place:,}" if turn.place else "waits for a slot",
        f"Waiting for a slot: {cause}{place}.{stalled}",
        "warn" if held.reason == "memory" else "calm",
        place=turn.place,
    )
