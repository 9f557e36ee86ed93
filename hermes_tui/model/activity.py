"""Events as a person wants to read them: in words, with repeats folded."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from hermes_tui.model.task import Event
from hermes_tui.model.why import Tone

_ROUTINE = ("heartbeat", "claim_extended", "respawn_guarded")
_TELLING_KEYS = ("reason", "summary", "error", "note", "filename")
_SIZES = ("len", "result_len")
_TONES: dict[Tone, str] = {
    "active": "claimed spawned unblocked completed",
    "ask": "blocked block_loop_detected review_requested",
    "warn": "reclaimed stale rate_limited respawn_guarded changes_requested claim_rejected",
    "alert": "gave_up crashed timed_out spawn_failed protocol_violation",
}
_TONE_OF = {kind: tone for tone, kinds in _TONES.items() for kind in kinds.split()}


class Folded(NamedTuple):
    event: Event
    """The newest of them."""
    times: int = 1


def fold(newest_first: Iterable[Event]) -> list[Folded]:
    """One entry for a task's routine events of a kind, or for one event over and over."""
    entries: list[Folded] = []
    open_runs: dict[str, dict[tuple[str, str | None], int]] = {}
    for event in newest_first:
        routine = event.kind in _ROUTINE
        key = (event.kind, None if routine else event.payload)
        run = open_runs.setdefault(event.task_id, {})
        if key in run:
            entries[run[key]] = Folded(entries[run[key]].event, entries[run[key]].times + 1)
            continue
        if not routine or any(kind not in _ROUTINE for kind, _ in run):
            run.clear()
        run[key] = len(entries)
        entries.append(Folded(event))
    return entries


def tone(event: Event) -> Tone:
    return _TONE_OF.get(event.kind, "calm")


def gist(event: Event) -> str:
    """What the payload says in words, if it says anything."""
    data = event.data
    return next((str(data[key]) for key in _TELLING_KEYS if data.get(key)), "")


def particulars(event: Event) -> str:
    """The rest of the payload, but for the sizes of texts; all of it if it is no JSON object."""
    data, said = event.data, gist(event)
    if not data:
        return "" if event.payload in (None, "{}") else str(event.payload)
    return ", ".join(
        f"{key} {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in data.items()
        if value not in (None, "", []) and value != said and key not in _SIZES
    )
