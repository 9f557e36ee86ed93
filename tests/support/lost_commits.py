"""Shows whether something that opens and closes a board makes a running Hermes lose commits.

Hermes 0.16 and 0.19 drop their lock on the file after each commit, so a connection that closes
beside them may delete the write-ahead log that they go on writing to.
"""

import sqlite3
import subprocess
import sys
from contextlib import closing

AFFECTED = ("0.19.0", "0.16.0")

_WRITER = """
import os, sys
from hermes_cli import kanban_db as kb
conn = kb.connect()
for title in sys.stdin:
    print(kb.create_task(conn, title=title))
os._exit(0)  # as when it is killed: nothing is checkpointed on the way out
"""
_PLAIN = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("SELECT count(*) FROM tasks").fetchall()
connection.close()
"""


class HermesWriter:
    """A Hermes that keeps one connection open and commits a task when asked.

    with HermesWriter(hermes) as writer:
        ...  # open the board, `writer.commit()`, close it
    assert writer.lost() == []
    """

    def __init__(self, hermes):
        self.hermes = hermes
        self.path = hermes.root / "kanban.db"
        self.committed = []

    def __enter__(self):
        self.process = self.hermes.start(_WRITER)
        self.first = self.commit()
        return self

    def __exit__(self, error, *_):
        with self.process:
            if error is None:
                for _ in range(3):  # these are the commits at risk
                    self.commit()

    def commit(self):
        print(f"Task {len(self.committed)}", file=self.process.stdin, flush=True)
        task_id = self.process.stdout.readline().strip()
        assert task_id.startswith("t_"), "Hermes could not commit"
        self.committed.append(task_id)
        return task_id

    def lost(self):
        """The tasks that Hermes committed and that the board no longer has."""
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as connection:
            kept = {row[0] for row in connection.execute("SELECT id FROM tasks")}
        return [task_id for task_id in self.committed if task_id not in kept]


def plain_read(path):
    """The control: an ordinary connection that only reads, in a process of its own."""
    subprocess.run([sys.executable, "-c", _PLAIN, path], check=True)
