"""Who is told about a task's events. These are only the rows: Hermes's gateway delivers."""

from typing import Any, NamedTuple

from hermes_tui.model.errors import Refused
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board

_TABLE = "kanban_notify_subs"
_KEY = "task_id = ? AND platform = ? AND chat_id = ? AND thread_id = ?"


class Chat(NamedTuple):
    platform: str
    chat_id: str
    thread_id: str = ""

    def __str__(self) -> str:
        return ":".join(filter(None, self))


def subscribe(
    board: Board, task_id: str, chat: Chat, *, notifier_profile: str, **details: str | None
) -> None:
    """`details` are further columns, such as `user_id`. Subscribing again keeps the cursor."""
    if not (chat.platform.strip() and chat.chat_id.strip()):
        raise Refused("A subscription needs a platform and a chat id.")
    given = {name: value for name, value in details.items() if value is not None}
    with board.writing():
        reads.task(board, task_id, brief=True)
        present = board.columns.get(_TABLE, frozenset())
        if lacking := sorted(given.keys() - present):
            raise Refused(f"This board cannot store {lacking[0]}; that needs a newer Hermes.")
        row = {"task_id": task_id, **chat._asdict(), "created_at": board.now()}
        board.execute(
            f"INSERT OR IGNORE INTO {_TABLE} ({', '.join(row)}) VALUES (?, ?, ?, ?, ?)",
            list(row.values()),
        )
        key = (task_id, *chat)
        for name, value in given.items():
            board.execute(f"UPDATE {_TABLE} SET {name} = ? WHERE {_KEY}", (value, *key))
        if "notifier_profile" in present:  # the first profile to own a subscription keeps it
            board.execute(
                f"UPDATE {_TABLE} SET notifier_profile = ? "
                f"WHERE {_KEY} AND coalesce(notifier_profile, '') = ''",
                (notifier_profile, *key),
            )


def unsubscribe(board: Board, task_id: str, chat: Chat) -> None:
    with board.writing():
        if not board.execute(f"DELETE FROM {_TABLE} WHERE {_KEY}", (task_id, *chat)).rowcount:
            raise Refused(f"{chat} is not subscribed to {task_id}; see `kanban notify-list`.")


def subscriptions(board: Board, task_id: str | None = None) -> list[dict[str, Any]]:
    """Whole rows, of one task or of all, with whatever columns this board has."""
    with board.reading():
        names = [name for (name,) in board.rows("SELECT name FROM pragma_table_info(?)", (_TABLE,))]
        if not names:
            return []
        where, values = ("WHERE task_id = ?", [task_id]) if task_id else ("", [])
        rows = board.rows(f"SELECT * FROM {_TABLE} {where}", values)
    return [dict(zip(names, map(_plain, row), strict=True)) for row in rows]


def _plain(value: object) -> object:
    """These columns hold text and whole numbers. Anything else is given as text."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, float) else value
