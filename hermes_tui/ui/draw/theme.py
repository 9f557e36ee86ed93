"""The colours, and the style words that renderers name them by."""

from functools import cache

from rich.style import Style
from textual.theme import Theme

# word: (dark, light, without colour)
_COLOURS = {
    "ground": ("#14161f", "#fbfaf7", ""),
    "surface": ("#1c1f2b", "#f1efe9", ""),
    "cursor": ("#283049", "#dfe6f7", ""),
    "text": ("#d9deee", "#23272f", ""),
    "soft": ("#a6aec8", "#4a5162", ""),
    "dim": ("#7b84a3", "#697083", "dim"),
    "faint": ("#353b52", "#cfccc3", "dim"),
    "accent": ("#82aaff", "#2857c5", "bold"),
    "ask": ("#ffc777", "#96590a", "bold"),
    "warn": ("#ff9e64", "#b5480c", "bold"),
    "alert": ("#ff7a8a", "#c4263e", "bold"),
    "active": ("#6fd6e8", "#0a7285", ""),
    "good": ("#9fd88a", "#2f7a2c", ""),
    "violet": ("#c4a3ff", "#7341c4", ""),
}
_ALIASES = {"calm": "dim", "key": "bold accent"}
THEMES = ("dark", "light")
NO_COLOUR = "ansi-dark"

STATUS_STYLES = {
    "triage": "violet",
    "todo": "soft",
    "scheduled": "dim",
    "ready": "accent",
    "running": "active",
    "blocked": "ask",
    "review": "violet",
    "done": "good",
    "archived": "dim",
}
STATUS_GLYPHS = {
    "triage": "◇",
    "todo": "○",
    "scheduled": "◔",
    "ready": "◎",
    "running": "●",
    "blocked": "■",
    "review": "◆",
    "done": "✓",
    "archived": "▫",
}
TONE_GLYPHS = {"calm": "", "active": "● ", "ask": "? ", "warn": "! ", "alert": "✗ "}


def status_style(status: str) -> str:
    return STATUS_STYLES.get(status, "warn")


def status_glyph(status: str) -> str:
    return STATUS_GLYPHS.get(status, "?")


def textual_theme(name: str) -> Theme:
    """The same colours for Textual's own widgets."""
    colour = {word: values[THEMES.index(name)] for word, values in _COLOURS.items()}
    return Theme(
        name=name,
        dark=name == "dark",
        primary=colour["accent"],
        secondary=colour["violet"],
        accent=colour["accent"],
        warning=colour["warn"],
        error=colour["alert"],
        success=colour["good"],
        foreground=colour["text"],
        background=colour["ground"],
        surface=colour["surface"],
        panel=colour["cursor"],
        variables={"border-blurred": colour["faint"], "input-cursor-background": colour["accent"]},
    )


@cache
def ink(theme: str, words: str) -> Style:
    """`bold ask on-cursor` as a style; later words win. `pill` swaps text and background."""
    parts = []
    for word in " ".join(_ALIASES.get(word, word) for word in words.split()).split():
        name = word.removeprefix("on-")
        if word == "pill":
            parts.append("bold reverse")
        elif name not in _COLOURS:
            parts.append(word)
        elif theme not in THEMES:
            parts.append(_COLOURS[name][2])
        else:
            parts.append(word.removesuffix(name).replace("-", " ") + _colour(theme, name))
    return Style.parse(" ".join(parts).strip() or "none")


def _colour(theme: str, name: str) -> str:
    return _COLOURS[name][THEMES.index(theme)]
