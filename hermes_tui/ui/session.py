"""What the app works on: the home, the open board, and the ways to read and write any board.

This does not import Textual, so that the board can be sorted while Textual loads.
"""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from hermes_tui.model.errors import Busy, Failure
from hermes_tui.model.scene import Dispatcher, Scene
from hermes_tui.store.config import Config
from hermes_tui.store.home import Home
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.feed import Feed, View
from hermes_tui.store.settings import read_settings, settings_path
from hermes_tui.ui.live import LiveBoard

T = TypeVar("T")

LOCK_PATIENCE = 120.0
"""As long as Hermes itself waits for the write lock."""


class Session:
    def __init__(
        self, home: Home, slug: str | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        self.home = home
        self.clock = clock
        self.live = LiveBoard(home, slug, clock)
        self.scene: Scene | None = None
        """What lies outside the database; None until it has been surveyed."""
        self.complaints: list[str] = []
        """Faults in the settings, to be told once the screen is up."""
        self.last_written: str | None = None
        self.writers: set[asyncio.Task[object]] = set()
        """The running tasks that have begun to write."""
        self.locked_out = 0
        """How many writes wait for another program's lock."""
        self.on_locked_out: Callable[[], object] = lambda: None
        self._given_up = 0
        self.first_feed: asyncio.Future[Feed] | None = None
        self.settings = Config(settings_path(home), {}, home.env)
        self.view, self.theme = View(), "dark"
        try:
            self.settings = read_settings(home)
            by_assignee = _choice(self.settings, "view.lanes", "status", "assignee") == "assignee"
            archived = self.settings.flag("view.archived", False)
            self.view = View(archived=archived, by_assignee=by_assignee)
            self.theme = _choice(self.settings, "view.theme", "dark", "light")
        except Failure as failure:
            self.complaints.append(str(failure))

    @property
    def slug(self) -> str:
        return self.live.paths.slug

    def dispatcher(self, slug: str | None = None) -> Dispatcher | None:
        """Of one board, since a daemon may serve only some."""
        return self.scene and self.scene.on(slug or self.slug).dispatcher

    @property
    def profiles(self) -> tuple[str, ...]:
        return self.scene.profiles if self.scene else tuple(self.home.profiles())

    async def prefetch(self) -> None:
        """Set the board's thread sorting, and return while it works."""
        await self.live.check()
        self.first_feed = asyncio.ensure_future(self.live.read(lambda b: Feed(b, self.view)))
        await asyncio.sleep(0)

    async def read(self, job: Callable[[Board], T], slug: str | None = None) -> T:
        """For quick reads. They queue behind one another on the open board's thread."""
        if slug in (None, self.slug):
            return await self.live.read(job)
        return await self.read_aside(job, slug)

    async def read_aside(self, job: Callable[[Board], T], slug: str | None = None) -> T:
        """For slow reads: a thread and connection of their own, interrupted if cancelled."""
        opened: list[Board] = []
        slug = slug or self.slug

        def run() -> T:
            with Board(self.home, slug, wait=2, clock=self.clock) as board, board.reading():
                opened.append(board)
                return job(board)

        try:
            return await asyncio.to_thread(run)
        except asyncio.CancelledError:
            for board in opened:
                board.interrupt()
            raise

    async def write(self, operation: Callable[[Board], T], slug: str | None = None) -> T:
        """Run one store operation off the event loop.

        It waits for the lock in short turns. To stop it, call `give_up`: cancelling it would leave
        unknown whether it was written.
        """
        slug = self.last_written = slug or self.slug

        def run() -> T:
            with Board(self.home, slug, write=True, wait=0.5, clock=self.clock) as board:
                return operation(board)

        if (task := asyncio.current_task()) and task not in self.writers:
            self.writers.add(task)
            task.add_done_callback(self.writers.remove)
        deadline, given_up, waiting = time.monotonic() + LOCK_PATIENCE, self._given_up, False
        try:
            while True:
                try:
                    result = await asyncio.to_thread(run)
                    self.live.version += 1  # the next read must not wait for the file event
                    return result
                except Busy as busy:
                    if given_up != self._given_up or time.monotonic() > deadline:
                        raise Busy(f"Nothing was written. {busy}") from None
                if not waiting:
                    waiting = True
                    self._count_locked_out(1)
        finally:
            if waiting:
                self._count_locked_out(-1)

    def give_up(self) -> None:
        """Have the writes that wait for a lock fail after their present turn."""
        self._given_up += 1

    def _count_locked_out(self, more: int) -> None:
        self.locked_out += more
        self.on_locked_out()


def _choice(settings: Config, key: str, *choices: str) -> str:
    value = settings.text(key, choices[0]).lower()
    if value not in choices:
        raise Failure(f"{key} in {settings.path} must be {' or '.join(choices)}.")
    return value
