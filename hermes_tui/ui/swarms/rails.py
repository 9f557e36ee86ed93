"""Lays a graph out from top to bottom, a member at a time, with the lines between them.

Members that wait on the same others stand together, and one line feeds them. It gathers from its
sources in a lane on the right, turns back above the first of them, and fans out on the left:

    ├─▶ a ──╮
    ╰─▶ b ──┤
    ╭───────╯
    ╰─▶ c
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

MOST_LANES = 6
Shape = Sequence[tuple[str, int, tuple[str, ...]]]
"""Each member's id, layer and parents, in the order of the layers."""


class Feed(NamedTuple):
    """The line into the members from `first` to `last`."""

    first: int
    last: int
    sources: frozenset[int]
    route: Literal["none", "root", "straight", "lane", "named"]
    """`straight` drops from the member just above. `named` found no lane, and lists its sources."""
    lane: int = -1


class Rails:
    def __init__(self, shape: Shape, root_id: str | None) -> None:
        """With a `root_id`, that comes first and feeds the first layer."""
        self.shape = shape
        self.ids = [root_id] if root_id else []
        self.feeds = [Feed(0, 0, frozenset(), "none")] * len(self.ids)
        """By place."""
        self._lanes: list[dict[int, Feed]] = []
        places: dict[str, int] = {}
        for (layer, parents), ids in _groups(shape).items():
            sources = frozenset(places[id] for id in parents if id in places)
            feed = Feed(len(self.ids), len(self.ids) + len(ids) - 1, sources, "none")
            if sources:
                feed = self._route(feed)
            elif root_id and not layer:
                feed = feed._replace(route="root")
            places |= {id: at for at, id in enumerate(ids, feed.first)}
            self.ids += ids
            self.feeds += [feed] * len(ids)
        self.width = 2 * len(self._lanes)
        self.turns = len({feed.first for feed in self.feeds if feed.sources})

    def _route(self, feed: Feed) -> Feed:
        if feed.first == feed.last and feed.sources == {feed.first - 1}:
            return feed._replace(route="straight")
        start = min(feed.sources)
        free = (n for n, lane in enumerate(self._lanes) if next(reversed(lane)) < start)
        number = next(free, len(self._lanes))
        if number == MOST_LANES:
            return feed._replace(route="named")
        if number == len(self._lanes):
            self._lanes.append({})
        feed = feed._replace(route="lane", lane=number)
        self._lanes[number] |= dict.fromkeys(range(start, feed.first), feed)
        return feed

    def inlet(self, at: int) -> str:
        """What stands left of a member."""
        feed = self.feeds[at]
        if feed.route in ("none", "straight"):
            return "    "
        return "╰─▶ " if at == feed.last else "├─▶ "

    def under_inlet(self, at: int) -> str:
        """What stands left of a member's further rows, and under its glyph."""
        drops = at + 1 < len(self.ids) and self.feeds[at + 1].route == "straight"
        return ("│   " if self.inlet(at)[0] == "├" else "    ") + ("│ " if drops else "  ")

    def outlet(self, at: int) -> str:
        """The lanes beside a member. It starts with a line if the member feeds any."""
        passing = [lane.get(at) for lane in self._lanes]
        fed = [n for n, feed in enumerate(passing) if feed and at in feed.sources]
        furthest, cells = max(fed, default=-1), ""
        for n, feed in enumerate(passing):
            line = "─" if n <= furthest else " "
            if n in fed:
                joins = "┼┤" if self._lanes[n].get(at - 1) is feed else "┬╮"
                cells += line + joins[n == furthest]
            else:
                cells += line + ("│" if feed else line)
        return cells

    def under_outlet(self, at: int) -> str:
        return "".join(" │" if at in lane else "  " for lane in self._lanes)

    def turn(self, at: int) -> str:
        """The lanes on the row above a feed's first member, where its own lane turns back."""
        above, lane = self.under_outlet(at - 1), self.feeds[at].lane
        if lane < 0:
            return above
        return above[: 2 * lane + 1].replace(" ", "─") + "╯" + above[2 * lane + 2 :]


def _groups(shape: Shape) -> dict[tuple[int, frozenset[str]], list[str]]:
    """By layer and parents. A parent that another parent already waits on needs no line."""
    bits = {id: 1 << at for at, (id, _, _) in enumerate(shape)}
    ancestors: dict[str, int] = {}
    groups: dict[tuple[int, frozenset[str]], list[str]] = {}
    for id, layer, parents in shape:
        implied = direct = 0
        for parent in parents:
            implied |= ancestors.get(parent, 0)
            direct |= bits[parent]
        ancestors[id] = implied | direct
        needed = frozenset(parent for parent in parents if not implied & bits[parent])
        groups.setdefault((layer, needed), []).append(id)
    return groups
