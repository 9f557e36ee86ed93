"""The app: its tabs, the way from a key to an action, and keeping up with the board."""

import asyncio
import gc
import inspect
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from textual import events
from textual.app import ComposeResult

from hermes_tui.model.errors import Failure, Missing, Refused
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.settings import save_settings
from hermes_tui.ui import chrome, offers
from hermes_tui.ui.actions import Action
from hermes_tui.ui.board.tab import BoardTab
from hermes_tui.ui.chrome import Hint
from hermes_tui.ui.drafts import Drafts
from hermes_tui.ui.draw.canvas import Canvas
from hermes_tui.ui.draw.lines import Line, Span
from hermes_tui.ui.draw.passage import Passage
from hermes_tui.ui.draw.theme import NO_COLOUR, THEMES, textual_theme
from hermes_tui.ui.header import Header
from hermes_tui.ui.keymap import Keymap
from hermes_tui.ui.live import LiveBoard
from hermes_tui.ui.session import Session
from hermes_tui.ui.shell import Shell
from hermes_tui.ui.tab import Tab

# Imported only after the first paint. A monitor is made with the app; its `run()` keeps the
# tab's badge current for as long as the app runs, and its `tab()` builds the tab.
MONITORS = {
    "inbox": "inbox.monitor:InboxMonitor",
    "swarms": "swarms.monitor:SwarmMonitor",
    "cron": "cron.monitor:CronMonitor",
}
AGES_REFRESH = 5.0
"""Seconds between reads of an unchanged board, for the ages and deadlines on its cards."""


def load(name: str) -> Any:
    module, attribute = name.split(":")
    return getattr(import_module(f"hermes_tui.ui.{module}"), attribute)


class HermesApp(Shell):
    CSS_PATH = Path(__file__).with_name("app.tcss")
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    ALLOW_SELECT = False

    def __init__(self, session: Session, welcome: str = "") -> None:
        colourless = bool(os.environ.get("NO_COLOR"))
        if not colourless:
            os.environ.pop("NO_COLOR", None)  # Textual would obey an empty one
        super().__init__(ansi_color=colourless)
        self.animation_level = "none"
        self.session = session
        self.keymap = Keymap(session.settings)
        self.drafts = Drafts(session.home)
        self.on_board_change: list[Callable[[], object]] = []
        """Called after each change of the open board."""
        self.board = BoardTab(session)
        self.tab: Tab = self.board
        self.tab_name = "board"
        self.header = Header()
        self.painted = False
        self._tabs: dict[str, Tab] = {"board": self.board}
        self._monitors: dict[str, Any] = {}
        self._banner = Passage(self._banner_rows, 0.15, ground="ground", id="banner")
        self._banner_text: Span | None = None
        self._footer = Canvas(self._footer_rows, ground="surface", id="footer")
        self._following: asyncio.Task[None] | None = None
        self._reloaded_at = 0.0
        self._welcome = welcome
        self._saving = asyncio.Lock()
        for name in THEMES:
            self.register_theme(textual_theme(name))
        self.theme = NO_COLOUR if colourless else session.theme

    def compose(self) -> ComposeResult:
        yield from (self.header, self._banner, self.board, self._footer)

    def on_ready(self) -> None:
        self.spawn(self._start())

    async def _start(self) -> None:
        await asyncio.wait([self.board.reading or self.board.request()])
        shown = asyncio.Event()
        self.board.listing.call_after_refresh(shown.set)
        await shown.wait()
        self.painted = True
        self.board.request()
        gc.freeze()
        gc.enable()
        self._follow()
        await self._look(changed=False)
        if complaints := self.session.complaints + self.keymap.complaints:
            self.tell(" ".join(complaints), "error")
        elif self._welcome:
            self.tell(self._welcome)
        for name in MONITORS:
            await asyncio.to_thread(load, MONITORS[name])
            self.monitor(name)
        self.spawn(self._keep_drafts(), endless=True)

    async def on_unmount(self) -> None:
        await self.stop_work()
        await self.session.live.close()

    # Tabs and boards

    def monitor(self, name: str) -> Any:
        if name not in self._monitors:
            self._monitors[name] = load(MONITORS[name])(self)
            self.spawn(self._monitors[name].run(), endless=True)
        return self._monitors[name]

    def set_badge(self, tab: str, badge: str, style: str = "soft") -> None:
        self.header.badges[tab] = (badge, style)
        self.header.repaint()

    async def show_tab(self, name: str) -> None:
        if name not in self._tabs:
            tab = self._tabs[name] = self.monitor(name).tab()
            tab.display = False
            await self.screen_stack[0].mount(tab, before=self._footer)
        self.tab.display = False
        self.tab, self.tab_name = self._tabs[name], name
        self.tab.display = True
        self.repaint_chrome()
        await self.tab.reload()

    async def open_board(self, slug: str) -> None:
        if slug != self.session.slug:
            await self.reopen_board(slug)

    async def reopen_board(self, slug: str) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        for tab in self._tabs.values():
            await tab.settled()
        before = self.session.live
        self.session.live = LiveBoard(self.session.home, slug, self.session.clock)
        for tab in self._tabs.values():
            tab.forget_board()
        await before.close()
        await self._look(changed=True)
        self._follow()

    async def jump(self, task_id: str, slug: str | None = None) -> None:
        """Show a task on its board."""
        await self.open_board(slug or self.session.slug)
        await self.show_tab("board")
        await self.board.jump(task_id)

    def _follow(self) -> None:
        self._following = self.spawn(self.session.live.follow(self._look), endless=True)

    async def _look(self, changed: bool) -> None:
        now = asyncio.get_running_loop().time()
        due = now - self._reloaded_at > AGES_REFRESH
        surveyed = False
        if due or not changed:
            scene = await asyncio.to_thread(survey, self.session.home)
            surveyed, self.session.scene = scene != self.session.scene, scene
        if changed or surveyed or due or self.session.live.problem:
            self._reloaded_at = now if due else self._reloaded_at
            await self.tab.reload()
            self.repaint_chrome()
        if changed or surveyed or self.session.live.problem:
            for listener in list(self.on_board_change):
                listener()

    # Keys and actions

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and await self._take(event):
            return
        await super().on_event(event)

    async def _take(self, event: events.Key) -> bool:
        """Deal with a key before the next one is looked at. False leaves it to a text field."""
        if event.key == "ctrl+c":
            self.exit()
            return True
        if take_key := getattr(self.screen, "take_key", None):
            return bool(await take_key(event))
        if (taken := await self.tab.take_key(event)) is not None:
            return taken
        if action := self.keymap.action(self.tab_name, event.key, event.character):
            await self.briefly(self.perform(action))
        return True

    async def perform(self, action: Action) -> None:
        if action.needs_task:
            await self.tab.settled()
        if reason := offers.why_not(self, action):
            raise Refused(reason)
        if action.handler:
            outcome = load(action.handler)(self)
        elif action.id.endswith("_tab"):
            outcome = self.show_tab(action.id.removesuffix("_tab"))
        else:
            name = f"do_{action.id}"
            method = getattr(self.tab, name, None) or getattr(self, name, None)
            outcome = method and method()
        if inspect.isawaitable(outcome):
            await outcome

    def do_quit(self) -> None:
        self.exit()

    def do_suspend(self) -> None:
        self.action_suspend_process()

    def do_theme(self) -> None:
        if self.theme not in THEMES:
            raise Refused("NO_COLOR is set, so the terminal's own colours are used.")
        self.theme = THEMES[1 - THEMES.index(self.theme)]
        self.remember(theme=self.theme)

    # What is kept between runs

    def remember(self, **view: object) -> None:
        async def save() -> None:
            async with self._saving:
                await asyncio.to_thread(save_settings, self.session.home, "view", **view)

        if not self.session.home.read_only:
            self.spawn(save())

    async def _keep_drafts(self) -> None:
        told = False
        while True:
            await asyncio.sleep(2)
            try:
                if self.drafts.unsaved:
                    await asyncio.to_thread(self.drafts.save)
            except Failure as failure:
                if not told:
                    self.tell(f"Drafts are kept only until you quit. {failure}", "error")
                told = True

    # The rows around the tab

    def repaint_chrome(self) -> None:
        self.header.repaint()
        self._footer.repaint()
        if (message := self._banner_message()) != self._banner_text:
            self._banner_text = message
            self._banner.renew()

    def _banner_message(self) -> Span | None:
        problem, scene = self.session.live.problem, self.session.scene
        if self.tab_name in ("board", "swarms"):
            if problem and self.board.subject:
                return (f"This view is stale. {problem}", "alert")
            if scene and not scene.dispatcher.healthy and not isinstance(problem, Missing):
                return (scene.dispatcher.evidence, "warn")
        return self.tab.banner()

    def _banner_rows(self, width: int) -> list[Line]:
        return list(chrome.banner(self._banner_text, width))

    def _footer_rows(self, width: int, _height: int) -> list[Line]:
        if (own := self.tab.hints()) is not None:
            return [chrome.footer(own, [], width)]
        keys = self.keymap
        pinned = [Hint(keys.shown("palette"), "Commands"), Hint(keys.shown("help"), "Help")]
        return [chrome.footer(offers.footer_hints(self), pinned, width)]
