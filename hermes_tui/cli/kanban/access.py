"""Opens the board that a verb is about."""

import os
from argparse import Namespace

from hermes_tui.cli.output import warn
from hermes_tui.store.home import BoardPaths, Home
from hermes_tui.store.kanban.board import Board

_LOCK_WAIT = 120.0


def board_paths(home: Home, args: Namespace) -> BoardPaths:
    paths = home.board(args.board)
    if home.has_board(paths.slug):
        return paths
    from hermes_tui.store.kanban import boards

    return boards.existing(home, paths.slug)


def open_board(home: Home, args: Namespace, *, write: bool = False) -> Board:
    """It waits for a lock as long as `hermes kanban` would, and says that it does."""
    chosen = home.env.get("HERMES_KANBAN_BUSY_TIMEOUT_MS", "").strip()
    wait = (float(chosen) / 1000 if chosen.isdecimal() else 0) or _LOCK_WAIT
    board = Board(home, board_paths(home, args).slug, write=write, wait=wait)
    board.on_long_wait = lambda: warn(
        f"hermes-tui: Another program holds the lock on {board.path}; waiting up to {wait:g} s."
    )
    return board


def open_for_new_task(home: Home, args: Namespace) -> Board:
    """As in Hermes, the first task of a home needs no `init` before it."""
    paths = board_paths(home, args)
    if home.kanban_root.is_dir() and not os.path.lexists(paths.db):
        from hermes_tui.store.kanban.schema import init_board

        init_board(home, paths.slug)
    return open_board(home, args, write=True)
