"""Failures that the user can act on."""


class BurnlineError(Exception):
    """Its message is a whole sentence, shown in place of a traceback."""


class StoreBusyError(BurnlineError):
    """Another program holds the database file."""
