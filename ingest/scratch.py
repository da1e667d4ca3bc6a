"""A database in memory that lasts for many batches, so its tables are made once and its statements planned once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from duckdb import Statement
from numpy.typing import NDArray

from burnline.sql import Connection, run_script, sql_literal

Columns = dict[str, NDArray[Any]]

_NUMBERS = count()
_CLEARS_TO_A_CHECKPOINT = 20
_LONGEST_ARGUMENTS = 50_000  # beyond which they take longer to parse than the statement does to plan


class _Parsed(NamedTuple):
    text: str
    made: tuple[str, str] | None  # the name and query of a table that it makes
    filled: str | None  # the table that it adds rows to


@cache
def _parsed(statement: str) -> _Parsed:
    text = re.sub(r"\A(\s*--.*\n)*\s*", "", statement).rstrip("; \n")
    if made := re.match(r"CREATE TABLE (\w+) AS\s(.*)", text, re.DOTALL):
        return _Parsed(f"INSERT INTO {made[1]} {made[2]}", (made[1], made[2]), made[1])
    filled = re.match(r"INSERT INTO (\w+)", text)
    return _Parsed(text, None, filled[1] if filled else None)


class Scratch:
    """Planning takes longer than running on a few rows, so small batches share plans.

    DuckDB keeps a plan only while no table is made, and, if it reads a table, only if it was not optimized. So a large
    batch plans afresh, and `CREATE TABLE ... AS` makes its table the first time and afterwards only fills it.
    DuckDB silently plans again a statement with `getvariable`, `current_date`, `timezone` or a parameter to convert.
    """

    def __init__(self, instance: Connection, macros: str) -> None:
        self.name, self.db = f"scratch_{next(_NUMBERS)}", instance.cursor()
        self._loader = instance.cursor()
        self.is_small, self.is_heavy = True, False  # a small batch can still hold much memory
        self.filled: set[str] = set()  # the tables that `clear` has to empty
        self._plans: dict[str, str] = {}
        self._made: set[str] = set()
        self._clears = 0
        # Rows go from a transaction to a table without being copied only in whole row groups.
        self.db.execute(f"ATTACH ':memory:' AS {self.name} (ROW_GROUP_SIZE 16384); USE {self.name}")
        run_script(self.db, macros)

    def execute(self, query: str | Statement, parameters: object = None) -> Connection:
        """For statements of a fixed text, whose parameters are strings, numbers and lists of them."""
        text, made, filled = _parsed(query if isinstance(query, str) else query.query)
        if made and made[0] not in self._made:
            self.db.execute(f"CREATE TABLE {made[0]} AS FROM ({made[1]}\n) LIMIT 0")
            self._made.add(made[0])
            self._plans.clear()
        if filled:
            self.filled.add(filled)
        # An ASOF join keeps state in its plan, and DuckDB 2.0 crashes when that plan runs again.
        if not self.is_small or "ASOF" in text or len(arguments := _arguments(parameters)) > _LONGEST_ARGUMENTS:
            return self.db.execute(text, parameters)
        return self.db.execute(f"EXECUTE {self._plan(text)}{arguments}")

    @contextmanager
    def filled_from(self, table: str, columns: Columns) -> Iterator[None]:
        """A large batch's rows are not copied: a view of them hides the table meanwhile."""
        if self.is_small:
            # On another connection, since making a view would cost this one its plans.
            self._loader.register("given", columns).execute(f"INSERT INTO {self.name}.{table} FROM given")
            self._loader.unregister("given")
            self.filled.add(table)
            yield
            return
        self._plans.clear()
        self.db.register(table, columns)
        try:
            yield
        finally:
            self.db.unregister(table)

    def _plan(self, statement: str) -> str:
        if statement not in self._plans:
            name = f"plan_{len(self._plans)}"
            try:
                self.db.execute(f"PRAGMA disable_optimizer; PREPARE {name} AS {statement}")
            finally:
                self.db.execute("PRAGMA enable_optimizer")
            self._plans[statement] = name
        return self._plans[statement]

    def clear(self) -> None:
        """Only a checkpoint frees the memory of deleted rows, and it takes longer than the rest of a small clear."""
        self._clears += 1
        frees_memory = self.is_heavy or not self.is_small or self._clears % _CLEARS_TO_A_CHECKPOINT == 0
        self.db.execute("".join(f"TRUNCATE {name};" for name in self.filled) + "CHECKPOINT" * frees_memory)
        self.filled, self.is_small, self.is_heavy = set(), True, False


def _arguments(parameters: object) -> str:
    """EXECUTE takes no parameters of its own."""

    def literal(value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(literal, value))}]"
        return sql_literal(value) if isinstance(value, str) else "NULL" if value is None else repr(value)

    if isinstance(parameters, Mapping):
        return f"""({", ".join(f'"{name}" := {literal(value)}' for name, value in parameters.items())})"""
    return f"({', '.join(map(literal, parameters))})" if isinstance(parameters, Sequence) else ""
