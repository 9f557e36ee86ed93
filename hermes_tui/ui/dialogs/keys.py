"""Keeps keys in the order they were typed.

Textual queues a key at the focused widget and looks up its binding later, so text that arrives
in a burst (over SSH, or typed ahead) could overtake the Enter or Backspace before it.
"""

import asyncio
from contextlib import suppress

from textual import events
from textual.widget import Widget


async def caught_up(widget: Widget | None) -> None:
    """Wait until `widget` has dealt with every key sent to it."""
    done = asyncio.Event()
    if widget is not None and widget.call_later(done.set):
        with suppress(TimeoutError):  # a widget that is being removed drops its queue
            await asyncio.wait_for(done.wait(), 2)


async def edit_in_order(widget: Widget | None, event: events.Key) -> bool:
    """Run a field's own binding for a key, such as Backspace, now. False if it has none."""
    if widget is None or event.is_printable:
        return False
    await caught_up(widget)
    active = widget.screen.active_bindings.get(event.key)
    if active is None or active.node is not widget:
        return False
    await widget.run_action(active.binding.action)
    return True
