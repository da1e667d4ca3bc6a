"""Failures that the user can act on."""

import duckdb

STORE_ERRORS = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException, duckdb.OutOfMemoryException)


class BurnlineError(Exception):
    """Its message is a whole sentence, shown in place of a traceback."""


class StoreBusyError(BurnlineError):
    """Another program holds the database file."""


def is_interrupt(error: Exception) -> bool:
    """DuckDB turns a Ctrl-C during a query into a plain RuntimeError."""
    return type(error) is RuntimeError and str(error) == "Query interrupted"


def is_a_traces_fault(error: Exception) -> bool:
    """As opposed to the store's or the machine's."""
    return not (is_interrupt(error) or isinstance(error, (BurnlineError, MemoryError, *STORE_ERRORS)))
