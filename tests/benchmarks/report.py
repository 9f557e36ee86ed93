"""What every benchmark prints: statistics, the machine line and Markdown tables."""

import math
import os
import platform
import sqlite3
from statistics import median

NOTHING = "–"


def p95(samples):
    """By nearest rank, so it is always a value that was measured."""
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def number(value):
    """About three significant digits, never an exponent."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def ms(seconds):
    return f"{number(seconds * 1000)} ms"


def timing(samples):
    """Samples in seconds, as `median ms (p95)`."""
    if len(samples) < 2:
        return ms(samples[0]) if samples else NOTHING
    return f"{ms(median(samples))} ({number(p95(samples) * 1000)})"


def verdict(met):
    return "met" if met else "**missed**"


def machine():
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}. Times are medians, with the 95th percentile in brackets."
    )


def table(header, rows):
    """A Markdown table that also lines up in a terminal."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def show(title, header, rows):
    print(f"\n### {title}\n\n{table(header, rows)}", flush=True)
