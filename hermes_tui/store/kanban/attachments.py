"""Files attached to a task: a row on the board, and a copy in its attachments folder."""

import json
import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import Attachment
from hermes_tui.store import files
from hermes_tui.store.kanban import reads
from hermes_tui.store.kanban.board import Board

MAX_BYTES = 25 * files.MIB
_MAX_NAME_BYTES = 200


def attach(
    board: Board,
    task_id: str,
    source: Path,
    *,
    by: str | None,
    name: str | None = None,
    content_type: str | None = None,
) -> Attachment:
    """Copy `source` onto a task. A name that is taken becomes `a (1).txt`.

    Inside a larger transaction that then fails, pass the result to `discard`.
    """
    data = _read(source)
    wanted = _plain_name(name or source.name)
    stored = Attachment()
    try:
        with board.writing():
            reads.task(board, task_id, brief=True)
            if "task_attachments" not in board.columns:
                raise Refused("This board predates attachments; open it once with Hermes 0.16+.")
            path = _free_path(_folder(board, task_id), wanted)
            stored = Attachment(
                0, task_id, path.name, str(path), content_type, len(data), by, board.now()
            )
            files.replace(path, data)
            row = board.execute(
                "INSERT INTO task_attachments (task_id, filename, stored_path, content_type, "
                "size, uploaded_by, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
                stored[1:-1],
            )
            _event(board, task_id, "attached", {"filename": path.name, "size": len(data), "by": by})
    except BaseException:
        discard(board, stored)
        raise
    return stored._replace(id=row.lastrowid or 0)


def find(board: Board, attachment_id: int) -> Attachment:
    found = board.select(Attachment, "WHERE t.id = ?", (attachment_id,))
    if not found:
        raise Refused(f"There is no attachment {attachment_id} on the board {board.paths.slug}.")
    return found[0]


def detach(board: Board, attachment_id: int) -> Attachment:
    with board.writing():
        gone = find(board, attachment_id)
        board.execute("DELETE FROM task_attachments WHERE id = ?", (attachment_id,))
        _event(board, gone.task_id, "attachment_removed", {"filename": gone.filename})
        board.after_commit(lambda: discard(board, gone))
    return gone


def discard(board: Board, attachment: Attachment) -> None:
    """Delete the stored copy. A row may name any path, so only the board's own files go."""
    with suppress(OSError, ValueError):
        path = Path(attachment.stored_path)
        if path.is_absolute() and path.parent.resolve().parent == board.paths.attachments.resolve():
            path.unlink()
            path.parent.rmdir()


def _event(board: Board, task_id: str, kind: str, payload: object) -> None:
    board.execute(
        "INSERT INTO task_events (task_id, kind, payload, created_at) VALUES (?, ?, ?, ?)",
        (task_id, kind, json.dumps(payload, ensure_ascii=False), board.now()),
    )


def _read(source: Path) -> bytes:
    try:
        if not source.is_file():
            raise Refused(f"There is no file at {source}.")
        with source.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {source}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        limit = MAX_BYTES // files.MIB
        raise Refused(f"{source} is over the limit of {limit} MiB; name its path in a comment.")
    return data


def _plain_name(name: str) -> str:
    """The last part of a path, without controls and not hidden."""
    leaf = name.replace("\\", "/").rpartition("/")[2]
    plain = "".join(filter(str.isprintable, leaf)).strip().lstrip(".").strip()
    if not plain:
        raise Refused(f"{name!r} cannot be an attachment's name; give it another.")
    return plain.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")


def _folder(board: Board, task_id: str) -> Path:
    root = board.paths.attachments.resolve()
    if (root / task_id).resolve().parent != root:
        raise Refused(f"The id {task_id!r} cannot name a folder in {root}.")
    return root / task_id


def _free_path(folder: Path, name: str) -> Path:
    stem, dot, extensions = name.partition(".")
    paths = (folder / (f"{stem} ({n}){dot}{extensions}" if n else name) for n in count())
    return next(path for path in paths if not os.path.lexists(path))
