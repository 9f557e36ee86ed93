"""Keys that can be rebound, and what is remembered."""

import pytest

from hermes_tui.store.settings import read_settings, settings_path
from hermes_tui.ui.actions import ACTIONS, GROUPS, ON_TAB
from hermes_tui.ui.app import load
from hermes_tui.ui.keymap import Keymap
from tests.keys_page import PAGE, keys_page
from tests.support.boards import add
from tests.support.screen import running


def write(home, text):
    home.state_dir.mkdir()
    settings_path(home).write_bytes(text.encode())


def test_the_table_has_one_meaning_for_each_key_and_every_handler_exists():
    assert len(ACTIONS) == sum(len(group.actions) for group in GROUPS)
    for actions in ON_TAB.values():
        keys = [key for action in actions for key in action.keys.split()]
        assert len(keys) == len(set(keys))
    assert all(callable(load(action.handler)) for action in ACTIONS.values() if action.handler)


def test_the_page_of_keys_is_current():
    assert PAGE.read_text("utf-8") == keys_page(), "run `python -m tests.keys_page`"


async def test_a_rebound_key_works_and_shows_everywhere(home, board):
    add(board, "Asks", "blocked")
    write(home, '\ufeff[keys]\r\nunblock = "c"\r\ncomment = ["F2", ";"]\r\n')
    async with running(home) as ui:
        await ui.sees("c Answer and unblock", "f2 Comment")
        await ui.press("u")
        assert not ui.in_dialog
        await ui.press("?")
        await ui.sees("f2 ; Comment Add a comment")
        await ui.press("escape", "c")
        await ui.sees("Unblock t_")


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('unblok = "x"', "names no action"),
        ('unblock = "ctrl+nope"', "is not a key"),
        ('unblock = "W"\nblock = "W"', "both name 'W'"),
    ],
)
def test_a_faulty_binding_is_named(home, table, complaint):
    write(home, f"[keys]\n{table}")
    assert complaint in Keymap(read_settings(home)).complaints[0]


async def test_theme_and_view_are_remembered_beside_the_persons_own_lines(home, board):
    add(board, "Work", assignee="coder")
    write(home, "# mine\n[keys]\nquit = 'Q'\n")
    async with running(home) as ui:
        await ui.press("T", "z")
    async with running(home) as ui:
        assert ui.app.theme == "light"
        await ui.sees("@ coder 1")
    assert "# mine" in settings_path(home).read_text()
    assert read_settings(home).get("version") == 1


@pytest.mark.parametrize(
    ("text", "words"), [("[view", "not valid TOML"), ("version = 2", "upgrade")]
)
async def test_unreadable_settings_are_named_and_never_written_over(home, board, text, words):
    write(home, text)
    async with running(home) as ui:
        await ui.sees(words)
        await ui.press("T")
    assert settings_path(home).read_text() == text
