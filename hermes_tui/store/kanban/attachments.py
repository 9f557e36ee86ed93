"""Files attached to a task: a row on the board, and a copy in its attachments folder."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from hermes_tui.model.errors import Refused
from hermes_tui.model.task import Attachment
from hermes_tui.store import files
from hermes_tui.store.kanban import reads, writes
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
    """Copy `source` onto a task. A name that is taken becomes `a (1).txt`."""
    data = _read(source)
    wanted = _plain_name(name or source.name)
    with board.writing():
        reads.task(board, task_id, brief=True)
        if "task_attachments" not in board.columns:
            raise Refused("This board is from Hermes 0.13, which has no attachments; upgrade it.")
        path = _free_path(_folder(board, task_id), wanted)
        row = {
            "task_id": task_id,
            "filename": path.name,
            "stored_path": str(path),
            "content_type": content_type,
            "size": len(data),
            "uploaded_by": by,
            "created_at": board.now(),
        }
        stored = find(board, writes.insert(board, "task_attachments", row))
        payload = {"filename": path.name, "size": len(data), "by": by}
        writes.append_event(board, task_id, "attached", payload)
        board.on_rollback(lambda: discard(board, stored))
        files.replace(path, data)
    return stored


def find(board: Board, attachment_id: int) -> Attachment:
    found = board.select(Attachment, "WHERE t.id = ?", (attachment_id,))
    if not found:
        raise Refused(f"There is no attachment {attachment_id} on the board {board.paths.slug}.")
    return found[0]


def detach(board: Board, attachment_id: int) -> Attachment:
    with board.writing():
        gone = find(board, attachment_id)
        board.execute("DELETE FROM task_attachments WHERE id = ?", (attachment_id,))
        writes.append_event(board, gone.task_id, "attachment_removed", {"filename": gone.filename})
        board.after_commit(lambda: discard(board, gone))
    return gone


def discard(board: Board, attachment: Attachment) -> None:
    """Delete the stored copy. A row may name any path, so only the board's own files go."""
    with suppress(OSError, ValueError):
        path = Path(attachment.stored_path)
        if path.is_absolute() and path.parent.resolve().parent == board.paths.attachments.resolve():
            path.unlink()
            path.parent.rmdir()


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
