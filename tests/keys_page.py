"""Writes `docs/keys.md` from the action table: `python -m tests.keys_page`."""

from pathlib import Path

from hermes_tui.ui.actions import GROUPS, IN_PROMPTS, TABS

PAGE = Path(__file__).parents[1] / "docs" / "keys.md"
HEAD = "| Keys | Action | Does | Id |\n|---|---|---|---|\n"
INTRO = """\
# Keys

`?` lists the keys in the app, and Ctrl+P finds any action by name. To rebind one, give its id in
[the settings](screen.md#settings). `python -m tests.keys_page` writes this page from the action
table.
"""


def keys_page():
    parts = [INTRO]
    for group in GROUPS:
        where = "" if group.tabs == TABS else f"Tabs: {', '.join(map(str.title, group.tabs))}.\n\n"
        rows = "".join(
            f"| {' '.join(f'`{key}`' for key in action.keys.split())} "
            f"| {action.label} | {action.help} | `{action.id}` |\n"
            for action in group.actions
        )
        parts.append(f"## {group.title}\n\n{where}{HEAD}{rows}")
    rows = "".join(f"| `{key.replace('^', 'ctrl+')}` | {does} |\n" for key, _, does in IN_PROMPTS)
    parts.append(f"## In a prompt\n\nThese are fixed.\n\n| Key | Does |\n|---|---|\n{rows}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(keys_page(), "utf-8")
