"""Finds the Hermes home, its profiles and its boards, by Hermes's own rules."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hermes_tui.model.errors import Missing, Refused

DEFAULT = "default"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class BoardPaths(NamedTuple):
    slug: str
    folder: Path
    """Holds `board.json`, for the default board too."""
    db: Path
    workspaces: Path
    attachments: Path
    logs: Path


class Home:
    """One Hermes root, the profile acting in it, and the environment that both are read with."""

    def __init__(
        self,
        root: Path,
        profile: str = DEFAULT,
        *,
        env: Mapping[str, str],
        read_only: bool = False,
    ) -> None:
        self.root = root
        self.profile = profile
        self.env = env
        self.read_only = read_only
        self.kanban_root = _env_path(env, "HERMES_KANBAN_HOME") or root
        self.state_dir = root / "hermes-tui"
        self._boards: dict[str, BoardPaths] = {}

    @property
    def author(self) -> str:
        """The name that Hermes would put on a comment."""
        return self.env.get("HERMES_PROFILE_NAME") or self.env.get("HERMES_PROFILE") or self.profile

    def require_writable(self) -> None:
        """Every write in the store passes through here."""
        if self.read_only:
            raise Refused("Nothing was written: hermes-tui was started with --read-only.")

    def profile_dir(self, name: str | None = None) -> Path:
        name = name or self.profile
        return self.root if name == DEFAULT else self.root / "profiles" / name

    def profiles(self) -> list[str]:
        return [DEFAULT, *(path.name for path in _named_folders(self.root / "profiles"))]

    def board_slugs(self) -> list[str]:
        """Every board, archived ones included; `default` first."""
        folders = _named_folders(self.kanban_root / "kanban" / "boards")
        return [DEFAULT, *(path.name for path in folders if self.has_board(path.name))]

    def has_board(self, slug: str) -> bool:
        return slug == DEFAULT or (
            NAME.fullmatch(slug) is not None
            and any(
                os.path.exists(f"{self.board(slug).folder}/{name}")
                for name in ("board.json", "kanban.db")
            )
        )

    def current_board(self) -> str:
        chosen = self.env.get("HERMES_KANBAN_BOARD", "").strip().lower()
        if not self.has_board(chosen):
            chosen = _pointer(self.kanban_root / "kanban" / "current")
        return chosen if self.has_board(chosen) else DEFAULT

    def board(self, slug: str | None = None) -> BoardPaths:
        """Where a board's files are, whether or not they exist yet."""
        slug = slug.strip().lower() if slug else self.current_board()
        if slug not in self._boards:
            self._boards[slug] = self._paths_of(slug)
        return self._boards[slug]

    def _paths_of(self, slug: str) -> BoardPaths:
        if not NAME.fullmatch(slug):
            raise Refused(
                f"{slug!r} is not a board name: use 1 to 64 of a-z, 0-9, - and _, "
                "starting with a letter or digit."
            )
        folder = self.kanban_root / "kanban" / "boards" / slug
        db_dir, files = folder, folder
        if slug == DEFAULT:
            db_dir, files = self.kanban_root, self.kanban_root / "kanban"
        return BoardPaths(
            slug,
            folder,
            _env_path(self.env, "HERMES_KANBAN_DB") or db_dir / "kanban.db",
            _env_path(self.env, "HERMES_KANBAN_WORKSPACES_ROOT") or files / "workspaces",
            _env_path(self.env, "HERMES_KANBAN_ATTACHMENTS_ROOT") or files / "attachments",
            files / "logs",
        )


def find_home(
    folder: str | Path | None = None,
    profile: str | None = None,
    *,
    read_only: bool = False,
    env: Mapping[str, str] = os.environ,
) -> Home:
    """The home that `hermes` would use.

    A `folder` stands for `HERMES_HOME` and outranks the variables that point at another home's
    board, so that naming a home never writes outside it.
    """
    native = Path(env.get("HOME") or Path.home()) / ".hermes"
    if folder is not None:
        root = start = Path(folder).expanduser().absolute()
        elsewhere = ("HOME", "DB", "WORKSPACES_ROOT", "ATTACHMENTS_ROOT")
        dropped = {f"HERMES_KANBAN_{name}" for name in elsewhere}
        env = {key: value for key, value in env.items() if key not in dropped}
    else:
        root = start = _env_path(env, "HERMES_HOME") or native
        if start != native and start.resolve().is_relative_to(native.resolve()):
            root = native
    if start.parent.name == "profiles":
        root, profile = start.parent.parent, profile or start.name
    profile = (profile or _pointer(root / "active_profile") or DEFAULT).strip().lower()
    home = Home(root, profile, env=env, read_only=read_only)
    if not NAME.fullmatch(profile) or (profile != DEFAULT and not home.profile_dir().is_dir()):
        raise Missing(f"There is no profile {profile!r} in {root}; choose one with --profile.")
    return home


def _env_path(env: Mapping[str, str], name: str) -> Path | None:
    value = env.get(name, "").strip()
    return Path(value).expanduser().absolute() if value else None


def _pointer(path: Path) -> str:
    """The name in a one-line file. Hermes passes over one that it cannot read."""
    try:
        return path.read_text("utf-8-sig", "replace").strip().lower()
    except OSError:
        return ""


def _named_folders(parent: Path) -> list[Path]:
    return sorted(
        path
        for path in parent.glob("*")
        if path.name != DEFAULT and NAME.fullmatch(path.name) and path.is_dir()
    )
