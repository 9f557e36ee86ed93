"""Renders the blackboard's keys with their earlier values, and the plain notes."""

from collections.abc import Iterator
from itertools import islice

from hermes_tui.model import text, times
from hermes_tui.model.swarm import Entry, value_text
from hermes_tui.model.task import Comment
from hermes_tui.ui.draw.lines import Line, clip, cursor_row, fit, paragraphs, spread, wrap
from hermes_tui.ui.swarms.source import Graph, Post

FRESH_FOR = 60
"""Seconds."""
PREVIEW = 500
PIECE = 20_000
"""A huge value is wrapped this many characters at a time, as far as someone scrolls."""
_INDENT: Line = (("  ", ""),)


def is_fresh(at: int, now: float) -> bool:
    return abs(now - at) < FRESH_FOR


def title(graph: Graph) -> Line:
    notes = f" · {text.count(len(graph.notes), 'note')}" if graph.notes else ""
    return (("Blackboard ", "bold"), (text.count(len(graph.entries), "key") + notes, "dim"))


def news(graph: Graph, now: float) -> Line:
    """Names the last change while it is fresh, since its key may be out of view."""
    last = graph.latest
    fresh = last and is_fresh(last.at, now)
    return ((f"✦ {text.line(last.key, 20)}", "bold good"),) if last and fresh else ()


def item(
    graph: Graph, at: int, width: int, now: float, *, roomy: bool, selected: bool
) -> list[Line]:
    post, room = graph.posts[at], width - 2
    if isinstance(post, Entry):
        rows = list(_entry(graph, post, room, now, roomy))
    else:
        rows = list(_note(post, room, now, roomy))
    drawn = [cursor_row(row, width, selected) for row in rows]
    if at == len(graph.entries):
        heading = fit((("Notes ", "bold dim"),), room, ("─", "faint"))
        drawn.insert(0, cursor_row(heading, width, False))
    return drawn + [fit((), width)] * roomy


def _entry(graph: Graph, entry: Entry, width: int, now: float, roomy: bool) -> Iterator[Line]:
    def preview(each: Entry) -> str:
        if each.comment_id not in graph.previews:
            graph.previews[each.comment_id] = text.line(_gist(each.value), PREVIEW)
        return graph.previews[each.comment_id]

    fresh = is_fresh(entry.at, now)
    key = (("✦ " * fresh + text.line(entry.key, 80), "bold good" if fresh else "bold accent"),)
    value, by = ((preview(entry), "good" if fresh else ""),), _by(entry.author, entry.at, now)
    if roomy:
        yield spread(key, by, width)
        yield from _first_rows(value, width, 3)
    else:
        yield spread((*clip(key, width // 3), ("  ", ""), *value), by, width)
    shown = entry.earlier[: 2 if roomy else 1]
    for old in shown:
        more = len(entry.earlier) - len(shown) if old is shown[-1] else 0
        was = ((f"  was (+{more:,}): " if more else "  was: ", "dim italic"), (preview(old), "dim"))
        yield spread(was, _by(old.author, old.at, now, "dim"), width)


def _note(note: Comment, width: int, now: float, roomy: bool) -> Iterator[Line]:
    fresh = is_fresh(note.created_at, now)
    words = ((("✦ " * fresh) + text.line(note.body, PREVIEW), "good" if fresh else "soft"),)
    by = _by(note.author, note.created_at, now)
    rows = _first_rows(words, max(8, width - sum(len(part) for part, _ in by)), 3, indent=())
    yield spread(rows[0] if roomy else words, by, width)
    yield from rows[1:] if roomy else ()


def _gist(value: object) -> str:
    """An object reads more easily without its punctuation."""
    if not (value and isinstance(value, dict)):
        return value_text(value) or '""'
    pairs = islice(value.items(), PREVIEW // 5)
    return " · ".join(f"{key[:PREVIEW]}: {value_text(each)[:PREVIEW]}" for key, each in pairs)


def _first_rows(line: Line, width: int, most: int, indent: Line = _INDENT) -> list[Line]:
    rows = list(islice(wrap(line, width, indent), most + 1))
    if len(rows) > most:
        rows[most - 1 :] = [clip((*rows[most - 1], (" …", "dim")), width)]
    return rows


def _by(author: str, at: int, now: float, style: str = "violet") -> Line:
    return ((f"  {text.line(author, 16)}", style), (f" {times.span(now - at):>3}", "dim"))


def full_text(post: Post) -> str:
    return value_text(post.value, indent=2) if isinstance(post, Entry) else post.body


def in_full(post: Post, whole: str, width: int, now: float) -> Iterator[Line]:
    """A post for reading, given its `full_text`; a key goes on with every value that it had."""

    def version(label: str, author: str, at: int, words: str, style: str) -> Iterator[Line]:
        when = f"  {times.relative(at, now)}, {times.local(at)}"
        yield ((label, "bold dim"), (text.line(author, 80), "bold violet"), (when, "dim"))
        for start in range(0, len(words), PIECE):
            yield from paragraphs(words[start : start + PIECE], width, style, _INDENT)

    if isinstance(post, Comment):
        yield from version("", post.author, post.created_at, whole, "")
        return
    yield from version("", post.author, post.at, whole, "")
    for old in post.earlier:
        yield ()
        yield from version("Earlier, by ", old.author, old.at, full_text(old), "soft")
