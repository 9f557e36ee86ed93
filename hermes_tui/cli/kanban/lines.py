"""Records as lines of text, laid out as `hermes kanban` does, since scripts parse them."""

from collections.abc import Mapping

from hermes_tui.model import text, times
from hermes_tui.model.task import Event, Task
from hermes_tui.store.kanban.listing import Line

_ICONS = {
    "triage": "?",
    "todo": "◻",
    "scheduled": "⏱",
    "ready": "▶",
    "running": "●",
    "blocked": "⊘",
    "review": "◎",
    "done": "✓",
    "archived": "—",
}


def task(row: Task | Line) -> str:
    tenant = f" [{row.tenant}]" if row.tenant else ""
    who = f"{row.assignee or '(unassigned)':20}{tenant}"
    line = f"{_ICONS.get(row.status, '?')} {row.id}  {row.status:8}  {who}  {row.title}"
    return (line if line.isprintable() else text.line(line, len(line) * 8)) + flaws(row.flaws)


def event(record: Event, label: str) -> str:
    payload = f" {text.line(record.payload, 2000)}" if record.payload else ""
    return f"[{times.local(record.created_at)}] {text.line(label)}{payload}{flaws(record.flaws)}"


def flaws(found: tuple[str, ...]) -> str:
    return f"  [! {'; '.join(found)}]" if found else ""


def counts(by_status: Mapping[str, int]) -> str:
    return ", ".join(f"{status}={number}" for status, number in sorted(by_status.items()))
