"""The process behind the demo: it makes the home, runs the services, and clears up.

It prints the home's path once the dispatcher is up, and ends when its standard input closes.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from hermes_tui.demo import director, history, jobs, story
from hermes_tui.demo.running import python_command
from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home
from hermes_tui.store.settings import save_settings

_BEAT = 2.0
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class _Service:
    """A server's port, which is held from the start so that an early call just waits."""

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def asleep(self) -> bool:
        return self._process is None or self._process.poll() is not None

    def start(self, home: Home, module: str, *words: str) -> None:
        """The port's descriptor becomes the last word of the command."""
        handle = self.listener.fileno()
        self._process = _start(home, python_command(module, *words, handle), handle)


def _start(home: Home, command: list[str], *handles: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,  # each prints one line, when it is ready
        stderr=subprocess.DEVNULL,
        env=home.env,
        pass_fds=handles,
    )


def _start_dispatcher(home: Home, roles: list[str]) -> subprocess.Popen[bytes]:
    worker = {"command": python_command("hermes_tui.demo.worker")}
    save_settings(home, "workers", **dict.fromkeys(roles, worker))
    return _start(home, python_command("hermes_tui", "kanban", "daemon"))


def _run(home: Home) -> None:
    sample = story.load()
    nas, agents = _Service(), {profile: _Service() for profile in jobs.PROFILES}
    history.write(home, sample, time.time())
    dispatcher = _start_dispatcher(home, list(sample.roles))
    callbacks = {profile: agent.url for profile, agent in agents.items()}
    jobs.write(home, nas.url, callbacks, time.time())
    if not (dispatcher.stdout and dispatcher.stdout.readline()):
        raise Failure("Its dispatcher ended at once.")
    os.write(1, os.fsencode(home.root) + b"\n")
    nas.start(home, "hermes_tui", "nas", "serve", "--fd")
    with suppress(Failure):  # from here on, the person may change or remove anything
        jobs.write_past_runs(home)
    while True:
        # As Chronos intends, an agent sleeps until NAS calls it. So drift stays in a profile
        # that has nothing due, while the other one fires and reconciles.
        sleepers = [agent.listener for agent in agents.values() if agent.asleep]
        called = select.select([sys.stdin, *sleepers], [], [], _BEAT)[0]
        if sys.stdin in called:
            return
        for profile, agent in agents.items():
            if agent.listener in called:
                agent.start(home, "hermes_tui.demo.agent", profile)
        dispatcher.poll()  # one that the person has killed must not linger as a zombie
        with suppress(Failure):
            director.direct(home, sample)


def main() -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.default_int_handler)
    root = Path(tempfile.mkdtemp(prefix="hermes-demo-")).resolve()
    home = Home(root, env={**os.environ, "HERMES_HOME": str(root)})
    try:
        _run(home)
    finally:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        from hermes_tui.demo import teardown

        teardown.end_children()
        teardown.remove_home(home)


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as error:
        sys.exit(str(error))
