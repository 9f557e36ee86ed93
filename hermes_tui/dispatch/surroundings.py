"""The files outside a board's database that the daemon has to notice a change in."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from hermes_tui.store.home import Home
from hermes_tui.store.kanban import traces
from hermes_tui.store.settings import settings_path
from hermes_tui.store.watch import Targets, database_targets

_IN_A_HOME = ("config.yaml", "ESTOP", "gateway.pid", "kanban", "profiles", "hermes-tui")


def layout(home: Home) -> object:
    """Differs when the boards or the `targets` may. Cheap enough to ask ten times a second."""
    boards = _boards_folder(home)
    names = os.listdir(boards) if os.path.isdir(boards) else []
    settings = [_state(f"{boards}/{name}/board.json") for name in names]
    databases = [os.access(f"{boards}/{name}/kanban.db", os.F_OK) for name in names]
    folders = [state and state[0] for state in map(_state, _fixed_targets(home))]
    return names, settings, databases, folders


def targets(home: Home, databases: Iterable[Path]) -> Targets:
    wanted: list[Targets] = [
        _fixed_targets(home),
        # A new board's folder is there a moment before its files.
        dict.fromkeys(_boards_folder(home).glob("*/"), ("board.json", "kanban.db")),
        *map(database_targets, databases),
    ]
    merged: dict[Path, Collection[str] | None] = {}
    for folder, names in (each for some in wanted for each in some.items()):
        real = Path(os.path.realpath(folder))
        known = merged.get(real, ())
        merged[real] = None if names is None or known is None else {*known, *names}
    return merged


def _fixed_targets(home: Home) -> Targets:
    boards, workers = _boards_folder(home), traces.folder(home)
    return {
        **dict.fromkeys((home.root, home.profile_dir(), home.kanban_root), _IN_A_HOME),
        **dict.fromkeys((boards, workers, home.root / "profiles")),
        home.state_dir: (settings_path(home).name, workers.name),
        boards.parent: (boards.name,),
    }


def _boards_folder(home: Home) -> Path:
    return home.kanban_root / "kanban" / "boards"


def _state(path: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
