"""Renders the rows around every tab: the tab bar, the banner and the footer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hermes_tui.ui.actions import TABS
from hermes_tui.ui.draw.lines import Line, Span, joined, paragraphs, spread, styled, width_of


class Hint(NamedTuple):
    key: str
    label: str


def tab_labels(
    current: str, keys: Mapping[str, str], badges: Mapping[str, Span], width: int, beside: int
) -> list[Line]:
    """One label for each tab, as full as `width` allows with `beside` cells for the status."""

    def label(tab: str, detail: int) -> Line:
        badge, style = badges.get(tab, ("", ""))
        badge = badge if detail == 3 else badge.partition(" ")[0]
        name = tab.title() if detail or tab == current else tab[0].upper()
        count = f"({badge}) " if detail > 1 else f"({badge})"
        spans = (
            (f" {keys[tab]} ", "accent" if tab == current else "dim"),
            (name + " " * (detail > 1 or tab == current), "bold" if tab == current else "soft"),
            (count if badge else "", style),
        )
        return styled(spans, "accent pill") if tab == current else spans

    for detail in (3, 2, 1, 0):
        labels = [label(tab, detail) for tab in TABS]
        if sum(map(width_of, labels)) < width - {3: beside, 2: 8}.get(detail, -1):
            break
    return labels


def status_row(status: Sequence[Span]) -> Line:
    return (*joined(([span] for span in status), (" · ", "dim")), (" ", ""))


def top_bar(labels: Sequence[Line], statuses: Sequence[Sequence[Span]], width: int) -> Line:
    """The tabs, and the first of `statuses` that fits beside them."""
    left = tuple(span for label in labels for span in label)
    fitting = (row for row in map(status_row, statuses) if width_of(left + row) < width)
    return spread(left, next(fitting, ()), width)


def banner(message: Span | None, width: int) -> Iterator[Line]:
    if message:
        yield from paragraphs(message[0], width, message[1], ((" ! ", f"bold {message[1]}"),))


def hint_row(hints: Sequence[Hint]) -> Line:
    return joined((((key, "key"), (f" {label}", "soft")) for key, label in hints), ("   ", ""))


def hints_that_fit(hints: Sequence[Hint], width: int) -> list[Hint]:
    """Hints give way from the end, except for the very last."""
    shown = list(hints)
    while len(shown) > 1 and width_of(hint_row(shown)) > width:
        del shown[-2]
    return shown


def footer(hints: Sequence[Hint], pinned: Sequence[Hint], width: int) -> Line:
    """`hints` at the left and `pinned` at the right; the last pinned one always shows."""
    shown = hints_that_fit([*hints, *pinned], width - 2)
    left = ((" ", ""), *hint_row([hint for hint in shown if hint not in pinned]))
    return spread(left, (*hint_row([hint for hint in shown if hint in pinned]), (" ", "")), width)
