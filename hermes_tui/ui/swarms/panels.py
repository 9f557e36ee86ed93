"""Places the list, the graph and the blackboard, and renders each in its frame."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from textual.geometry import Region

from hermes_tui.model.swarm import Overview
from hermes_tui.ui.draw.lines import Line, beside, clip, fit, frame, padded, width_of, wrap
from hermes_tui.ui.swarms import blackboard, overview
from hermes_tui.ui.swarms.cursor import Cursor
from hermes_tui.ui.swarms.graph import GraphRows, rows_needed
from hermes_tui.ui.swarms.source import Graph

Panel = Literal["list", "graph", "blackboard"]
PANELS: tuple[Panel, ...] = ("list", "graph", "blackboard")
THREE_FROM, BESIDE_FROM, STACKED_FROM = 160, 110, 14
LIST_WIDTH = 32
ROOMY_FROM = 16


class Picture(NamedTuple):
    overviews: Sequence[Overview]
    list_cursor: Cursor
    graph: Graph
    focus: Panel
    now: float
    key: Callable[[str], str]
    """The key of an action."""


def places(picture: Picture, width: int, height: int) -> dict[Panel, Region]:
    """Where three do not fit, the list shows only while it has the keys."""
    choosing = picture.focus == "list"
    if width >= BESIDE_FROM:
        left = LIST_WIDTH if choosing or width >= THREE_FROM else 0
        right = 0 if choosing and width < THREE_FROM else (width - left) * 2 // 5
        spots = (
            Region(0, 0, left, height),
            Region(left, 0, width - left - right, height),
            Region(width - right, 0, right, height),
        )
    elif height < STACKED_FROM:
        return {picture.focus: Region(0, 0, width, height)}
    else:
        above = min(2 * len(picture.overviews) + 2, height // 2) if choosing else 0
        needed = rows_needed(picture.graph, 2) + 6
        below = 0 if choosing else max(height - needed, height // 3)
        spots = (
            Region(0, 0, width, above),
            Region(0, above, width, height - above - below),
            Region(0, height - below, width, below),
        )
    return {panel: spot for panel, spot in zip(PANELS, spots, strict=True) if spot.area}


def rows(picture: Picture, width: int, height: int) -> list[Line]:
    spots = places(picture, width, height)
    blocks = [_PANELS[panel](picture, *spot.size) for panel, spot in spots.items()]
    return beside(*blocks) if width >= BESIDE_FROM else [row for block in blocks for row in block]


def graph_heading(picture: Picture, width: int, height: int) -> tuple[list[Line], GraphRows]:
    """The rows that stay above the members, and what draws those."""
    head = overview.summary(picture.graph, width - 4)[: max(0, height - 5)]
    lit, room = picture.focus == "graph", height - 3 - len(head)
    members = GraphRows(picture.graph, width - 2, room, picture.now, lit=lit)
    return padded(head + members.heading() * bool(head), width), members


def _list(picture: Picture, width: int, height: int) -> list[Line]:
    cursor, lit = picture.list_cursor, picture.focus == "list"
    gap = [fit((), width - 2)] * (height >= ROOMY_FROM)

    def item(at: int) -> list[Line]:
        each, selected = picture.overviews[at], at == cursor.at
        return overview.list_rows(each, width - 2, picture.now, selected=selected, lit=lit) + gap

    key = picture.key
    keys = [f"{key('down')} {key('up')} switch", f"{key('right')} graph"]
    body = cursor.window(item, height - 2)
    return _framed(body, width, height, (("Swarms", "bold"),), (), keys, cursor, lit)


def _graph(picture: Picture, width: int, height: int) -> list[Line]:
    graph, key, lit = picture.graph, picture.key, picture.focus == "graph"
    head, members = graph_heading(picture, width, height)
    body = head + graph.member_cursor.window(members.item, height - 2 - len(head))
    corner = ((f"{graph.swarm.topology.kind} {picture.list_cursor.place}", "dim"),)
    title = clip(((overview.name(graph.swarm.root.title), "bold"),), width - width_of(corner) - 7)
    keys = [
        f"{key('left')} swarms",
        f"{key('right')} blackboard",
        f"{key('open')} detail, then {key('right')} card",
    ]
    return _framed(body, width, height, title, corner, keys, graph.member_cursor, lit)


def _blackboard(picture: Picture, width: int, height: int) -> list[Line]:
    graph, key, lit = picture.graph, picture.key, picture.focus == "blackboard"
    cursor, roomy, now = graph.post_cursor, height >= ROOMY_FROM, picture.now

    def item(at: int) -> list[Line]:
        selected = lit and at == cursor.at
        return blackboard.item(graph, at, width - 2, now, roomy=roomy, selected=selected)

    nothing = ((f"Nothing is posted yet. {key('post')} posts a key and a value.", "dim"),)
    body = cursor.window(item, height - 2) or padded(wrap(nothing, width - 4), width)
    keys = [f"{key('open')} read in full", f"{key('left')} graph", f"{key('post')} post"]
    title, corner = blackboard.title(graph), blackboard.news(graph, now)
    return _framed(body, width, height, title, corner, keys, cursor, lit)


def _framed(
    body: list[Line],
    width: int,
    height: int,
    title: Line,
    corner: Line,
    keys: list[str],
    cursor: Cursor,
    lit: bool,
) -> list[Line]:
    """The panel that has the keys says in its lower edge what they do."""
    bar = cursor.thumb(height - 2)
    parts = [*keys * lit, *[cursor.place] * bool(bar)]
    while len(parts) > 1 and len(" · ".join(parts)) > width - 4:
        del parts[-1 - bool(bar)]
    foot = ((" · ".join(parts), "dim"),) if parts else ()
    border = "accent" if lit else "faint"
    return frame(body, width, height, title, corner=corner, foot=foot, border=border, thumb=bar)


_PANELS = {"list": _list, "graph": _graph, "blackboard": _blackboard}
