"""A read during a checkpoint makes Hermes raise on a good commit, unless the read is ours."""

import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest

from hermes_tui.store.kanban.board import Board
from tests.support.lost_commits import AFFECTED

# A long comment makes the file grow, and the short one after it changes its last page again.
WRITER = """
import sqlite3, sys
from hermes_cli import kanban_db as kb
db = kb.connect()
db.execute("PRAGMA synchronous=OFF")
task = kb.create_task(db, title="Busy")
print("ready")
for line in sys.stdin:
    size, pages = line.split()
    db.execute(f"PRAGMA wal_autocheckpoint={pages}")
    try:
        kb.add_comment(db, task, "coder", "x" * int(size))
        print("fine")
    except sqlite3.DatabaseError as error:
        print(str(error).split()[0])
"""


@contextmanager
def plain_read(home):
    with closing(sqlite3.connect(f"{home.board().db.as_uri()}?mode=ro", uri=True)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM tasks").fetchall()
        yield


@contextmanager
def our_read(home):
    with Board(home) as board, board.reading():
        with Board(home) as other, other.reading():  # its end must not open the gate
            pass
        yield


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the lock")
@pytest.mark.parametrize("version", AFFECTED)
@pytest.mark.parametrize(("read", "alarms"), [(plain_read, {"torn-extend"}), (our_read, set())])
def test_a_checkpoint_during_a_read(hermes_version, home, version, read, alarms):
    with hermes_version(version).start(WRITER) as writer:

        def comment(size, checkpoint):
            print(size, int(checkpoint), file=writer.stdin, flush=True)
            return writer.stdout.readline().strip()

        assert writer.stdout.readline() == "ready\n"
        results = set()
        with Board(home) as idle:
            for _ in range(20):
                comment(3000, checkpoint=False)
                with read(home):
                    results.add(comment(10, checkpoint=True))
            assert results - {"fine"} == alarms
            assert comment(10, checkpoint=True) == "fine"
            pages = idle.value("PRAGMA page_count") * idle.value("PRAGMA page_size")
            assert home.board().db.stat().st_size == pages  # the checkpoint was only put off
