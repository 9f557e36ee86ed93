"""The verbs of `hermes-tui kanban`. A verb's module is imported only when the verb is used."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from itertools import islice

from hermes_tui.cli.arguments import commands_in, sentence
from hermes_tui.store.home import Home

# Verb: (module, summary). The module's `configure_<verb>(parser)` sets the default
# `run(home, args) -> int`; `args.board` holds the board that was asked for, if any.
VERBS = {
    "list": ("viewing", "list tasks"),
    "show": ("viewing", "show a task with its comments, events and runs"),
    "why": ("why", "say why a task is where it is, and what would move it"),
    "diagnostics": ("why", "list the tasks that show signs of trouble"),
    "stats": ("viewing", "count tasks by status and by assignee"),
    "assignees": ("viewing", "list profiles and assignees, with their tasks counted"),
    "runs": ("viewing", "list the attempts at a task"),
    "context": ("viewing", "print what a worker reads about a task"),
    "log": ("following", "print a task's worker log"),
    "tail": ("following", "follow the events of one task"),
    "watch": ("following", "follow the events of the whole board"),
    "create": ("creating", "create a task"),
    "comment": ("editing", "comment on a task"),
    "edit": ("editing", "change a task's title, body or priority, or a done task's result"),
    "assign": ("editing", "give a task to a profile"),
    "reassign": ("editing", "give a task to a profile, taking it from its worker if asked"),
    "link": ("editing", "make one task wait for another"),
    "unlink": ("editing", "stop one task waiting for another"),
    "block": ("moves", "block tasks, with a question or reason"),
    "unblock": ("moves", "resume blocked or scheduled tasks, with an answer"),
    "schedule": ("moves", "park tasks until someone unblocks them"),
    "promote": ("moves", "make todo or blocked tasks ready"),
    "clear-error": ("moves", "forget the last error of tasks that it keeps from starting"),
    "reclaim": ("moves", "stop a task's worker and queue the task again"),
    "archive": ("moves", "archive tasks, or delete archived ones"),
    "claim": ("working", "take a ready task and print its workspace"),
    "heartbeat": ("working", "report that a task's worker is alive, and renew its claim"),
    "complete": ("working", "mark tasks done"),
    "request-review": ("review", "hand a task to a reviewer (boards newer than 0.19)"),
    "request-changes": ("review", "send a reviewed task back to its implementer"),
    "reopen-review": ("review", "take a task out of review, back to its implementer"),
    "swarm": ("swarms", "create workers, a verifier and a synthesizer for one goal"),
    "blackboard": ("swarms", "show a swarm's progress and what it has found"),
    "post": ("swarms", "put a value on a swarm's blackboard"),
    "specify": ("planning", "have a model turn a triage task into a specification"),
    "decompose": ("planning", "have a model split a triage task into subtasks"),
    "attach": ("attachments", "attach a file to a task"),
    "attachments": ("attachments", "list a task's attachments"),
    "attach-rm": ("attachments", "delete an attachment"),
    "notify-subscribe": ("notify", "have Hermes's gateway tell a chat how a task ends"),
    "notify-list": ("notify", "list the subscriptions"),
    "notify-unsubscribe": ("notify", "end a subscription"),
    "dispatch": ("dispatch", "run the dispatcher once"),
    "daemon": ("dispatch", "run the dispatcher until it is stopped"),
    "init": ("boards", "create the board, if it is not there"),
    "boards": ("boards", "list, create, switch and remove boards"),
    "gc": ("boards", "delete old events and logs, and the scratch folders of archived tasks"),
}
ALIASES = {"ls": "list", "diag": "diagnostics"}


def configure(parser: argparse.ArgumentParser, words: Sequence[str] | None) -> None:
    def show_help(_home: Home, _args: argparse.Namespace) -> int:
        parser.print_help()
        return 0

    add_board(parser)
    parser.set_defaults(run=show_help)
    parser.epilog = "Where HERMES_KANBAN_TASK is set, the verbs act as that task's worker."
    verbs = parser.add_subparsers(title="verbs", metavar="VERB")
    typed = next(islice(commands_in(words), 1, None), "")
    chosen = ALIASES.get(typed, typed)
    for name in [chosen] if chosen in VERBS else VERBS:
        module, summary = VERBS[name]
        aliases = [alias for alias, target in ALIASES.items() if target == name]
        verb = verbs.add_parser(name, aliases=aliases, help=summary, description=sentence(summary))
        if words is None or not {name, *aliases}.isdisjoint(words):
            functions = import_module(f"hermes_tui.cli.kanban.{module}")
            getattr(functions, f"configure_{name.replace('-', '_')}")(verb)
            if name != "boards":
                add_board(verb)


def add_board(parser: argparse.ArgumentParser, default: str = "the current one") -> None:
    # Without a default, so that it does not erase a board named earlier on the line.
    parser.add_argument(
        "--board",
        metavar="SLUG",
        default=argparse.SUPPRESS,
        help=f"the board (default: {default})",
    )
