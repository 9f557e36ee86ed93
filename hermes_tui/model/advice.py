"""What to tell a person before an answer, a comment or a block is sent.

These run on every key that is typed, on facts that were read once.
"""

from typing import NamedTuple

from hermes_tui.model import dispatch_rules, text, transitions
from hermes_tui.model.dispatch_rules import History
from hermes_tui.model.facts import Facts, Moment
from hermes_tui.model.task import FINISHED, Comment, Task
from hermes_tui.model.transitions import Situation
from hermes_tui.model.why_queued import why_queued


class Prospect(NamedTuple):
    """A task, and what decides where it goes next."""

    task: Task
    situation: Situation
    facts: Facts
    """As they will be once the task is back in the queue."""
    moment: Moment
    author: str
    comment_limit: int
    """How much of one comment a worker is shown."""


class Advice(NamedTuple):
    outcome: str
    """What will happen next, in a sentence or two."""
    warnings: tuple[str, ...] = ()


def resumed(task: Task, situation: Situation) -> Task:
    """The task as an unblock leaves it."""
    status = transitions.unblock_lands(task, situation)
    if task.status == "triage" and situation.features.newer:
        return task._replace(status=status)
    return task._replace(status=status, consecutive_failures=0, last_failure_error=None)


def advise_answer(prospect: Prospect, typed: str) -> Advice:
    task, situation, facts, moment = prospect[:4]
    if refusal := transitions.refusal("unblock", task, situation):
        return Advice(refusal)
    after = resumed(task, situation)
    comment = transitions.ANSWER_PREFIX + typed.strip()
    history = _with_comment(prospect, comment)
    warnings = _traps(prospect, comment, history)
    if after.status == "todo":
        parents = transitions.listed(situation.open_parents)
        return Advice(f"It goes to todo and waits on {parents}.", warnings)
    why = why_queued(after, facts._replace(history=history), moment)
    then = (
        "No dispatcher is running, so it will not start."
        if why.cause == "no_dispatcher"
        else why.sentence
    )
    return Advice(f"It goes to {after.status}. {then}", warnings)


def advise_comment(prospect: Prospect, typed: str) -> Advice:
    task = prospect.task
    if task.status in FINISHED:
        return Advice(f"The task is {task.status}, so no worker is started to read this.")
    if task.status == "running" and prospect.situation.features.newer:
        outcome = "The running worker is handed this as an instruction."
    elif task.status == "running":
        outcome = (
            "The running worker is not interrupted: it sees this only at its next read of the task."
        )
    elif transitions.refusal("unblock", task, prospect.situation) is None:
        outcome = "A comment does not resume the task; answer and unblock it for that."
    else:
        outcome = "The next worker reads this when it starts."
    history = _with_comment(prospect, typed.strip())._replace(requeued_at=None)
    return Advice(outcome, _traps(prospect, typed.strip(), history))


def advise_block(prospect: Prospect, kind: str | None = None) -> Advice:
    task, situation = prospect.task, prospect.situation
    if refusal := transitions.refusal("block", task, situation):
        return Advice(refusal)
    landing = transitions.block_lands(task, kind, situation)
    warnings = []
    if landing.status == "todo":
        outcome = f"It goes to todo and waits on {transitions.listed(situation.open_parents)}."
    else:
        outcome = "It stays blocked until someone unblocks it."
    if kind == "dependency" and landing.kind != kind:
        warnings.append("It has no open parent to wait on, so it will wait for a person.")
    if task.status == "running":
        warnings.append(f"Its worker is stopped if it runs on this host ({task.claim_lock}).")
    return Advice(outcome, tuple(warnings))


def _with_comment(prospect: Prospect, body: str) -> History:
    history = prospect.facts.history
    if not dispatch_rules.PULL_REQUEST.search(body):
        return history
    comment = Comment(0, prospect.task.id, prospect.author, body, prospect.moment.now)
    return history._replace(pull_request=comment)


def _traps(prospect: Prospect, body: str, history: History) -> tuple[str, ...]:
    warnings = []
    if (extra := len(body) - prospect.comment_limit) > 0:
        warnings.append(
            f"A worker is shown {prospect.comment_limit:,} characters of a comment, so the last "
            f"{text.count(extra, 'character')} will be cut; shorten it or attach a file."
        )
    link = history.pull_request
    dialect = prospect.moment.rules.dialect
    if link and link.body == body and dispatch_rules.link_holds(link, history, dialect):
        warnings.append(
            "A pull-request link holds the task back for 24 h; write owner/repo#12 instead."
        )
    return tuple(warnings)
