"""Renders a swarm's members on their rails, each with its why and its runs."""

from collections.abc import Iterator

from hermes_tui.model import text
from hermes_tui.model.swarm import MISSING, Member
from hermes_tui.model.task import FINISHED
from hermes_tui.ui.draw import task as draw
from hermes_tui.ui.draw.lines import Line, clip, cursor_row, fit, joined, spread, width_of
from hermes_tui.ui.draw.theme import status_glyph, status_style
from hermes_tui.ui.swarms import overview, timeline
from hermes_tui.ui.swarms.source import Graph

RAIL = "dim"
INLET = 6
ONE_ROW_FROM = 70
"""From this width a member's why can share its row, if the members need the room."""
TIMELINE_FROM = 40


class GraphRows:
    """For one frame. `lit`: the graph has the keys."""

    def __init__(self, graph: Graph, width: int, height: int, now: float, *, lit: bool) -> None:
        self._graph, self._rails = graph, graph.rails
        self._width, self._now, self._lit = width, now, lit
        self._roomy = width < ONE_ROW_FROM or rows_needed(graph, 2) <= height
        self._overflows = rows_needed(graph, 1 + self._roomy) > height
        share = 3 if width >= 90 and self._roomy else 5
        self._bars = width // share if graph.axis and width >= TIMELINE_FROM else 0
        self._body = width - 2 - self._rails.width - (self._bars and self._bars + 1)

    def item(self, at: int) -> list[Line]:
        """A member's rows, after the one on which its line turns back."""
        id = self._rails.ids[at]
        member = self._graph.members.get(id)
        selected = at == self._graph.member_cursor.at
        rows = self._member(at, member, selected) if member else [self._root(selected)]
        drawn = [cursor_row(row, self._width, selected and self._lit) for row in rows]
        if selected and not self._lit:
            drawn[0] = (("▸", "accent"), *drawn[0][1:])
        feed = self._rails.feeds[at]
        if feed.sources and feed.first == at:
            drawn.insert(0, cursor_row(self._turn(at), self._width, False))
        return drawn

    def heading(self) -> list[Line]:
        """The row above the members, with the timeline's axis."""
        axis = self._graph.axis
        room = self._width - 2 - (self._bars and self._bars + 1)
        left = fit(self._stages() if self._overflows else (), room, ("─", "faint"))
        if not (axis and self._bars):
            return [left]
        return [(*left, (" ", ""), *timeline.heading(axis, self._bars, self._now))]

    def _stages(self) -> Line:
        """A swarm in one row, for when its end is out of view."""
        graph = self._graph
        if graph.gate is None:
            return ()
        topology = graph.swarm.topology
        spans = [(text.count(len(topology.worker_ids), "worker"), "dim")]
        for id in filter(None, (topology.verifier_id, topology.synthesizer_id)):
            status, role = graph.members[id].task.status, graph.members[id].role
            spans += (" → ", RAIL), (f"{status_glyph(status)} {role}", status_style(status))
        return (*spans, (" ", ""))

    def _root(self, selected: bool) -> Line:
        root = self._graph.swarm.root
        workers = text.count(len(self._graph.swarm.topology.worker_ids), "worker")
        return (
            ("◉ ", "accent"),
            ("Root", "bold" if selected else ""),
            (f"  {root.id} · {workers}", "dim"),
        )

    def _member(self, at: int, member: Member, selected: bool) -> list[Line]:
        rails, task, room = self._rails, member.task, self._body - INLET
        card = self._graph.cards.get(task.id)
        why = draw.why_row(card.why) if card else ()
        style = "bold" if selected else "soft" if task.status in (*FINISHED, MISSING) else ""
        title, outlet = draw.title(task, style), rails.outlet(at)
        line = "─" if outlet.startswith("─") else " "
        rail = "good" if task.status == "done" else RAIL
        if self._roomy:
            facts = self._facts(member, room)
            words = (*clip(title, room - width_of(facts) - 3), (" ", ""))
            middle = spread(words, ((" ", ""), *facts, (" ", "")), room, (line, "faint"))
        else:
            share = min(room * 2 // 5, 40)
            words = (*fit(title, share), (" ", ""), *clip(why, room - share - 2), (" ", ""))
            middle = fit(words, room, (line, "faint"))
        first = (
            (rails.inlet(at), RAIL),
            (f"{status_glyph(task.status)} ", status_style(task.status)),
            *middle,
            (outlet[:1], rail),
            (outlet[1:], RAIL),
            *self._bar(member),
        )
        further = [why] * self._roomy + list(self._log(task.id))
        left, right = (rails.under_inlet(at), RAIL), (rails.under_outlet(at), RAIL)
        return [first, *((left, *fit(row, room), right) for row in further)]

    def _facts(self, member: Member, room: int) -> Line:
        task = member.task
        role = "" if member.role in ("worker", "subtask") else member.role
        who = f"@{text.line(task.assignee, 14)}" if task.assignee else ""
        status = ((text.line(task.status, 12), status_style(task.status)),)
        parts = (((role, "violet"),), ((who, "dim"),), status)
        return joined(parts[0 if room >= 54 else 1 if room >= 42 else 2 :], (" ", ""))

    def _bar(self, member: Member) -> Line:
        axis = self._graph.axis
        if not (axis and self._bars):
            return ()
        return ((" ", ""), *timeline.bar(member, axis, self._bars, self._now))

    def _log(self, id: str) -> Iterator[Line]:
        if end := self._graph.log_ends.get(id):
            from hermes_tui.ui.draw.ansi import AnsiLines

            for row in end.split("\n")[-3 if self._roomy else -1 :]:
                yield (("▎ ", "alert"), *AnsiLines().decode(row))

    def _turn(self, at: int) -> Line:
        graph, rails, feed = self._graph, self._rails, self._rails.feeds[at]
        sources = (graph.members[rails.ids[source]] for source in sorted(feed.sources))
        label: Line = ()
        if feed.route == "named":
            names = ", ".join(text.line(member.task.title, 30) for member in sources)
            label = ((f"after {names}", "dim"),)
        elif len(feed.sources) > 1:
            done = sum(member.task.status in FINISHED for member in sources)
            label = ((f"{done:,} of {len(feed.sources):,} done", "dim"),)
        elif graph.gate and next(sources).role == "verifier":
            label = (overview.verdict(graph.gate),)
        if feed.route == "lane":
            words = ((" ", ""), *label, (" ", "")) if label else ()
            left = fit((("╭────", RAIL), *words), self._body, ("─", RAIL))
        else:
            start = "    ▼ " if feed.route == "straight" else "╭╌╌╌╌ "
            left = fit(((start, RAIL), *label), self._body)
        return (*left, (rails.turn(at), RAIL))


def rows_needed(graph: Graph, pitch: int) -> int:
    """For the whole graph at `pitch` rows a member, without the ends of logs."""
    return len(graph.rails.ids) + (pitch - 1) * len(graph.members) + graph.rails.turns
