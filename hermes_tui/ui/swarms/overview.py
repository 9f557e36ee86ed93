"""Renders how a swarm is doing: its progress, who holds it up, the gate, and its row in a list."""

from hermes_tui.model import text, times
from hermes_tui.model.swarm import Gate, Overview, Progress
from hermes_tui.model.task import FINISHED
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import Line, Span, cursor_row, joined, spread, width_of
from hermes_tui.ui.draw.theme import status_glyph, status_style
from hermes_tui.ui.swarms.source import Graph

_VERDICTS: dict[str, Span] = {
    "pending": ("gate pending", "dim"),
    "pass": ("✓ gate passed", "bold good"),
    "fail": ("✗ gate failed", "bold alert"),
    "none": ("! gate gave no verdict", "bold warn"),
}
_IN_BAR = ("running", "review", "blocked", "triage")


def name(title: str) -> str:
    return text.line(title.removeprefix("Swarm: "), 300) or "(no title)"


def verdict(gate: Gate) -> Span:
    return _VERDICTS[gate.verdict]


def bar(progress: Progress, width: int) -> Line:
    """Done, then under way, then stuck. Each kind that has a member gets at least a cell."""
    counts = progress.by_status
    parts = [("━", "good", progress.done)]
    parts += (("╍", status_style(status), counts.get(status, 0)) for status in _IN_BAR)
    parts.append(("─", "faint", progress.total - sum(count for *_, count in parts)))
    parts = [part for part in parts if part[2]]
    spans, left, spare = [], progress.total, max(0, width - len(parts))
    for mark, style, count in parts:
        cells = round(spare * count / left)
        spans.append((mark * (cells + 1), style))
        left, spare = left - count, spare - cells
    return tuple(spans)


def summary(graph: Graph, width: int) -> list[Line]:
    """The rows above the graph."""
    progress, gate = graph.progress, graph.gate
    tally = (
        ((f"{status_glyph(status)} {count:,} {text.line(status, 20)}", status_style(status)),)
        for status, count in sorted(progress.by_status.items())
        if status not in FINISHED
    )
    done = ((f"{progress.done:,} of {progress.total:,} done", "bold"),)
    parts = [bar(progress, min(30, width // 5)), done, *tally]
    while len(parts) > 2 and width_of(joined(parts)) > width:
        parts.pop()
    rows = [joined(parts)]
    if graph.held_up_by:
        rows.append(_holder(graph, width))
    if gate and gate.verdict != "pending":
        rows.append((verdict(gate), (f"  {text.line(gate.reason, 300)}", "soft")))
    return rows


def _holder(graph: Graph, width: int) -> Line:
    first, *others = graph.held_up_by
    task, card = first.task, graph.cards.get(first.task.id)
    who = (
        ("Held up by ", "dim"),
        (f"{status_glyph(task.status)} ", status_style(task.status)),
        (text.line(task.title, max(12, width // 3)), ""),
        (f" and {len(others):,} more" if others else "", "dim"),
    )
    return joined((who, draw.why_row(card.why) if card else ()))


def list_rows(each: Overview, width: int, now: float, *, selected: bool, lit: bool) -> list[Line]:
    """`lit`: the list has the keys."""
    progress, room = each.progress, width - 2
    style = "bold accent" if selected else "soft" if progress.finished else ""
    age = ((f" {times.span(now - each.created_at)}", "dim"),)
    stuck = progress.by_status.get("blocked", 0)
    facts = (
        bar(progress, 8),
        ((f"{progress.done:,}/{progress.total:,}", "dim"),),
        ((f"{status_glyph('blocked')} {stuck:,}" if stuck else "", "ask"),),
        (("decomposed" if each.topology.kind == "decomposed" else "", "violet"),),
    )
    title = (("▸ " if selected and not lit else "", "accent"), (name(each.title), style))
    rows = (spread(title, age, room), joined(facts, (" ", "")))
    return [cursor_row(row, width, selected and lit) for row in rows]
