"""We find the same home, profile and board as the real Hermes."""

import pytest

from hermes_tui.model.errors import Missing
from hermes_tui.store.home import find_home

WHERE = """
import hermes_cli.main  # applies the active profile, as the command does
from hermes_cli import kanban_db as kb
from hermes_constants import get_hermes_home
print(get_hermes_home(), kb.kanban_db_path(), kb.workspaces_root(), kb.worker_logs_dir())
"""
CASES = {
    "nothing set": ({}, {}),
    "a profile's folder": ({"HERMES_HOME": "{root}/profiles/ops"}, {}),
    "the active profile": ({}, {"active_profile": "ops\n"}),
    "the current board": ({}, {"kanban/current": "Side\n"}),
    "a board that is gone": ({"HERMES_KANBAN_BOARD": "gone"}, {"kanban/current": "side"}),
    "another kanban home": ({"HERMES_KANBAN_HOME": "{root}/shared"}, {}),
    "a pinned file": ({"HERMES_KANBAN_DB": "{root}/x.db", "HERMES_KANBAN_BOARD": "side"}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_same_paths(hermes, root, case):
    variables, files = CASES[case]
    hermes.configure(profile="ops")
    for name, text in {"kanban/boards/side/board.json": "{}", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    env = hermes.env | {name: value.format(root=root) for name, value in variables.items()}
    home = find_home(env=env)
    paths = home.board()
    ours = [home.profile_dir(), paths.db, paths.workspaces, paths.logs]
    assert hermes.script(WHERE, env=env).split() == list(map(str, ours))


def test_a_named_home_outranks_a_workers_variables(root, tmp_path):
    home = find_home(root, env={"HERMES_KANBAN_DB": str(tmp_path / "theirs.db")})
    assert home.board().db == root / "kanban.db"
    with pytest.raises(Missing, match="no profile 'gone'"):
        find_home(root, "gone")
