"""Runs the demo's backstage process for as long as the app needs it."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hermes_tui.model.errors import Failure
from hermes_tui.store.home import Home


def python_command(module: str, *words: object) -> list[str]:
    """`-P` keeps the working directory, which may be a task's workspace, off the import path."""
    return [sys.executable, "-P", "-m", module, *map(str, words)]


@contextmanager
def running_demo(*, read_only: bool = False) -> Iterator[Callable[[], Home]]:
    """Gives a function that waits for the sample home. Leaving the block removes all of it.

    Backstage clears up when its standard input closes, so it does even if this process is killed.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("HERMES_")}
    env["HERMES_BIN"] = ""
    this_copy = str(Path(__file__).parents[2])
    env["PYTHONPATH"] = os.pathsep.join(filter(None, (this_copy, env.get("PYTHONPATH"))))
    backstage = subprocess.Popen(
        python_command("hermes_tui.demo.backstage"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=env,
        cwd="/",
        start_new_session=True,  # out of reach of the terminal's signals
    )
    root: Path | None = None

    def wait_for_home() -> Home:
        nonlocal root
        assert backstage.stdout is not None and backstage.stderr is not None
        line = backstage.stdout.readline()
        if not line:
            said = backstage.stderr.read().decode(errors="replace").strip()
            raise Failure(f"The demo could not start: {said.rpartition(os.linesep)[2]}")
        root = Path(os.fsdecode(line.removesuffix(b"\n")))
        own = {"HERMES_HOME": str(root), "HERMES_PROFILE_NAME": "you"}
        return Home(root, env=env | own, read_only=read_only)

    try:
        yield wait_for_home
    finally:
        backstage.communicate()
        if root and root.exists():  # backstage itself was killed
            from hermes_tui.demo.teardown import remove_home

            with suppress(ProcessLookupError, PermissionError):
                os.killpg(backstage.pid, signal.SIGKILL)
            remove_home(Home(root, env={}))
