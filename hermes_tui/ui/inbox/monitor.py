"""Follows what waits on a person on all boards, for the Inbox tab, its badge and the alerts."""

import asyncio
import time
from typing import TYPE_CHECKING

from hermes_tui.store.kanban.inbox import Entry, Item
from hermes_tui.store.kanban.inbox_feed import InboxFeed
from hermes_tui.store.watch import Watcher
from hermes_tui.ui.inbox import alerts
from hermes_tui.ui.inbox.tab import InboxTab

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp

SETTLE = 0.3
"""A second look follows a file event, since the commit may not have been visible yet."""


class InboxMonitor:
    def __init__(self, app: "HermesApp") -> None:
        self.app = app
        self.entries: list[Entry] | None = None
        """None until the boards have been read."""
        self.version = 0
        """Rises whenever an item may have changed."""
        self.problems: list[str] = []
        self.boards = 1
        self._feed = InboxFeed(app.session.home, app.session.clock)
        self._hint = asyncio.Event()
        self._refreshing = asyncio.Lock()
        self._tab: InboxTab | None = None

    def tab(self) -> InboxTab:
        self._tab = InboxTab(self)
        return self._tab

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        watcher = Watcher(
            self._feed.targets,
            lambda from_file: loop.call_soon_threadsafe(self._wake, from_file),
            step_ms=100,
            quiet=5,
        )
        watcher.start()
        self.app.on_board_change.append(self._hint.set)
        try:
            while True:
                self._hint.clear()
                started = time.monotonic()
                await self.refresh()
                # While the tab is hidden only a count depends on this, so it takes less time.
                rest = 4 if self.app.tab is self._tab else 40
                await asyncio.sleep(min(1.0, rest * (time.monotonic() - started)))
                await self._hint.wait()
        finally:
            watcher.stop()
            await asyncio.to_thread(self._feed.close)  # it waits for a read under way

    def _wake(self, from_file: bool) -> None:
        self._hint.set()
        if from_file:
            asyncio.get_running_loop().call_later(SETTLE, self._hint.set)

    async def refresh(self) -> None:
        async with self._refreshing:
            if waiting := await asyncio.to_thread(self._feed.read, self.app.session.scene):
                self.entries, news, self.problems, self.boards = waiting
                self.version += 1
                self._show_count(len(self.entries))
                if self.app.tab is self._tab:
                    self._tab.request()
                if first := news and await self.items([min(news)]):
                    self._tell(alerts.announcement(first[0], len(news)))

    async def first_read(self) -> None:
        if self.entries is None:
            await self.refresh()

    async def items(self, entries: list[Entry]) -> list[Item]:
        return await asyncio.to_thread(self._feed.items, entries, self.app.session.scene)

    def _show_count(self, count: int) -> None:
        app = self.app
        badge = (f"{count:,}" if count else "") + ("?" if self.problems else "")
        if badge != app.header.badges.get("inbox", (None,))[0]:
            app.send_to_terminal(alerts.window_title(count))
        app.set_badge("inbox", badge, "alert" if self.problems else "bold ask")

    def _tell(self, message: str) -> None:
        app = self.app
        app.send_to_terminal(alerts.notification(message, app.session.home.env))
        if app.tab is not self._tab and len(app.screen_stack) == 1:  # never over a prompt
            app.notify(message, title="Needs you", severity="warning", markup=False)
