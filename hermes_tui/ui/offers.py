"""Which actions apply just now, why the others do not, and which of them the footer offers."""

from typing import TYPE_CHECKING

from hermes_tui.model import transitions
from hermes_tui.model.errors import Missing, Refused
from hermes_tui.ui.actions import ON_TAB, Action
from hermes_tui.ui.chrome import Hint

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


def why_not(app: "HermesApp", action: Action) -> str | None:
    """From what is on the screen. The store checks again, with the whole board before it."""
    if action.writes:
        try:
            app.session.home.require_writable()
        except Refused as refusal:
            return str(refusal)
    if not action.needs_task:
        return app.tab.why_not(action)
    cards = app.tab.targets()
    if not cards:
        return f"{action.label} needs a task under the cursor."
    if len(cards) > 1 and action.writes and not action.bulk:
        return f"{action.label} takes one task; {app.keymap.shown('back')} clears the marks."
    if len(cards) > 1:
        return None  # each will get a result of its own
    task, why = cards[0].task, cards[0].why
    if action.id == "fix" and why.remedy is None:
        return f"Nothing needs fixing: {why.sentence}"
    if action.id in ("specify", "decompose") and task.status != "triage":
        return f"{task.id} is {task.status}; only a task in triage can be planned by a model."
    if action.rule and cards[0].situation:
        return transitions.refusal(action.rule, task, cards[0].situation)
    return None


def footer_hints(app: "HermesApp") -> list[Hint]:
    keys, cards = app.keymap, app.tab.targets()
    hints = []
    if app.tab is app.board and app.board.marks:
        hints.append(Hint(keys.shown("back"), f"Unmark {len(cards):,}"))
    for action in ON_TAB[app.tab_name]:
        if not action.hint or not keys.keys[action.id] or why_not(app, action):
            continue
        label = action.label
        remedy = cards[0].why.remedy if len(cards) == 1 else None
        if remedy and action.id == remedy.action == "unblock":
            label = remedy.label
        elif remedy and action.id == "fix":
            if remedy.action in ("unblock", "approve"):
                continue  # their own keys are on offer
            label = remedy.label
        elif action.id == "new" and isinstance(app.session.live.problem, Missing):
            label = "Create the board"
        elif action.id in ("approve", "request_changes") and cards[0].task.status != "review":
            continue
        hints.append(Hint(keys.shown(action.id), label))
    return hints
