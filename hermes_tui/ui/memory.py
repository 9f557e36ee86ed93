"""Keeps the memory of an app that stays open for days from creeping up."""

import asyncio
import ctypes
import sys

_M_ARENA_MAX = -8
_FORGET_AFTER = 30.0


def share_one_heap() -> None:
    """Call it before any thread starts. glibc would give each its own heap, and each would stay as
    large as the largest read that ever ran on it."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def keep_forgetting_cuts() -> None:
    """Rich remembers 16,384 rows that a dialog's edge has cut; a live board's never recur."""
    from rich.segment import Segment

    Segment._split_cells.cache_clear()
    asyncio.get_running_loop().call_later(_FORGET_AFTER, keep_forgetting_cuts)
