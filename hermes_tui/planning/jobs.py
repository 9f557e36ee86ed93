"""The two jobs that a model does for a triage task, and what it is told for each."""

from typing import NamedTuple

from hermes_tui.model import text
from hermes_tui.model.errors import Refused
from hermes_tui.planning.roster import Roster
from hermes_tui.store.kanban.plans import Subject

LONGEST_REQUEST = 400_000
"""Characters. A body is never cut to fit, since the reply takes its place."""
_LONGEST_COMMENT = 2000


class Job(NamedTuple):
    verb: str
    deed: str
    slot: str
    """Its section in Hermes's config."""
    timeout: int
    instructions: str


_SPEC = """\
Whoever does the work sees only what you write and cannot ask you anything. So keep every name, \
path, number and constraint of the request, add no wish of your own, and write in the language \
of the request. A title is one short line that starts with a verb. A body is one Markdown string \
that says what is wanted, the steps to take, and how to tell that it is done."""

SPECIFY = Job(
    "specify",
    "specified",
    "auxiliary.triage_specifier",
    120,
    f"""\
You write work orders. Rewrite the request that follows as one work order.

{_SPEC}

Answer with one JSON object alone. It has two keys, "title" and "body", and each holds a string.""",
)
DECOMPOSE = Job(
    "decompose",
    "decomposed",
    "auxiliary.kanban_decomposer",
    180,
    f"""\
You plan work for a team. Split the request that follows into as few work orders as it needs, \
seldom more than six, and give each to the member of the team who suits it.

{_SPEC}

"assignee" is a name from the team, or null if nobody stands out. "parents" holds the positions, \
counted from 0, of the earlier work orders whose results this one needs. Leave it empty where \
you can: those without parents are done at the same time.

Answer with JSON alone, in this form:
{{"fanout": true, "rationale": "why this split, in a sentence", "tasks": [
{{"title": "...", "body": "...", "assignee": "...", "parents": []}},
{{"title": "...", "body": "...", "assignee": "...", "parents": [0]}}]}}

If a split would not help, answer in this form instead:
{{"fanout": false, "rationale": "...", "title": "...", "body": "...", "assignee": "..."}}""",
)


def messages(job: Job, subject: Subject, roster: Roster) -> list[dict[str, str]]:
    task = subject.task
    parts = [f"Request: {task.title}", task.body or ""]
    if sum(map(len, parts)) > LONGEST_REQUEST:
        raise Refused(
            f"{task.id} is over {LONGEST_REQUEST:,} characters, too long for a model to plan; "
            "move the bulk of it into an attachment."
        )
    if subject.comments:
        said = (f"- {c.author}: {text.line(c.body, _LONGEST_COMMENT)}" for c in subject.comments)
        parts.append("\n".join(["Comments on it, oldest first:", *said]))
    if job is DECOMPOSE:
        team = (f"- {name}: {about or 'not described'}" for name, about in roster.about.items())
        parts.append("\n".join(["The team:", *team]))
    return [
        {"role": "system", "content": job.instructions},
        {"role": "user", "content": "\n\n".join(filter(None, parts))},
    ]
