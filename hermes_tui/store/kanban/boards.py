"""Named boards: their `board.json`, which one is current, and making and removing them."""

import json
import os
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hermes_tui.model.errors import Broken, Failure, Refused
from hermes_tui.store import files
from hermes_tui.store.home import DEFAULT, BoardPaths, Home
from hermes_tui.store.kanban import reads, schema
from hermes_tui.store.kanban.board import Board

_LOCK_WAIT = 10.0


class Listed(NamedTuple):
    slug: str
    settings: dict[str, Any]
    """`board.json` over Hermes's defaults, unknown keys included."""
    db: Path
    current: bool
    counts: dict[str, int]
    problem: str | None
    """Why the settings or the counts could not be read."""

    @property
    def name(self) -> str:
        return str(self.settings["name"] or self.slug)

    @property
    def archived(self) -> bool:
        return bool(self.settings["archived"])


def list_boards(home: Home, *, archived: bool = False) -> list[Listed]:
    found = (describe(home, slug) for slug in home.board_slugs())
    return [each for each in found if archived or not each.archived or each.slug == DEFAULT]


def describe(home: Home, slug: str) -> Listed:
    """What cannot be read is told in `problem`. A board with no database yet has no tasks."""
    own = _unpinned(home)
    paths, counts, problem = own.board(slug), {}, None
    try:
        stored = settings(paths)
    except Broken as failure:
        stored, problem = _defaults(paths.slug), str(failure)
    try:
        if os.path.lexists(paths.db):
            with Board(own, slug) as board:
                counts = reads.counts(board)
    except Failure as failure:
        problem = str(failure)
    return Listed(paths.slug, stored, paths.db, paths.slug == home.current_board(), counts, problem)


def settings(paths: BoardPaths) -> dict[str, Any]:
    path = paths.folder / "board.json"
    try:
        stored = json.loads((files.read_text(path) or "").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Broken(f"{path} is not valid JSON ({error}); correct or delete it.") from None
    if not isinstance(stored, dict):
        raise Broken(f"{path} must hold a JSON object; correct or delete it.")
    return _defaults(paths.slug) | stored | {"slug": paths.slug}


def existing(home: Home, slug: str | None) -> BoardPaths:
    """The paths of a board that was created, or of the default one."""
    paths = home.board(slug)
    if not home.has_board(paths.slug):
        raise Refused(
            f"There is no board {paths.slug!r} in {home.kanban_root}; "
            f"create it with `hermes-tui kanban boards create {paths.slug}`."
        )
    return paths


def create(home: Home, slug: str, **values: str | None) -> bool:
    """Make a board with these settings, or set them on it. Says whether it was new."""
    home.require_writable()
    own = _unpinned(home)
    paths = own.board(_named(slug))
    settings(paths)  # a file that cannot be read stops it before anything is made
    new = schema.init_board(own, paths.slug)
    update(own, paths.slug, **{key: value for key, value in values.items() if value is not None})
    return new


def update(home: Home, slug: str, **values: str | None) -> dict[str, Any]:
    """Set keys of `board.json` and keep the rest. An empty name goes back to the slug's."""
    home.require_writable()
    paths = existing(home, _named(slug))
    if "name" in values:
        values["name"] = (values["name"] or "").strip() or _defaults(paths.slug)["name"]
    if "default_workdir" in values:
        folder = values["default_workdir"]  # a dispatcher has another working directory
        values["default_workdir"] = os.path.abspath(os.path.expanduser(folder)) if folder else None
    with files.locked(home.state_dir / ".boards.lock", _LOCK_WAIT):
        stored = settings(paths) | values
        stored["created_at"] = stored["created_at"] or int(time.time())
        text = json.dumps(stored, indent=2, ensure_ascii=False) + "\n"
        files.replace(paths.folder / "board.json", text.encode(errors="backslashreplace"))
    return stored


def switch(home: Home, slug: str) -> str:
    """Make a board the current one, for Hermes too."""
    home.require_writable()
    chosen = existing(home, _named(slug)).slug
    files.replace(_pointer(home), f"{chosen}\n".encode())
    return chosen


def remove(home: Home, slug: str, *, delete: bool = False) -> Path | None:
    """Move a board into `_archived` and return where it went, or delete it for good."""
    home.require_writable()
    paths = existing(home, _named(slug))
    if paths.slug == DEFAULT:
        raise Refused("The default board cannot be removed; archive its tasks instead.")
    if describe(home, paths.slug).counts.get("running"):
        raise Refused(f"Tasks are running on {paths.slug}; reclaim or archive them first.")
    was_current = _unpinned(home).current_board() == paths.slug
    shelf, stamp = paths.folder.with_name("_archived"), f"{paths.slug}-{int(time.time())}"
    targets = (shelf / (f"{stamp}-{n}" if n else stamp) for n in count())
    target = next(path for path in targets if not os.path.lexists(path))
    try:
        files.make_folder(shelf)
        paths.folder.rename(target)  # also before deleting, so that no half of a board remains
        if was_current:
            _pointer(home).unlink(missing_ok=True)
        if delete:
            _delete(target)
    except OSError as error:
        raise Broken(f"Cannot remove {error.filename}: {error.strerror}.") from None
    return None if delete else target


def _delete(folder: Path) -> None:
    import shutil

    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder)
    with suppress(OSError):
        folder.parent.rmdir()


def _named(slug: str) -> str:
    """An empty name would mean the current board."""
    if not slug.strip():
        raise Refused("A board's name cannot be empty.")
    return slug


def _pointer(home: Home) -> Path:
    return home.kanban_root / "kanban" / "current"


def _unpinned(home: Home) -> Home:
    """Without the variables that would make every board the same one."""
    pins = ("HERMES_KANBAN_DB", "HERMES_KANBAN_BOARD")
    env = {name: value for name, value in home.env.items() if name not in pins}
    return Home(home.root, home.profile, env=env, read_only=home.read_only)


def _defaults(slug: str) -> dict[str, Any]:
    return {
        "slug": slug,
        "name": " ".join(map(str.capitalize, slug.replace("_", " ").replace("-", " ").split())),
        "description": "",
        "icon": "",
        "color": "",
        "default_workdir": None,
        "created_at": None,
        "archived": False,
    }
