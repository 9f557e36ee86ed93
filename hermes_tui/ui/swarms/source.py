"""What the tab knows of the swarm that it shows, and how that is kept up to date."""

from collections.abc import Callable

from hermes_tui.model.scene import Scene
from hermes_tui.model.swarm import TOPOLOGY, Entry, Swarm, failed_silently, swarm_topology
from hermes_tui.model.task import Comment
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.cards import Card, cards_named
from hermes_tui.store.kanban.detail import log_end
from hermes_tui.ui.swarms import timeline
from hermes_tui.ui.swarms.cursor import Cursor
from hermes_tui.ui.swarms.rails import Rails

Post = Entry | Comment
"""A key of the blackboard, or a note."""
Closer = tuple[dict[str, Card], dict[str, str]]
"""Some members' cards, and the ends of their logs."""


class Graph:
    """All that follows from the members is worked out when they change, not in each frame."""

    def __init__(self, swarm: Swarm) -> None:
        self.swarm = swarm
        self.member_cursor, self.post_cursor = Cursor(), Cursor()
        self.cards: dict[str, Card] = {}
        """Of the members in view only."""
        self.log_ends: dict[str, str] = {}
        self.previews: dict[int, str] = {}
        """The start of each value that has been drawn, by comment."""
        self.rails = Rails((), None)
        self._take_members()
        self._take_posts()
        if self.held_up_by:
            self.member_cursor.go_to(self.held_up_by[0].task.id)

    def take(self, swarm: Swarm) -> None:
        before, self.swarm = self.swarm, swarm
        if swarm.members is not before.members:
            self._take_members()
        if swarm.blackboard is not before.blackboard:
            self._take_posts()

    def job(self, height: int, scene: Scene | None, *, again: bool) -> Callable[[Board], Closer]:
        """Reads the members that `height` rows can show; only the new ones, unless `again`."""
        wanted = {*self.member_cursor.within_reach(height)}
        wanted |= {member.task.id for member in self.held_up_by[:1]}
        cards = {} if again else {id: self.cards[id] for id in wanted & self.cards.keys()}
        logs = {id: end for id, end in self.log_ends.items() if id in cards}
        new = wanted - cards.keys()
        silent = [id for id in new if id in self.members and failed_silently(self.members[id])]

        def read(board: Board) -> Closer:
            found = cards_named(board, new, scene) if new else {}
            return cards | found, logs | {id: log_end(board, id) for id in silent}

        return read

    def _take_members(self) -> None:
        swarm = self.swarm
        self.members = {member.task.id: member for member in swarm.members}
        self.progress, self.held_up_by, self.gate = swarm.progress, swarm.held_up_by, swarm.gate
        self.axis = timeline.axis_of(swarm.members, self.progress.finished)
        shape = [(id, member.layer, member.parents) for id, member in self.members.items()]
        if shape != self.rails.shape:
            root_id = swarm.root.id
            self.rails = Rails(shape, None if root_id in self.members else root_id)
            self.member_cursor.take(self.rails.ids)

    def _take_posts(self) -> None:
        entries, self.notes = self.swarm.blackboard
        own = entries.get(TOPOLOGY)
        drawn = own if own and swarm_topology(self.swarm.root.id, own.value) else None
        self.entries = [entry for entry in entries.values() if entry is not drawn]
        self.latest = max(self.entries, key=lambda entry: entry.comment_id, default=None)
        self.posts: list[Post] = [*self.entries, *self.notes]
        self.previews.clear()
        ids = [f"={entry.key}" for entry in self.entries] + [f"#{note.id}" for note in self.notes]
        self.post_cursor.take(ids)
