"""Running a query from someone who may read the public views and nothing else."""

import json
import re
from threading import Timer
from typing import Any

import duckdb

from burnline.errors import BurnlineError
from burnline.model.nested import objects_in
from burnline.sql import Connection, fetch_value
from burnline.store.comments import public_views

_TABLE_FUNCTIONS = ("unnest", "range", "generate_series")
# These see past the views: the statistics of stored columns, other statements' plans, and the session's secret.
_PRYING = re.compile(r"_.*|stats|getvariable|getenv|current_setting|json_serialize_.*|pg_.*|write_log|sleep.*")


def guarded_rows(db: Connection, query: str, most: int, seconds: float) -> tuple[list[str], list[tuple[Any, ...]]]:
    """`db` has to be on an engine of its own, since this locks the engine's settings."""
    timer = Timer(seconds, db.interrupt)
    try:
        _check(json.loads(fetch_value(db, "SELECT json_serialize_sql(?::VARCHAR)", [query])))
        db.execute("SET memory_limit = '1GB'; SET temp_directory = ''; SET enable_external_access = false")
        timer.start()
        result = db.execute(query)
        return [column[0] for column in result.description], result.fetchmany(most)
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise BurnlineError(
            f"The query was stopped: it may take {seconds:g} seconds and 1 GB. Add a filter, or join on trace_id."
        ) from None
    except (duckdb.Error, RecursionError) as error:
        raise BurnlineError(str(error).split("\n\nLINE")[0]) from None
    finally:
        timer.cancel()


def _check(parsed: dict[str, Any]) -> None:
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise BurnlineError(f"The query is not valid SQL: {parsed['error_message']}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise BurnlineError("`sql` only reads, so give it one SELECT.")
    parts = list(objects_in(parsed))
    own = {entry["key"].lower() for part in parts for entry in part.get("cte_map", {}).get("map", ())}
    for part in parts:
        name = str(part.get("table_name") or "").lower()
        is_named_plainly = not (part.get("schema_name") or part.get("catalog_name"))
        if name and not (is_named_plainly and (name in public_views() or name in own) and not name.startswith("_")):
            raise BurnlineError(
                f"There is no view called {name}. Name one of these alone: {', '.join(public_views())}."
            )
        function = str(part.get("function_name", "")).lower()
        if part.get("type") == "TABLE_FUNCTION" and part["function"].get("function_name") not in _TABLE_FUNCTIONS:
            raise BurnlineError(f"Of the table functions, only {', '.join(_TABLE_FUNCTIONS)} can be used here.")
        if _PRYING.fullmatch(function) or part.get("type") == "SHOW_REF":
            raise BurnlineError(f"{function or 'That statement'} cannot be used here. Select from the views.")
