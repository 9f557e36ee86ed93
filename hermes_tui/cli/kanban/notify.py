"""The verbs for subscriptions, which Hermes's gateway delivers."""

from argparse import ArgumentParser, Namespace

from hermes_tui.cli.arguments import add_json
from hermes_tui.cli.kanban import options, worker
from hermes_tui.cli.kanban.access import open_board
from hermes_tui.cli.output import say, say_json
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import subscriptions
from hermes_tui.store.kanban.subscriptions import Chat

_NEWER = "(boards newer than 0.19)"


def _add_chat(parser: ArgumentParser) -> None:
    options.add_task(parser)
    add = parser.add_argument
    add("--platform", required=True, metavar="NAME", help="such as telegram or slack")
    add("--chat-id", required=True, metavar="ID", help="the chat on that platform")
    add("--thread-id", default="", metavar="ID", help="a thread in that chat")


def configure_notify_subscribe(parser: ArgumentParser) -> None:
    _add_chat(parser)
    add = parser.add_argument
    add("--user-id", metavar="ID", help="who asked to be told")
    add("--notifier-profile", metavar="NAME", help="whose gateway sends (default: this profile's)")
    add("--user-id-alt", metavar="ID", help=f"the user's second id on the platform {_NEWER}")
    add("--chat-type", metavar="TYPE", help=f"such as dm or group {_NEWER}")
    add("--delivery-mode", metavar="MODE", help=f"how it is delivered, such as notify {_NEWER}")
    parser.set_defaults(run=_subscribe)


def _subscribe(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    chat = Chat(args.platform, args.chat_id, args.thread_id)
    with open_board(home, args, write=True) as board:
        subscriptions.subscribe(
            board,
            task_id,
            chat,
            notifier_profile=args.notifier_profile or home.author,
            user_id=args.user_id,
            user_id_alt=args.user_id_alt,
            chat_type=args.chat_type,
            delivery_mode=args.delivery_mode,
        )
    say(f"Subscribed {chat} to {task_id}")
    return 0


def configure_notify_unsubscribe(parser: ArgumentParser) -> None:
    _add_chat(parser)
    parser.set_defaults(run=_unsubscribe)


def _unsubscribe(home: Home, args: Namespace) -> int:
    task_id = worker.subject(home, args.task_id)
    with open_board(home, args, write=True) as board:
        subscriptions.unsubscribe(board, task_id, Chat(args.platform, args.chat_id, args.thread_id))
    say(f"Unsubscribed from {task_id}")
    return 0


def configure_notify_list(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", nargs="?", metavar="ID", help="only this task's")
    add_json(parser)
    parser.set_defaults(run=_list)


def _list(home: Home, args: Namespace) -> int:
    with open_board(home, args) as board:
        rows = subscriptions.subscriptions(board, args.task_id)
    if args.json:
        say_json(rows)
        return 0
    for row in rows:
        chat = Chat(*(str(row[name] or "") for name in Chat._fields))
        owner = f"  owner={row['notifier_profile']}" if row.get("notifier_profile") else ""
        say(f"  {row['task_id']!s:10}  {chat}  (since event {row['last_event_id']}){owner}")
    if not rows:
        say("(no subscriptions)")
    return 0
