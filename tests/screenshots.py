"""Makes screenshots/*.png from the demo: `python -m tests.screenshots`.

Needs the `screenshots` and `test` extras, and the DejaVu fonts.
"""

import copy
import os
import re
import sys
from pathlib import Path

from tests.support.picture import save_picture
from tests.support.terminal import Terminal

FOLDER = Path(__file__).parents[1] / "screenshots"
WIDE, SMALL, NARROW = (160, 40), (80, 24), (45, 40)
PULSE_AT_REST = re.compile(r"Board pulse +✓ will fire.* in [2-7]s")


def walk(terminal):
    """Yields each picture's name while the screen shows it."""
    terminal.wait_for("Inbox (4)")  # a worker has asked the fourth question
    terminal.press("4")
    terminal.wait_for("3 drifted")
    terminal.press("j", "j", "j", "j")
    terminal.wait_for("NAS has no timer")
    terminal.wait_until_gone("Which language")
    terminal.wait_for(PULSE_AT_REST)
    yield "cron"
    terminal.press("1")
    terminal.wait_for("Blocked")
    yield "board"
    terminal.press("3")
    terminal.wait_for("lost 212 messages")
    terminal.press("tab", "tab", "tab")
    terminal.wait_for("Scripted demo worker")
    yield "swarms"
    terminal.press("1", "T")
    terminal.wait_for("Blocked")
    yield "light"
    terminal.press("T")
    for name, size in (("80x24", SMALL), ("narrow", NARROW)):
        terminal.resize(*size)
        terminal.catch_up(quiet=0.3)
        yield name
    terminal.resize(*WIDE)
    terminal.press("2")
    terminal.wait_for("Renew the status page")
    terminal.press("j", "j")
    terminal.wait_for("End of its log")
    yield "inbox"
    terminal.press("1", "u")
    terminal.wait_for("Your answer")
    terminal.send("Sunday is fine. Announce it on the status page by Thursday.")
    terminal.wait_for("by Thursday.")
    yield "unblock"


def main():
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    screens = {}
    with Terminal([sys.executable, "-m", "hermes_tui", "demo"], WIDE, env) as terminal:
        for name in walk(terminal):
            terminal.catch_up(quiet=0.15)
            screens[name] = copy.deepcopy(terminal.screen)  # drawn later: the demo does not wait
        terminal.press("ctrl+c")
        terminal.wait_for_exit()
    FOLDER.mkdir(exist_ok=True)
    for name, screen in screens.items():
        save_picture(screen, FOLDER / f"{name}.png", scale=2)
        print(FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
