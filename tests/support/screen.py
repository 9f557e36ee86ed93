"""Drives the app with Textual's Pilot, and reads its screen as text."""

import asyncio
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path

from textual import events
from textual.keys import key_to_character

from hermes_tui.store.kanban import reads
from hermes_tui.ui.app import HermesApp
from hermes_tui.ui.session import Session

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
PATIENCE = float(os.environ.get("PATIENCE", 30))


def said(board, task):
    return [comment.body for comment in reads.comments(board, task)]


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        with self.app._context():
            strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    @property
    def selected(self):
        """The id of the task under the cursor."""
        return self.app.tab.subject and self.app.tab.subject.task.id

    @property
    def in_dialog(self):
        return len(self.app.screen_stack) > 1

    def send(self, *keys):
        """Queue keys in one burst, as a terminal may."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else key_to_character(key)))

    async def press(self, *keys):
        self.send(*keys)
        await self.settle()

    async def type(self, text):
        await self.press(*({" ": "space", "\n": "ctrl+j"}.get(key, key) for key in text))

    async def settle(self):
        """Wait until the keys sent so far, and the work that they started, are done."""
        for _ in range(2):
            done = asyncio.Event()
            self.app.call_later(done.set)
            await self.until(done.is_set, "the keys dealt with")
            try:
                await asyncio.wait_for(self.app.idle(), PATIENCE)
            except TimeoutError:
                busy = [task for task, endless in self.app._spawned.items() if not endless]
                raise AssertionError(f"never idle: {[*map(_waits_in, busy)]}") from None
            await self.pilot.pause(0.01)
        self.app.inputs.trust()  # as after a person's pause to look

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.app._exception:
                raise self.app._exception
            assert time.monotonic() < deadline, f"never saw {what}:\n{self.text}"
            await asyncio.sleep(0.005)

    async def sees(self, *texts):
        """Wait for each text, even if it is wrapped over the rows of a box."""
        for text in texts:
            await self.until(lambda text=text: text in self._flat(), repr(text))

    async def misses(self, text):
        await self.until(lambda: text not in self._flat(), f"{text!r} go")

    def _flat(self):
        return " ".join(self.text.translate(dict.fromkeys(map(ord, "│┃▌"), " ")).split())

    def snapshot(self, name):
        """Compare with `tests/snapshots/<name>.txt`; `UPDATE_SNAPSHOTS=1` writes it instead."""
        path = SNAPSHOTS / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(self.text + "\n", "utf-8")
        assert self.text + "\n" == path.read_text("utf-8")


def _waits_in(task):
    names, step = [], task.get_coro()
    while hasattr(step, "cr_await"):
        names.append(step.__qualname__)
        step = step.cr_await
    return " > ".join(names)


@asynccontextmanager
async def running(home, size=(160, 40), slug=None, clock=time.time):
    app = HermesApp(Session(home, slug, clock))
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: app.session.scene, "the app start")
        await driver.settle()
        yield driver
