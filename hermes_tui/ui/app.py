"""The app: its tabs, the way from a key to an action, and keeping up with the board."""

import asyncio
import gc
import inspect
import os
import time
from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from typing import cast

from textual import events
from textual.app import ComposeResult

from hermes_tui.model.errors import Failure, Refused
from hermes_tui.store.kanban.scene import survey
from hermes_tui.store.settings import save_settings
from hermes_tui.ui import offers
from hermes_tui.ui.actions import Action
from hermes_tui.ui.bars import Banner, Footer
from hermes_tui.ui.board.tab import BoardTab
from hermes_tui.ui.dialogs.keys import caught_up
from hermes_tui.ui.drafts import Drafts
from hermes_tui.ui.draw.theme import NO_COLOUR, THEMES, textual_theme
from hermes_tui.ui.header import Header
from hermes_tui.ui.inputs import Input, Inputs
from hermes_tui.ui.keymap import Keymap
from hermes_tui.ui.live import LiveBoard
from hermes_tui.ui.session import Session
from hermes_tui.ui.shell import KEYS_WAIT, Shell
from hermes_tui.ui.tab import Monitor, Tab, TaskTab

MONITORS = {
    "inbox": "inbox.monitor:InboxMonitor",
    "swarms": "swarms.monitor:SwarmMonitor",
    "cron": "cron.monitor:CronMonitor",
}
AGES_REFRESH = (5.0, 15.0)
"""Seconds between reads of an unchanged board, for the ages and deadlines on its cards. The
longer a read takes, the longer the rest."""
LEAVING_WAIT = 5.0
"""Quitting waits this long for a write that is under way."""


def load(name: str) -> Callable[["HermesApp"], object]:
    """A handler or a monitor's class. Importing them late keeps the start quick."""
    module, attribute = name.split(":")
    found = getattr(import_module(f"hermes_tui.ui.{module}"), attribute)
    return cast(Callable[[HermesApp], object], found)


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
        self.inputs = Inputs(self, self._take)
        self._monitors: dict[str, Monitor] = {}
        self._banner, self._footer = Banner(), Footer()
        self._leaving = False
        self._following: asyncio.Task[None] | None = None
        self._reload_due = 0.0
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
        self.session.on_locked_out = self.repaint_chrome
        self.board.request()
        gc.freeze()
        gc.enable()
        self._follow()
        await self._look(changed=False)
        self.inputs.opened.set()
        self.spawn(self.drafts.keep_saving(self.tell_failure), endless=True)
        if complaints := self.session.complaints + self.keymap.complaints:
            self.tell(" ".join(complaints), "error")
        elif self._welcome:
            self.tell(self._welcome)
        for name in MONITORS:
            await asyncio.to_thread(load, MONITORS[name])
            self.monitor(name)

    async def on_unmount(self) -> None:
        await self.stop_work()
        await self.session.live.close()

    # Tabs and boards

    def monitor(self, name: str) -> Monitor:
        if name not in self._monitors:
            self._monitors[name] = cast(Monitor, load(MONITORS[name])(self))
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
        self.inputs.trust()
        self.tab.display = False
        self.tab, self.tab_name = self._tabs[name], name
        self.tab.display = True
        self.repaint_chrome()
        await self.briefly(self.tab.reload())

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
        due = time.monotonic() > self._reload_due
        surveyed = False
        if due or not changed:
            scene = await asyncio.to_thread(survey, self.session.home)
            surveyed, self.session.scene = scene != self.session.scene, scene
        if changed or surveyed or due or self.session.live.problem:
            started = time.monotonic()
            await self.tab.reload()
            if due:
                least, most = AGES_REFRESH
                rest = 500 * (time.monotonic() - started)
                self._reload_due = started + min(max(least, rest), most)
            self.repaint_chrome()
        if changed or surveyed or self.session.live.problem:
            for listener in list(self.on_board_change):
                listener()

    # Keys and actions

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, Input) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(event, events.Key) and event.key == "ctrl+c":
            self.leave()
        elif not self._leaving:
            self.inputs.put(event)

    async def _take(self, event: Input) -> None:
        if isinstance(event, events.Key):
            if await self._take_key(event):
                return
        elif isinstance(event, events.Paste) and self.focused is None:
            raise Refused("Nothing here takes text; open a prompt, then paste again.")
        await super().on_event(event)

    async def _take_key(self, event: events.Key) -> bool:
        """False leaves the key to a text field."""
        if take_key := getattr(self.screen, "take_key", None):
            return bool(await take_key(event))
        if (taken := await self.tab.take_key(event)) is not None:
            return taken
        if action := self.keymap.action(self.tab_name, event.key, event.character):
            await self.in_turn(self.perform(action))
        return True

    async def in_turn(self, work: Awaitable[object]) -> None:
        """Hold later keys back until `work` is done, or is held up in a write."""
        task = self.spawn(work)
        while not task.done() and task not in self.session.writers:
            await asyncio.wait([task], timeout=KEYS_WAIT)

    async def perform(self, action: Action) -> None:
        if action.needs_task:
            await self.tab.settled()
        if action.writes or action.id == "quit":
            self.inputs.require_trust()
        try:
            if reason := offers.why_not(self, action):
                raise Refused(reason)
            await self._carry_out(action)
        except Failure as failure:
            if action.writes:
                self.inputs.doubt(str(failure))
            raise

    async def _carry_out(self, action: Action) -> None:
        if action.id == "back" and self.session.locked_out:
            self.session.give_up()
        elif action.handler:
            if inspect.isawaitable(outcome := load(action.handler)(self)):
                await outcome
        elif action.id.endswith("_tab"):
            await self.show_tab(action.id.removesuffix("_tab"))
        else:
            name = f"do_{action.id}"
            method = getattr(self.tab, name, None) or getattr(self, name, None)
            if inspect.isawaitable(outcome := method and method()):
                # The Cron tab's actions may wait on the network.
                await (outcome if isinstance(self.tab, TaskTab) else self.briefly(outcome))

    def do_quit(self) -> None:
        self.inputs.discard()
        self.leave()

    def leave(self) -> None:
        """Quit once what was typed has reached its field, and a write has succeeded or failed."""

        async def finish() -> None:
            if self.inputs.taking:
                await asyncio.wait([self.inputs.taking], timeout=1)
            await caught_up(self.focused)
            self.session.give_up()
            if self.session.writers:
                await asyncio.wait(self.session.writers, timeout=LEAVING_WAIT)
            self.exit()

        if self._leaving:
            self.exit()
        else:
            self._leaving = True
            self.spawn(finish())

    def do_suspend(self) -> None:
        self.action_suspend_process()

    def do_theme(self) -> None:
        if self.theme not in THEMES:
            raise Refused("NO_COLOR is set, so the terminal's own colours are used.")
        self.theme = THEMES[1 - THEMES.index(self.theme)]
        self.remember(theme=self.theme)

    def remember(self, **view: object) -> None:
        async def save() -> None:
            async with self._saving:
                try:
                    await asyncio.to_thread(save_settings, self.session.home, "view", **view)
                except Failure as failure:
                    raise Failure(f"This choice lasts only until you quit. {failure}") from None

        if not self.session.home.read_only:
            self.spawn(save())

    def repaint_chrome(self) -> None:
        self.header.repaint()
        self._footer.repaint()
        self._banner.update()
