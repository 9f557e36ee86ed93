"""Times and durations as people read them."""

import time

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))


def span(seconds: float, parts: int = 1) -> str:
    """A length of time in its largest units: `4m`, or `2h 5m` with two parts."""
    left = max(0, int(seconds))
    largest = next((i for i, (size, _) in enumerate(_UNITS) if left >= size), len(_UNITS) - 1)
    words: list[str] = []
    for size, unit in _UNITS[largest : largest + parts]:
        amount, left = divmod(left, size)
        if amount or not words:
            words.append(f"{amount}{unit}")
    return " ".join(words)


def relative(when: float, now: float, parts: int = 1) -> str:
    """`4m ago` or `in 2h`."""
    return f"in {span(when - now, parts)}" if when > now else f"{span(now - when, parts)} ago"


def local(when: float | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """Epoch seconds on the host's clock; the bare number if no calendar holds it."""
    if when is None:
        return ""
    try:
        return time.strftime(pattern, time.localtime(when))
    except (OverflowError, OSError, ValueError):
        return str(when)
