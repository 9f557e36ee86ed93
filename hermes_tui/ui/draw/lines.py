"""Styled rows of text, and the pure functions that lay them out.

Every renderer returns these. A span's text is never parsed, and `fit` makes its controls
visible, so stored text cannot act as markup or as a terminal escape.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from hermes_tui.model import text as safe

Span = tuple[str, str]
"""Text and its style: words that `theme.Ink` knows, such as `bold ask on-cursor`."""
Line = tuple[Span, ...]

_WORDS = re.compile(r"\s+|\S+")


def plain(text: object, style: str = "") -> Line:
    """Stored text as one row."""
    return ((safe.line(text), style),)


@lru_cache(maxsize=4096)
def _measured(text: str) -> tuple[str, int]:
    """`text` made safe, and its width. One frame has nearly the same texts as the last."""
    shown = safe.cells(text)
    return shown, cell_len(shown)


def width_of(line: Iterable[Span]) -> int:
    return sum([_measured(text)[1] for text, _ in line])


def text_of(line: Iterable[Span]) -> str:
    return "".join(text for text, _ in line)


def _clipped(line: Iterable[Span], width: int) -> tuple[Line, int]:
    """With the cells that are left over."""
    spans: list[Span] = []
    room = width
    for text, style in line:
        if text:
            shown, size = _measured(text)
            spans.append((shown, style))
            room -= size
    if room >= 0:
        return tuple(spans), room
    while spans and room < 1:  # the ellipsis takes a cell
        shown, style = spans.pop()
        room += _measured(shown)[1]
    return ((*spans, (set_cell_size(shown, room - 1) + "…", style)) if width > 0 else ()), 0


def clip(line: Iterable[Span], width: int) -> Line:
    """At most `width` cells, ending in an ellipsis if something was cut."""
    return _clipped(line, width)[0]


def fit(line: Iterable[Span], width: int, fill: Span = (" ", "")) -> Line:
    """Exactly `width` cells."""
    kept, gap = _clipped(line, width)
    return (*kept, (fill[0] * gap, fill[1])) if gap else kept


def spread(left: Iterable[Span], right: Iterable[Span], width: int, fill: Span = (" ", "")) -> Line:
    """`left` and `right` at the two ends of a row; `left` gives way."""
    end = clip(right, width)
    return (*fit(left, width - width_of(end), fill), *end)


def styled(line: Iterable[Span], style: str) -> Line:
    """`line` with `style` laid over each span."""
    return tuple((text, f"{own} {style}") for text, own in line)


def joined(parts: Iterable[Sequence[Span]], gap: Span = ("  ", "")) -> Line:
    """The parts that have any text, with `gap` between them."""
    spans: list[Span] = []
    for part in parts:
        if any(text for text, _ in part):
            spans += (gap, *part) if spans else part
    return tuple(spans)


def wrap(
    line: Iterable[Span], width: int, first: Line = (), rest: Line | None = None
) -> Iterator[Line]:
    """Break at spaces. The first row starts with `first`, the others with `rest` or its width."""
    indent = width_of(first)
    if rest is None:
        rest = ((" " * indent, ""),)
    room = max(2, width - indent)
    row, used = list(first), 0
    for text, style in line:
        for match in _WORDS.finditer(text):
            word = safe.cells(match[0])
            size = cell_len(word)
            for piece in (word,) if size <= room else chop_cells(word, room):
                cells = size if piece is word else cell_len(piece)
                if used + cells > room:
                    if piece.isspace():
                        used = room
                        continue
                    yield tuple(row)
                    row, used = list(rest), 0
                if used and row[-1][1] == style:
                    row[-1] = (row[-1][0] + piece, style)
                else:
                    row.append((piece, style))
                used += cells
    yield tuple(row)


def paragraphs(text: object, width: int, style: str = "", first: Line = ()) -> Iterator[Line]:
    """Stored text with its own line breaks, wrapped under a hanging `first`."""
    for row in str("" if text is None else text).strip("\r\n").split("\n"):
        shown = row.removesuffix("\r").expandtabs(4)  # `wrap` shows controls, as far as is read
        yield from wrap(((shown, style),), width, first)
        first = ((" " * width_of(first), ""),)


def frame(
    rows: Sequence[Line],
    width: int,
    height: int,
    title: Line = (),
    *,
    corner: Line = (),
    foot: Line = (),
    border: str = "faint",
    thumb: range = range(0),
) -> list[Line]:
    """A rounded frame around `rows`, which must fit its inside exactly (see `padded`).

    `corner` and `foot` sit at the right of the upper and the lower edge.
    """
    inner = max(0, width - 2)
    rule: Span = ("─", border)
    side: Span = ("│", border)
    blank, bar = fit((), inner), "dim" if border == "faint" else border

    def label(line: Line) -> Line:
        return ((" ", ""), *line, (" ", "")) if line else ()

    if width_of(title) + width_of(corner) + 4 > inner:
        corner = ()
    return [
        (("╭", border), *spread(label(title), label(corner), inner, rule), ("╮", border)),
        *(
            (side, *(rows[y] if y < len(rows) else blank), ("┃", bar) if y in thumb else side)
            for y in range(height - 2)
        ),
        (("╰", border), *spread((), label(foot), inner, rule), ("╯", border)),
    ]


def padded(rows: Iterable[Line], width: int) -> list[Line]:
    """`rows` for the inside of a frame that is `width` wide: they get `width - 4` cells."""
    return [((" ", ""), *fit(row, width - 4), (" ", "")) for row in rows]


def thumb(top: int, shown: int, total: int, height: int) -> range:
    """The rows of a scroll bar `height` tall that stand for the part in view."""
    if total <= max(0, shown):
        return range(0)
    size = max(1, height * shown // total)
    start = round((height - size) * min(1, top / (total - shown)))
    return range(start, start + size)


def beside(*blocks: Sequence[Line]) -> list[Line]:
    """Blocks side by side. Their rows must already fit their widths."""
    blanks = [((" " * width_of(block[0]), ""),) if block else () for block in blocks]
    return [
        tuple(span for part, blank in zip(parts, blanks, strict=True) for span in part or blank)
        for parts in zip_longest(*blocks)
    ]


def centred(body: Sequence[Line], width: int, height: int) -> list[Line]:
    """A message in the middle of an empty area."""
    rows = [row for line in body for row in wrap(line, min(width - 2, 140))]
    above: list[Line] = [()] * max(0, (height - len(rows)) // 2)
    return above + [((" " * ((width - width_of(row)) // 2), ""), *row) for row in rows]


def cursor_row(line: Iterable[Span], width: int, selected: bool) -> Line:
    """A row of a list, with the cursor's bar and highlight if it is `selected`."""
    row = fit(line, width - 1)
    return styled((("▌", "accent"), *row), "on-cursor") if selected else ((" ", ""), *row)


def scrolled(top: int, index: int, shown: int, total: int) -> int:
    """The first row in view, moved as little as it takes to show `index`."""
    return max(0, min(max(top, index - shown + 1), index, total - shown))
