"""Opens the board that a verb is about."""

import os
from argparse import Namespace

from hermes_tui.store.home import BoardPaths, Home
from hermes_tui.store.kanban.board import Board


def board_paths(home: Home, args: Namespace) -> BoardPaths:
    paths = home.board(args.board)
    if home.has_board(paths.slug):
        return paths
    from hermes_tui.store.kanban import boards

    return boards.existing(home, paths.slug)


def open_board(home: Home, args: Namespace, *, write: bool = False) -> Board:
    return Board(home, board_paths(home, args).slug, write=write)


def open_for_new_task(home: Home, args: Namespace) -> Board:
    """As in Hermes, the first task of a home needs no `init` before it."""
    paths = board_paths(home, args)
    if home.kanban_root.is_dir() and not os.path.lexists(paths.db):
        from hermes_tui.store.kanban.schema import init_board

        init_board(home, paths.slug)
    return Board(home, paths.slug, write=True)
