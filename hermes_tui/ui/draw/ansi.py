"""A program's output as styled rows: its colours become ours, and other escapes are dropped."""

from rich.ansi import AnsiDecoder
from rich.color import ColorSystem
from rich.style import Style

from hermes_tui.ui.draw.lines import Line, Span

LONGEST_LINE = 4000
_COLOURS = ("dim", "alert", "good", "ask", "accent", "violet", "active", "")


class AnsiLines:
    """Colours carry over from one line to the next, as in a terminal."""

    def __init__(self) -> None:
        self._decoder = AnsiDecoder()

    def decode(self, raw: str) -> Line:
        raw = raw.rstrip("\r")[-LONGEST_LINE:].expandtabs(4)
        try:
            text = self._decoder.decode_line(raw)
        except ValueError:  # a colour code that is no number
            return ((raw, ""),)
        spans: list[Span] = []
        at = 0
        for start, end, style in text.spans:
            spans += (text.plain[at:start], ""), (text.plain[start:end], _words(style))
            at = end
        return tuple(span for span in (*spans, (text.plain[at:], "")) if span[0])


def _words(style: Style | str) -> str:
    if isinstance(style, str):
        return ""
    number = style.color.downgrade(ColorSystem.STANDARD).number if style.color else None
    colour = "dim" if style.dim else "" if number is None else _COLOURS[number % 8]
    return f"bold {colour}" if style.bold else colour
