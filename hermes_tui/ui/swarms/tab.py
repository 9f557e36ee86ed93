"""The Swarms tab: one swarm or decomposed task as a graph, beside its blackboard."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual import events

from hermes_tui.model.errors import Missing, Refused
from hermes_tui.model.swarm import Entry, Overview
from hermes_tui.store.kanban.cards import Card
from hermes_tui.ui import offers
from hermes_tui.ui.chrome import Hint, hint_row
from hermes_tui.ui.dialogs.dialog import Reader
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, Span, centred, plain
from hermes_tui.ui.swarms import blackboard, panels
from hermes_tui.ui.swarms.cursor import Cursor
from hermes_tui.ui.swarms.panels import PANELS, Panel, Picture
from hermes_tui.ui.swarms.source import Graph
from hermes_tui.ui.tab import TaskTab

if TYPE_CHECKING:
    from hermes_tui.ui.swarms.monitor import SwarmMonitor

PANE_FROM = 34
"""In fewer rows the detail pane shows only when it is enlarged."""


class SwarmTab(TaskTab):
    DEFAULT_CSS = "SwarmTab.low > DetailPane { display: none; }"

    def __init__(self, monitor: "SwarmMonitor") -> None:
        super().__init__(Canvas(self._rows))
        self._monitor = monitor
        self._overviews: Sequence[Overview] = ()
        self._list = Cursor()
        self._graph: Graph | None = None
        self._changes = self._changes_read = 0
        """A key that moves the cursor reads only what comes into view, unless these differ."""
        self._height = monitor.app.size.height
        self._panel: Panel = "graph"

    # Reading

    @property
    def card(self) -> Card | None:
        graph = self._graph
        return graph.cards.get(graph.member_cursor.id or "") if graph else None

    async def reload(self) -> None:
        self._changes += 1
        await asyncio.wait([self.request()])

    def forget_board(self) -> None:
        self._overviews, self._list = (), Cursor()
        self._show_nothing()

    async def read(self) -> None:
        session, live = self.app.session, self.app.session.live
        if self._graph is None or self._monitor.outdated:
            await self._monitor.refresh()
        self._take_overviews()
        changes = self._changes
        graph = await self._read_graph(again=changes != self._changes_read)
        if graph is None or live is not session.live:
            self._show_nothing()
            return
        closer = graph.job(self._height, session.scene, again=changes != self._changes_read)
        detail = self.pane.job(graph.member_cursor.id or "")
        (graph.cards, graph.log_ends), shown = await live.read(lambda b: (closer(b), detail(b)))
        self._graph, self._changes_read = graph, changes
        self.pane.take(shown)

    def _show_nothing(self) -> None:
        self._graph = None
        self.pane.take(None)
        self.do_back()

    def _take_overviews(self) -> None:
        found = self._monitor.overviews or ()
        if found is self._overviews:
            return
        held, self._overviews = self._list.id, found
        self._list.take([each.topology.root_id for each in found])
        if held != self._list.id and (first := self._monitor.first_to_show):
            self._list.go_to(first.root_id)

    async def _read_graph(self, *, again: bool) -> Graph | None:
        if not self._overviews:
            return None
        topology = self._overviews[self._list.at].topology
        graph = self._graph if self._graph and self._graph.swarm.topology == topology else None
        if graph and not again:
            return graph
        try:
            swarm = await self.app.session.read(self._monitor.follower(topology).read)
        except Refused:  # the root was deleted, as the monitor is about to find
            return None
        if graph is None:
            return Graph(swarm)
        graph.take(swarm)
        return graph

    async def jump(self, task_id: str) -> None:
        """Show the graph that a task is the root of, or else one that it is a member of."""
        await self._monitor.refresh(force=True)
        await self.settled()
        self._take_overviews()
        found = [each.topology for each in self._overviews]
        roots = [each.root_id for each in found if each.root_id == task_id]
        roots += (each.root_id for each in found if task_id in each.roles)
        if not roots:
            raise Refused(f"{task_id} is part of no swarm.")
        self._list.go_to(roots[0])
        self._panel = "graph"
        await self.reload()
        if self._graph:
            self._graph.member_cursor.go_to(task_id)
        await asyncio.wait([self.request()])

    # Keys

    def _cursor(self, panel: Panel) -> Cursor:
        if panel == "list" or self._graph is None:
            return self._list
        return self._graph.member_cursor if panel == "graph" else self._graph.post_cursor

    def move_cursor(self, rows: int) -> None:
        self._cursor(self._panel).move(rows)

    async def move(self, rows: int) -> None:
        if self._panel != "list" and self._graph and self._graph.swarm.root.id != self._list.id:
            await self.settled()  # the key is meant for the swarm that is on its way
        if self._panel == "blackboard" and not self.pane.enlarged:
            self.move_cursor(rows)
            self.listing.repaint()
        else:
            await super().move(rows)

    def page_rows(self) -> int:
        return super().page_rows() if self.pane.enlarged else self._cursor(self._panel).page

    def _focus_on(self, panel: Panel) -> None:
        self._panel = panel
        self.listing.repaint()

    def do_left(self) -> None:
        if self.pane.enlarged:
            super().do_open()
        else:
            self._focus_on(PANELS[max(0, PANELS.index(self._panel) - 1)])

    async def do_right(self) -> None:
        await self.settled()
        if not self.pane.enlarged:
            self._focus_on(PANELS[min(len(PANELS) - 1, PANELS.index(self._panel) + 1)])
        elif card := self.card:
            super().do_open()
            await self.app.jump(card.task.id)

    def do_open(self) -> None:
        if self._panel == "list":
            self._focus_on("graph")
        elif self._panel == "blackboard":
            self.app.spawn(self._read_in_full())
        else:
            super().do_open()

    def do_back(self) -> None:
        super().do_back()
        self._focus_on("graph")

    def do_next_page(self) -> None:
        if self.has_class("low") and not self.pane.enlarged:
            self._panel = "graph"
            super().do_open()
        else:
            super().do_next_page()

    async def _read_in_full(self) -> None:
        graph, now = self._graph, self.app.session.clock()
        if graph and graph.posts:
            post = graph.posts[graph.post_cursor.at]
            whole = await asyncio.to_thread(blackboard.full_text, post)
            title = post.key if isinstance(post, Entry) else "Note"
            await self.app.push_screen(
                Reader(title, lambda w: blackboard.in_full(post, whole, w, now), source=whole)
            )

    def hints(self) -> list[Hint] | None:
        if not self.pane.enlarged:
            return None
        key = self.app.keymap.shown
        card, back = Hint(key("right"), "Go to its card"), Hint(key("back"), "Back")
        return [card, *offers.footer_hints(self.app), back]

    # The mouse

    def _under(self, event: events.MouseEvent) -> tuple[Panel, int] | None:
        """The panel under the pointer, and the row among its items."""
        picture = self._picture()
        if picture and not self.pane.enlarged:  # a wheel event does not name its widget
            point = event.screen_offset - self.listing.region.offset
            for panel, spot in panels.places(picture, *self.listing.size).items():
                if spot.contains_point(point):
                    head = panels.graph_heading(picture, *spot.size)[0] if panel == "graph" else ()
                    return panel, point.y - spot.y - 1 - len(head)
        return None

    async def on_click(self, event: events.Click) -> None:
        if under := self._under(event):
            self._panel, row = under
            self._cursor(self._panel).click(row)
            await self.moved()
            if event.chain == 2:
                self.do_open()

    async def _wheel(self, event: events.MouseEvent, items: int) -> None:
        if under := self._under(event):
            self._panel = under[0]
            await self.move(items)

    async def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        await self._wheel(event, 1)

    async def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        await self._wheel(event, -1)

    # Drawing

    def on_resize(self) -> None:
        self.set_class(self.size.height < PANE_FROM, "low")

    def banner(self) -> Span | None:
        problem = self._monitor.problem
        return (f"This view is stale. {problem}", "alert") if problem and self._graph else None

    def _picture(self) -> Picture | None:
        now, key = self.app.session.clock(), self.app.keymap.shown
        if self._graph is None:
            return None
        return Picture(self._overviews, self._list, self._graph, self._panel, now, key)

    def _rows(self, width: int, height: int) -> list[Line]:
        if height > self._height:  # more members have come into view than were read
            self.request()
        self._height = height
        picture = self._picture()
        if picture is None:
            return centred(self._nothing(), width, height)
        return panels.rows(picture, width, height)

    def _nothing(self) -> list[Line]:
        problem = self._monitor.problem or self.app.session.live.problem
        if isinstance(problem, Missing):
            return [plain(problem, "soft")]
        if problem:
            return [(("The swarms cannot be read", "bold alert"),), (), plain(problem, "soft")]
        if self._monitor.overviews != []:
            return [(("Reading the board…", "dim"),)]
        offer = hint_row([Hint(self.app.keymap.shown("new_swarm"), "New swarm")])
        return [(("This board has no swarm and no decomposed task.", "soft"),), (), offer]
