"""Makes stored text safe for a terminal: control characters are shown, never obeyed."""

import re

_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_CONTROL_PICTURES = 0x2400


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else f"<U+{code:04X}>"


def block(text: object) -> str:
    """`text` with its lines kept, tabs expanded and every other control made visible."""
    if text is None:
        return ""
    return _CONTROLS.sub(_picture, str(text).replace("\r\n", "\n")).expandtabs(4)


def cells(text: str) -> str:
    """`text` as part of one screen row: line breaks and tabs are made visible too."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(_picture, text).replace("\n", "␊").replace("\t", " ")


def line(text: object, limit: int = 1000) -> str:
    """`text` on one line, cut to `limit` characters."""
    whole = "" if text is None else str(text)
    if len(whole) <= limit and whole.isprintable():
        return whole.strip()
    flat = " ".join(filter(None, map(str.strip, block(whole[: 2 * limit]).split("\n"))))
    return flat if len(flat) <= limit and len(whole) <= 2 * limit else flat[: limit - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """`1 task`, `1,200 tasks`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
