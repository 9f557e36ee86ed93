"""Markdown as styled rows. HTML stays text, and a link shows where it leads."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from hermes_tui.model import text as safe
from hermes_tui.ui.draw.lines import Line, Span, fit, joined, paragraphs, width_of, wrap

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

LONGEST = 20_000
"""Longer text is shown as it is, since parsing it would be felt."""
_MARKS = re.compile(r"^\s*(#|[-*+>] |\d+[.)] |\|)|[*`]|\]\(|~~", re.MULTILINE)
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "accent underline"}


def markdown(text: str, width: int) -> Iterator[Line]:
    if len(text) > LONGEST or not _MARKS.search(text):
        return paragraphs(text, width)
    return _blocks(_parse(text), width)


@lru_cache(maxsize=1)
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"maxNesting": 20})


@lru_cache(maxsize=24)
def _parse(text: str) -> "SyntaxTreeNode":
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(_parser().parse(safe.block(text)))


def _blocks(parent: "SyntaxTreeNode", width: int) -> Iterator[Line]:
    tight = True
    for node in parent.children:
        if not tight:
            yield ()
        tight = parent.type == "list_item" or node.type == "heading"
        yield from _block(node, width)


def _block(node: "SyntaxTreeNode", width: int) -> Iterator[Line]:
    if node.type in ("paragraph", "heading"):
        for row in _inline(node, "bold accent" if node.type == "heading" else ""):
            yield from wrap(row, width)
    elif node.type in ("bullet_list", "ordered_list"):
        for item in node.children:
            mark = f"{item.info}. " if node.type == "ordered_list" else "• "
            for row in list(_blocks(item, width - len(mark))) or [()]:
                yield ((mark, "dim"), *row)
                mark = " " * len(mark)
    elif node.type == "blockquote":
        yield from ((("▎ ", "dim"), *row) for row in _blocks(node, width - 2))
    elif node.type == "table":
        yield from _table(node, width)
    elif node.type == "hr":
        yield (("─" * width, "faint"),)
    else:
        yield from paragraphs(node.content, width, "active", (("  ", ""),))


def _table(node: "SyntaxTreeNode", width: int) -> Iterator[Line]:
    rows = [
        [_inline(cell, "bold" if cell.type == "th" else "")[0] for cell in row.children]
        for section in node.children
        for row in section.children
    ]
    sizes = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    if sum(sizes) + 3 * (len(sizes) - 1) > width:  # too wide for columns: one entry a row
        for row in rows[1:]:
            for place, (name, cell) in enumerate(zip(rows[0], row, strict=True)):
                mark = ("  " if place else "• ", "dim")
                yield from wrap((*name, (": ", "dim"), *cell), width, (mark,))
        return
    for row in rows:
        cells = (fit(cell, size) for cell, size in zip(row, sizes, strict=True))
        yield joined(cells, (" │ ", "faint"))


def _inline(node: "SyntaxTreeNode", base: str) -> list[Line]:
    """The rows of a block's text: a line break that was typed is kept."""
    rows: list[list[Span]] = [[]]
    styles, links = [base], []
    inline = node.children[0].token if node.children else None
    for token in (inline and inline.children) or ():
        if token.type in ("softbreak", "hardbreak"):
            rows.append([])
        elif token.nesting == 1:
            styles.append(_INLINE_STYLES.get(token.type.removesuffix("_open"), ""))
            links.append(token.attrGet("href") if token.markup != "autolink" else None)
        elif token.nesting == -1:
            styles.pop()
            if address := links.pop():
                rows[-1].append((f" ({address})", "dim"))
        elif token.type == "image":
            rows[-1].append((f"{token.content} ({token.attrGet('src')})", "dim"))
        else:
            code = " active" if token.type == "code_inline" else ""
            rows[-1].append((token.content, " ".join(styles) + code))
    return [tuple(row) for row in rows]
