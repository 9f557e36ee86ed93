"""The app's unsent texts: at hand in memory, and on disk soon after each change."""

import asyncio
from collections.abc import Callable

from hermes_tui.model.errors import Failure
from hermes_tui.store.drafts import Draft, read_drafts, save_drafts
from hermes_tui.store.home import Home

SAVE_EVERY = 2.0


class Drafts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._known: dict[str, Draft] | None = None
        self.unsaved: dict[str, Draft] = {}

    def get(self, key: str) -> Draft:
        if self._known is None:
            try:
                self._known = read_drafts(self._home)
            except Failure:  # `save` will tell, and will not write over the file
                self._known = {}
        return self._known.get(key, {})

    def put(self, key: str, draft: Draft) -> None:
        if draft != self.get(key) and self._known is not None:
            self._known[key] = self.unsaved[key] = draft

    async def keep_saving(self, complain: Callable[[Failure], object]) -> None:
        failing = False
        while True:
            await asyncio.sleep(SAVE_EVERY)
            try:
                if self.unsaved:
                    await asyncio.to_thread(self.save)
                failing = False
            except Failure as failure:
                if not failing:
                    complain(Failure(f"Drafts are kept only until you quit. {failure}"))
                failing = True

    def save(self) -> None:
        """May run on a thread. What fails stays in `unsaved`."""
        if changes := dict(self.unsaved):
            save_drafts(self._home, changes)
            for key, draft in changes.items():
                if self.unsaved.get(key) is draft:
                    del self.unsaved[key]
