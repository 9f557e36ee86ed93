"""One thing that `doctor` found."""

from typing import Literal, NamedTuple

Severity = Literal["ok", "warning", "error"]


class Finding(NamedTuple):
    severity: Severity
    area: str
    """The heading that it goes under, such as `dispatcher`, `board` or `cron`."""
    subject: str
    """What it is about: a board, a profile, a job or a file."""
    sentence: str
