"""The verbs about whole boards: init, boards and gc."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from hermes_tui.cli.arguments import add_json, at_least
from hermes_tui.cli.kanban import lines, shapes, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.output import say, say_json, say_table, warn
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import boards, gc, schema
from hermes_tui.store.kanban.boards import Listed

_SETTINGS = ("name", "description", "icon", "color", "default_workdir")


def configure_init(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_init)


def _init(home: Home, args: Namespace) -> int:
    paths = home.board(args.board)
    if not home.has_board(paths.slug):
        boards.create(home, paths.slug)
    schema.init_board(home, paths.slug)
    say(f"Kanban DB initialized at {paths.db}")
    say(f"Profiles to assign tasks to: {', '.join(home.profiles())}")
    say("Tasks start while `hermes gateway` or `hermes-tui kanban daemon` runs.")
    return 0


def configure_gc(parser: ArgumentParser) -> None:
    for what in ("event", "log"):
        parser.add_argument(
            f"--{what}-retention-days",
            type=at_least(0),
            default=30,
            metavar="N",
            help=f"keep the {what}s of finished tasks this long (default: 30)",
        )
    parser.set_defaults(run=_gc)


def _gc(home: Home, args: Namespace) -> int:
    worker.require_operator(home)
    with open_board(home, args, write=True) as board:
        gone = gc.collect(
            board, event_days=args.event_retention_days, log_days=args.log_retention_days
        )
    say(
        f"GC complete: {gone.workspaces} workspace(s), {gone.events} event row(s), "
        f"{gone.logs} log file(s) removed"
    )
    return 0


def configure_boards(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.set_defaults(run=_list, all=False)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action")

    def action(
        names: str, run: Callable[[Home, Namespace], int], summary: str, *, slug: bool = True
    ) -> ArgumentParser:
        name, *aliases = names.split()
        one = actions.add_parser(name, aliases=aliases, help=summary, description=summary)
        one.set_defaults(run=run)
        if slug:
            one.add_argument("slug", metavar="SLUG", help="the board's id: a-z, 0-9, - and _")
        return one

    listing = action("list ls", _list, "list the boards with their tasks counted", slug=False)
    listing.add_argument("--all", action="store_true", help="include those marked as archived")
    add_json(listing)
    add_json(action("show current", _show, "show the current board", slug=False))
    add = action("create new", _create, "create a board").add_argument
    add("--name", help="the name to show (default: from the slug)")
    add("--description", metavar="TEXT", help="what it is for")
    add("--icon", metavar="EMOJI", help="its icon in Hermes's dashboard")
    add("--color", metavar="HEX", help="its colour in Hermes's dashboard")
    add("--default-workdir", metavar="DIR", help="the folder of dir and worktree tasks with none")
    add("--switch", action="store_true", help="make it the current board")
    action("switch use", _switch, "make a board the current one, for Hermes too")
    add = action("rename", _rename, "change the name shown; the slug stays").add_argument
    add("name", metavar="NAME", help="the new name")
    add = action("set-default-workdir", _set_workdir, "set the board's folder").add_argument
    add("path", nargs="?", metavar="DIR", help="leave it out to clear the setting")
    add = action("rm remove delete", _remove, "move a board to boards/_archived").add_argument
    add("--delete", action="store_true", help="delete it for good, as `boards delete` does")


def _shape(board: Listed) -> shapes.Shape:
    return {
        **board.settings,
        "db_path": str(board.db),
        "is_current": board.current,
        "counts": board.counts,
        "total": sum(board.counts.values()),
        **({"error": board.problem} if board.problem else {}),
    }


def _counts(board: Listed) -> str:
    return lines.counts(board.counts) or ("(unreadable)" if board.problem else "(empty)")


def _warn_of_problems(found: list[Listed]) -> int:
    problems = [board.problem for board in found if board.problem]
    for problem in problems:
        warn(f"hermes-tui: {problem}")
    return 1 if problems else 0


def _list(home: Home, args: Namespace) -> int:
    found = boards.list_boards(home, archived=args.all)
    if args.json:
        say_json(list(map(_shape, found)))
    else:
        say_table(
            ("", "SLUG", "NAME", "COUNTS"),
            (
                ("●" * b.current, b.slug, b.name + " [archived]" * b.archived, _counts(b))
                for b in found
            ),
        )
        say(f"\nCurrent board: {home.current_board()}")
    return _warn_of_problems(found)


def _show(home: Home, args: Namespace) -> int:
    board = boards.describe(home, home.current_board())
    if args.json:
        say_json(_shape(board))
    else:
        say(f"Current board: {board.slug}\n  Display name: {board.name}")
        if description := board.settings["description"]:
            say(f"  Description:  {description}")
        say(f"  DB path:      {board.db}")
        say(f"  Tasks:        {sum(board.counts.values())} total ({_counts(board).strip('()')})")
    return _warn_of_problems([board])


def _create(home: Home, args: Namespace) -> int:
    if args.switch:
        worker.require_operator(home)
    new = boards.create(home, args.slug, **{name: getattr(args, name) for name in _SETTINGS})
    board = boards.describe(home, args.slug)
    say(f"Board {board.slug!r} {'created' if new else 'already exists'}.")
    say(f"  Display name: {board.name}\n  DB path:      {board.db}")
    return _switch(home, args) if args.switch else 0


def _switch(home: Home, args: Namespace) -> int:
    worker.require_operator(home)
    slug = boards.switch(home, args.slug)
    say(f"Active board is now {slug!r}.")
    if home.current_board() != slug:
        warn(f"  HERMES_KANBAN_BOARD keeps this shell on {home.current_board()}.")
    return 0


def _rename(home: Home, args: Namespace) -> int:
    worker.require_operator(home)
    settings = boards.update(home, args.slug, name=args.name)
    say(f"Board {settings['slug']!r} renamed to {settings['name']!r}.")
    return 0


def _set_workdir(home: Home, args: Namespace) -> int:
    worker.require_operator(home)
    settings = boards.update(home, args.slug, default_workdir=args.path)
    folder = settings["default_workdir"]
    change = f"set to {folder!r}" if folder else "cleared"
    say(f"Board {settings['slug']!r} default workdir {change}.")
    return 0


def _remove(home: Home, args: Namespace) -> int:
    worker.require_operator(home)
    kept = boards.remove(home, args.slug, delete=args.delete or args.action == "delete")
    paths = home.board(args.slug)
    if kept:
        say(f"Board {paths.slug!r} archived → {kept}\nTo get it back, move that to {paths.folder}.")
    else:
        say(f"Board {paths.slug!r} deleted.")
    return 0
