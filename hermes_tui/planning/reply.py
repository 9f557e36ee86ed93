"""Reads a model's reply as a plan. No message quotes the reply."""

import json
import re
from typing import Any

from hermes_tui.model import text
from hermes_tui.model.errors import Refused
from hermes_tui.model.plan import Plan, Subtask, checked
from hermes_tui.model.task import Task
from hermes_tui.planning.jobs import SPECIFY, Job
from hermes_tui.planning.roster import Roster

_OBJECT = re.compile(r'\{\s*"')
_THOUGHTS = re.compile(r'\A(?:\s*<think>|(?!\s*(?:```\w*\s*)?\{\s*")).*?</think>', re.DOTALL)
"""A reasoning model may draft there, and some servers leave out the opening tag."""
_TITLE = re.compile(r'"title"\s*:\s*"([^"\n]{1,200})"')
_DOTS = re.compile(r"\.\.\.|…")
_HEADINGS = re.compile(r"^#+ .*", re.MULTILINE)
_LONGEST_TITLE = 200


def read_plan(reply: str, job: Job, task: Task, roster: Roster) -> Plan:
    try:
        return checked(_plan(_first_object(reply), job, task, roster))
    except Refused as fault:
        raise Refused(
            f"The model's plan cannot be used, so nothing was written. {fault} "
            f"Try again, or set a stronger model in {job.slot}."
        ) from None


def titles_so_far(reply: str) -> list[str]:
    """From a reply that is still arriving."""
    return _TITLE.findall(reply)


def _first_object(reply: str) -> dict[str, Any]:
    """Only the first: in a reply that broke off, a later one is a subtask and not the plan."""
    answer = _THOUGHTS.sub("", reply)
    start = None if answer.lstrip().startswith("<think>") else _OBJECT.search(answer)
    if start is None:
        raise Refused("The reply holds no JSON object." if reply.strip() else "The reply is empty.")
    if answer[: start.start()].rstrip().endswith("["):
        raise Refused("The reply is a list, not one object.")
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(answer, start.start())[0]
    except (ValueError, RecursionError):
        raise Refused("The reply is not valid JSON.") from None
    return found


def _plan(given: dict[str, Any], job: Job, task: Task, roster: Roster) -> Plan:
    if job is SPECIFY:
        return _spec(given)
    rationale = text.line(given.get("rationale"))
    entries = given.get("tasks")
    if not given.get("fanout", entries):
        assignee = None if task.assignee else roster.route(given.get("assignee"))
        return _spec(given)._replace(assignee=assignee, rationale=rationale)
    if not entries or not isinstance(entries, list):
        raise Refused("It lists no subtasks.")
    subtasks = tuple(_subtask(entry, number, roster) for number, entry in enumerate(entries, 1))
    return Plan(assignee=roster.orchestrator, subtasks=subtasks, rationale=rationale)


def _spec(given: dict[str, Any]) -> Plan:
    title, body = _title(given, "The title"), _text(given, "body", "The body")
    if not title and not body:
        raise Refused("It has neither a title nor a body.")
    return Plan(title or None, body or None)


def _subtask(given: object, number: int, roster: Roster) -> Subtask:
    if not isinstance(given, dict):
        raise Refused(f"Subtask {number} is not an object.")
    parents = given.get("parents")
    parents = [] if parents is None else parents
    if not isinstance(parents, list) or any(type(parent) is not int for parent in parents):
        raise Refused(f"The parents of subtask {number} are not a list of numbers.")
    return Subtask(
        _title(given, f"The title of subtask {number}")[:_LONGEST_TITLE],
        _text(given, "body", f"The body of subtask {number}"),
        roster.route(given.get("assignee")),
        tuple(parents),
    )


def _title(given: dict[str, Any], what: str) -> str:
    return " ".join(_text(given, "title", what).strip().splitlines())


def _text(given: dict[str, Any], key: str, what: str) -> str:
    """Empty if it is absent or blank."""
    value = given.get(key)
    if not isinstance(value, str | None):
        raise Refused(f"{what} is not text.")
    # A small model may hand back an outline with nothing filled in.
    if value and _DOTS.search(value) and not re.search(r"\w", _HEADINGS.sub("", value)):
        raise Refused(f"{what} is only dots where its words should be.")
    return value if value and value.strip() else ""
