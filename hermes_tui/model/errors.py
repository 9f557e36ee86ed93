"""Failures that are told to a person in one sentence: the cause, then the way out."""


class Failure(Exception):
    """Something could not run at all."""

    exit_status = 2


class Refused(Failure):
    """The request was understood and turned down. Nothing was written."""

    exit_status = 1


class Conflict(Refused):
    """A compare-and-swap lost: the message says what happened instead."""


class Missing(Failure):
    """A file that was needed is not there."""


class Empty(Missing):
    """A file is there but was never set up."""


class Broken(Failure):
    """A file is there but cannot be read or written."""


class Busy(Failure):
    """Another program held a lock for too long."""
