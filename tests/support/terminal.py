"""Runs a command in a real pseudo-terminal, and reads its screen as a person would.

    with Terminal([sys.executable, "-m", "hermes_tui"], size=(80, 24)) as terminal:
        terminal.wait_for("Blocked")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.left_changed() == []

Times are `time.perf_counter()` values. A thread stamps bytes as they arrive and the emulator
reads them afterwards, so its own slowness is in no figure.
"""

import fcntl
import os
import queue
import re
import select
import struct
import subprocess
import termios
import threading
import time

import pyte

KEYS = {
    "enter": "\r",
    "escape": "\x1b",
    "tab": "\t",
    "shift+tab": "\x1b[Z",
    "space": " ",
    "backspace": "\x7f",
    "delete": "\x1b[3~",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "pageup": "\x1b[5~",
    "pagedown": "\x1b[6~",
} | {f"ctrl+{chr(96 + code)}": chr(code) for code in range(1, 27)}
PRIVATE_MODES = {
    1000: "mouse clicks",
    1002: "mouse drags",
    1003: "mouse moves",
    1004: "focus reports",
    1006: "mouse coordinates",
    1049: "alternate screen",
    2004: "bracketed paste",
}
KEYBOARD_PROTOCOL = re.compile(rb"\x1b\[([<>=])[\d;]*u")  # pyte would print part of it
HEAD_START = 0.01
"""Seconds that the emulator stays behind, so that it takes no core from a frame being drawn."""


class NotShown(AssertionError):
    """What was waited for did not come. The first line says why, and the screen follows."""


class Terminal:
    """One process on a terminal of `size` (columns, rows). Use it in a `with` block."""

    def __init__(self, command, size=(120, 40), env=None, cwd=None):
        self.screen = pyte.Screen(*size)
        self.output = bytearray()
        """Every byte that the screen has read, for bells, titles and the clipboard."""
        self.paints = 0
        """Grows whenever output draws something."""
        self._stream = pyte.ByteStream(self.screen)
        self._lines = {}
        self._arrived = queue.SimpleQueue()
        self._ended = self._closing = False
        self._fd, child_side = os.openpty()
        self._set_size(*size)
        self._first_settings = termios.tcgetattr(self._fd)
        env = dict(os.environ if env is None else env)
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
        try:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
                cwd=cwd,
                preexec_fn=lambda: os.login_tty(child_side),
            )
        except OSError:
            os.close(self._fd)
            raise
        finally:
            os.close(child_side)
        self.started = self._shown_at = time.perf_counter()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.kill()
        self.hang_up()
        self.process.wait()

    def send(self, text):
        """Type text, and return the time at which it went."""
        data, sent = text.encode(), time.perf_counter()
        while data:
            data = data[os.write(self._fd, data) :]
        return sent

    def press(self, *keys):
        """Characters, or names from KEYS. After `escape`, wait: a key behind it reads as Alt."""
        return self.send("".join(key if len(key) == 1 else KEYS[key] for key in keys))

    def paste(self, text):
        """As a terminal does: lines end in a return, in brackets if the program asked for them."""
        text = text.replace("\n", "\r")
        return self.send(f"\x1b[200~{text}\x1b[201~" if self._has_mode(2004) else text)

    def resize(self, columns, rows):
        self.catch_up()
        self.screen.resize(rows, columns)
        self._set_size(columns, rows)

    def signal(self, number):
        self.process.send_signal(number)

    def hang_up(self):
        """Close the terminal under the process, as closing its window does."""
        if not self._closing:
            self._closing = True
            self._reader.join()
            os.close(self._fd)

    @property
    def text(self):
        """The screen as of the last wait."""
        return "\n".join(self._lines.get(row, "") for row in range(self.screen.lines))

    def wait_for(self, wanted, timeout=60):
        """Wait for a string, a compiled pattern or a test of the screen's text.

        Returns the time at which the bytes that brought it arrived.
        """
        deadline = time.perf_counter() + timeout
        while not self.shows(wanted):
            if self._shown_at > deadline or not self._advance(deadline):
                why = "the program ended" if self._ended else f"timed out after {timeout:g} s"
                raise NotShown(f"{why}\nwaiting for {wanted!r} on:\n{self.text}")
        return self._shown_at

    def wait_until_gone(self, wanted, timeout=60):
        return self.wait_for(lambda _: not self.shows(wanted), timeout)

    def shows(self, wanted):
        if isinstance(wanted, str):
            return wanted in self.text
        return bool(getattr(wanted, "search", wanted)(self.text))

    def catch_up(self, quiet=0.0, timeout=2.0):
        """Read until nothing has come for `quiet` seconds, or `timeout` has passed."""
        deadline = time.perf_counter() + timeout
        while self._shown_at < deadline and self._advance(time.perf_counter() + quiet):
            pass

    def wait_for_exit(self, timeout=60):
        """The exit status, which is minus the number of a signal that ended the process."""
        try:
            status = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.catch_up()
            raise NotShown(f"still running after {timeout:g} s\n{self.text}") from None
        self.catch_up(quiet=5, timeout=5)
        return status

    def left_changed(self):
        """The modes that differ from those that the terminal began with."""
        changed = [name for mode, name in PRIVATE_MODES.items() if self._has_mode(mode)]
        keyboard = KEYBOARD_PROTOCOL.findall(self.output)
        others = {
            "hidden cursor": self.screen.cursor.hidden,
            "no line wrap": pyte.modes.DECAWM not in self.screen.mode,
            "keyboard protocol": keyboard.count(b">") > keyboard.count(b"<"),
            "line settings": termios.tcgetattr(self._fd) != self._first_settings,
        }
        return changed + [name for name, differs in others.items() if differs]

    def _has_mode(self, number):
        return number << 5 in self.screen.mode  # how pyte stores a private mode

    def _set_size(self, columns, rows):
        fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def _read(self):
        try:
            while not self._closing:
                if select.select([self._fd], [], [], 0.05)[0]:
                    if not (data := os.read(self._fd, 65536)):
                        break
                    self._arrived.put((time.perf_counter(), data))
        except OSError:
            pass  # Linux's way to say that the other side has closed
        self._arrived.put(None)

    def _advance(self, deadline):
        """Put the next piece of output on the screen, if one comes in time."""
        if self._ended:
            return False
        try:
            piece = self._arrived.get(timeout=max(0, deadline - time.perf_counter()))
        except queue.Empty:
            return False
        if piece is None:
            self._ended = True
            return False
        self._shown_at, data = piece
        time.sleep(max(0, self._shown_at + HEAD_START - time.perf_counter()))
        self.output += data
        self._stream.feed(KEYBOARD_PROTOCOL.sub(b"", data))
        self.paints += bool(self.screen.dirty)
        for row in self.screen.dirty:
            cells = self.screen.buffer[row]
            self._lines[row] = "".join(cells[x].data for x in range(self.screen.columns)).rstrip()
        self.screen.dirty.clear()
        return True
