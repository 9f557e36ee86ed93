"""The real cron agent, kept to one profile of the demo: `PROFILE DESCRIPTOR`."""

import asyncio
import os
import sys
from pathlib import Path

from hermes_tui.chronos.serve import serve_agent
from hermes_tui.store.home import Home
from hermes_tui.web.server import listen

_IDLE_SECONDS = 30


class _OneProfile(Home):
    """An agent reconciles every profile that it sees, which would cure the drift on show."""

    def profiles(self) -> list[str]:
        return [self.profile]


def main(profile: str, descriptor: str) -> None:
    home = _OneProfile(Path(os.environ["HERMES_HOME"]), profile, env=os.environ)
    with listen("127.0.0.1", 0, int(descriptor), home.env) as listener:
        asyncio.run(serve_agent(home, listener, _IDLE_SECONDS, lambda: None))


if __name__ == "__main__":
    main(*sys.argv[1:])
