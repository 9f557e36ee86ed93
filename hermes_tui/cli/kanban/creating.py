"""The verb that creates a task."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from hermes_tui.cli.arguments import add_json, at_least
from hermes_tui.cli.kanban import options, shapes, worker
from hermes_tui.cli.kanban.access import open_for_new_task
from hermes_tui.cli.kanban.reporting import report
from hermes_tui.cli.output import say_json, warn
from hermes_tui.model.new_task import NewTask
from hermes_tui.model.typed import parse_duration, parse_workspace
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import creation, reads
from hermes_tui.store.kanban.board import Board


def configure_create(parser: ArgumentParser) -> None:
    add, positive = parser.add_argument, at_least(1)
    add("title", metavar="TITLE", help="one line that names the task")
    options.add_body(parser)
    add("--assignee", metavar="PROFILE", help="who does it; without one it is not dispatched")
    add("--parent", action="append", default=[], metavar="ID", help="wait for it (repeatable)")
    options.add_placement(parser)
    add("--triage", action="store_true", help="keep it in triage until it is specified")
    add(
        "--initial-status",
        choices=("blocked", "running"),
        help="blocked waits for a person; running, the default, lets it start when it can",
    )
    add(
        "--workspace",
        type=options.parsed_by(parse_workspace),
        metavar="KIND",
        help="scratch (the default), dir:PATH, worktree or worktree:PATH",
    )
    add("--branch", type=_branch, metavar="NAME", help="a worktree's branch (default: wt/ID)")
    add("--project", metavar="NAME", help="one of Hermes's projects, to work in its repository")
    add("--skill", action="append", dest="skills", metavar="NAME", help="load it (repeatable)")
    add("--model", metavar="NAME", help="the model, instead of the profile's")
    add("--provider", metavar="NAME", help="that model's provider (boards newer than 0.19)")
    add(
        "--max-runtime",
        type=options.parsed_by(parse_duration),
        metavar="TIME",
        help="stop a run after, say, 30m",
    )
    add("--max-retries", type=positive, metavar="N", help="give up at the Nth failure in a row")
    add("--goal", action="store_true", help="Hermes goes on until its judge finds the task done")
    add("--goal-max-turns", type=positive, metavar="N", help="the most turns that --goal takes")
    add_json(parser)
    parser.set_defaults(run=_create)


def _branch(typed: str) -> str:
    if len(typed.split()) != 1 or typed.strip().startswith("-"):
        raise ArgumentTypeError("must be one word that does not start with -")
    return typed.strip()


def _create(home: Home, args: Namespace) -> int:
    kind, path = args.workspace or (None, None)
    new = NewTask(
        title=args.title,
        body=options.body(args),
        assignee=args.assignee,
        parents=args.parent,
        priority=args.priority,
        triage=args.triage,
        blocked=args.initial_status == "blocked",
        created_by=args.created_by or "user",
        tenant=args.tenant,
        workspace_kind=kind,
        workspace_path=path,
        branch_name=args.branch,
        project_id=args.project,
        skills=args.skills,
        idempotency_key=args.idempotency_key,
        max_runtime_seconds=args.max_runtime,
        max_retries=args.max_retries,
        goal_mode=args.goal,
        goal_max_turns=args.goal_max_turns,
        model_override=args.model,
        provider_override=args.provider,
    )
    with open_for_new_task(home, args) as board:
        if own := worker.own_task(home):
            new = _as_follow_up(board, own, new)._replace(
                created_by=worker.author(home, args.created_by)
            )
        moved = creation.create(board, new)
    task = moved.task
    if args.json:
        say_json(shapes.task(task))
        return 0
    report(f"Created {task.id}  ({task.status}, assignee={task.assignee or '-'})", moved)
    if task.status == "ready" and task.assignee and not own:
        _warn_if_it_will_not_start(home, board.paths.slug)
    return 0


def _as_follow_up(board: Board, own: str, new: NewTask) -> NewTask:
    """It keeps the worker's tenant and session, and its folder unless that is scratch."""
    env = board.home.env
    new = new._replace(tenant=new.tenant or env.get("HERMES_TENANT") or None)
    if "session_id" in board.columns["tasks"]:
        new = new._replace(session_id=env.get("HERMES_SESSION_ID") or None)
    mine = reads.find(board, own, brief=True)
    if mine is None or mine.workspace_kind == "scratch" or new.workspace_kind or new.project_id:
        return new
    return new._replace(workspace_kind=mine.workspace_kind, workspace_path=mine.workspace_path)


def _warn_if_it_will_not_start(home: Home, slug: str) -> None:
    from hermes_tui.store.kanban.scene import survey

    dispatcher = survey(home).on(slug).dispatcher
    if not dispatcher.healthy:
        warn(f"  {dispatcher.evidence}")
