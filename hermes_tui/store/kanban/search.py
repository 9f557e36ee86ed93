"""Matching tasks against a filter, in SQL."""

import re

from hermes_tui.model.query import Query
from hermes_tui.model.task import FINISHED, Task
from hermes_tui.store.kanban.board import Board


def condition(query: Query) -> tuple[str, list[str]]:
    """A WHERE condition on `tasks`, and its parameters."""
    parameters: list[str] = []

    def like(column: str, value: str, *, anywhere: bool) -> str:
        if value.isascii():
            pattern = re.sub(r"[%_\\]", r"\\\g<0>", value)
            parameters.append(f"%{pattern}%" if anywhere else f"{pattern}%")
            return f"{column} LIKE ? ESCAPE '\\'"
        # LIKE folds the case of ASCII only.
        pattern = "".join(map(_either_case, value))
        parameters.append(f"*{pattern}*" if anywhere else f"{pattern}*")
        return f"{column} GLOB ?"

    terms = [
        " OR ".join(like(column, value, anywhere=False) for value in values)
        for column, values in (
            ("status", query.statuses),
            ("assignee", query.assignees),
            ("tenant", query.tenants),
        )
        if values
    ]
    for word in query.words:
        # A short word such as `add` would be found in many ids, which are hexadecimal.
        columns = ("title", "id") if len(word) >= 4 or word.startswith("t_") else ("title",)
        terms.append(" OR ".join(like(column, word, anywhere=True) for column in columns))
    terms += [like("body", word, anywhere=True) for word in query.body]
    return " AND ".join(f"({term})" for term in terms) or "1", parameters


def find_tasks(board: Board, query: Query, limit: int) -> list[Task]:
    """The newest matches, open tasks first."""
    where, parameters = condition(query)
    found: list[Task] = []
    for scope in (f"status NOT IN {FINISHED}", f"status IN {FINISHED}"):
        clause = f"WHERE +{scope} AND {where} ORDER BY t.rowid DESC LIMIT ?"
        found += board.select(Task, clause, [*parameters, limit - len(found)], brief=True)
    return found


def _either_case(character: str) -> str:
    forms = {form for form in (character, character.lower(), character.upper()) if len(form) == 1}
    return f"[{''.join(forms)}]" if len(forms) > 1 or character in "*?[" else character
