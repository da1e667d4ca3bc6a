"""Failures that the user can act on."""


class BurnlineError(Exception):
    """Its message is a whole sentence, shown in place of a traceback."""


class StoreBusyError(BurnlineError):
    """Another program holds the database file."""


def is_interrupt(error: Exception) -> bool:
    """DuckDB turns a Ctrl-C during a query into a plain RuntimeError."""
    return type(error) is RuntimeError and str(error) == "Query interrupted"
