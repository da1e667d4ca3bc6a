"""A DuckDB query on the public views, as one on ClickHouse's tables. Values stay bound."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from burnline.billing.accounting import billing_views
from burnline.clickhouse.content import hidden_column
from burnline.clickhouse.versions import counting_sql
from burnline.errors import BurnlineError
from burnline.sql import sql_literal

# Where ClickHouse's own habits are not standard SQL's.
SETTINGS = {
    "join_use_nulls": 1,
    "aggregate_functions_null_for_empty": 1,
    "prefer_column_name_to_alias": 1,
    "cast_keep_nullable": 1,
    "use_variant_as_common_type": 0,
    "session_timezone": "UTC",
    "distributed_product_mode": "global",
    "joined_subquery_requires_alias": 0,
    "load_balancing": "in_order",  # so that the replica which was checked is the one that answers
}
_KINDS = {
    bool: "Bool", int: "Int64", float: "Float64", Decimal: "Decimal(38, 12)", datetime: "DateTime64(6)", date: "Date32",
    str: "String", list: "Array(String)", type(None): "Nullable(String)", timedelta: "Interval",
}  # fmt: skip
# A query that binds one of these pairs is about the traces that were active between them, and no others.
_PERIODS = (("start", "end"), ("first", "after_last"))


class Reading(NamedTuple):
    columns: tuple[tuple[str, tuple[str, ...]], ...]  # of each view
    moment: str  # SQL for a time: only the versions committed by then count
    hidden: frozenset[tuple[str, str]] = frozenset()  # the views' text columns, when content is to be left out


def kinds_of(values: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted((name, _KINDS[type(value)]) for name, value in values.items()))


def bound(values: Mapping[str, object]) -> dict[str, object]:
    def plain(value: object) -> object:
        if isinstance(value, timedelta):
            return value // timedelta(microseconds=1)
        return f"{value:%Y-%m-%d %H:%M:%S.%f}" if isinstance(value, datetime) else value

    return {name: plain(value) for name, value in values.items()}


@lru_cache(maxsize=512)
def translated(query: str, kinds: tuple[tuple[str, str], ...], reading: Reading) -> str:
    try:
        trees = [tree for tree in sqlglot.parse(query, read="duckdb") if tree]
        if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(exp.Into):
            raise BurnlineError("On ClickHouse, `sql` runs one SELECT.")
        if any(each.name.lower() == "file" for each in trees[0].find_all(exp.Anonymous)):
            raise BurnlineError("`sql` cannot read files.")
        return _translated(trees[0], dict(kinds), reading)
    except sqlglot.errors.SqlglotError as error:
        raise BurnlineError(f"The query cannot be put to ClickHouse: {str(error).splitlines()[0]}") from None


def _translated(tree: exp.Expr, kinds: dict[str, str], reading: Reading) -> str:
    own, views = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}, dict(reading.columns)
    period = next((names for names in _PERIODS if set(names) <= kinds.keys()), None)
    bounds = period and (f"{{{period[0]}:DateTime64(6)}}", f"{{{period[1]}:DateTime64(6)}}")

    def source(table: exp.Table) -> str:
        if not table.db and (name := table.name.lower()) in views:
            counting = counting_sql(name, reading.moment, bounds)
            shown = (
                hidden_column(name, each) if (name, each) in reading.hidden else f"`{each}`" for each in views[name]
            )
            return f"SELECT {', '.join(shown)} FROM _{name} WHERE {counting}"
        if not table.db and (query := billing_views().get(table.name.lower())):
            return translated(query, (), reading)
        raise BurnlineError(f"ClickHouse has no view called {table.sql()[:80]}. An ingester's own store may.")

    for node in reversed(list(tree.dfs())):  # the innermost first
        if isinstance(node, exp.Table) and (node.db or node.name.lower() not in own):
            alias = node.args.get("alias") or exp.TableAlias(this=exp.to_identifier(node.name))
            node.replace(exp.Subquery(this=_verbatim(source(node)), alias=alias, joins=node.args.get("joins")))
        elif (new := _rewritten(node, kinds)) is not node:
            node.replace(new)
    return tree.sql("clickhouse", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def _rewritten(node: exp.Expr, kinds: dict[str, str]) -> exp.Expr:
    """What sqlglot does not know, or leaves with another meaning."""
    match node:
        case exp.Placeholder() if kinds.get(node.name) == "Interval":
            return _verbatim(f"toIntervalMicrosecond({{{node.name}:Int64}})")
        case exp.Placeholder() if node.name in kinds:
            return _verbatim(f"{{{node.name}:{kinds[node.name]}}}")
        case exp.Bracket(expressions=[key]) if _is_map(node.this):
            return _call("if", _call("mapContains", node.this, key), _call("arrayElement", node.this, key), exp.null())
        case exp.Literal() if node.is_number and "." in node.name and "e" not in node.name.lower():
            return _verbatim(f"toDecimal64({sql_literal(node.name)}, {len(node.name.partition('.')[2])})")
        case exp.Cast() if node.to.is_type("date"):
            return _call("toDate32", node.this)
        case exp.Cast() if node.to.is_type("timestamp", "timestampntz"):
            return _call("toDateTime64", node.this, exp.Literal.number(6))
        case exp.Column() if (
            node.table and not node.is_star and node.arg_key == "expressions" and isinstance(node.parent, exp.Select)
        ):
            return exp.alias_(node.copy(), node.this.copy())  # or ClickHouse may name the column `table.column`
        case exp.Count(this=exp.Distinct(expressions=[exp.Case(this=None) as chosen])) if (
            len(ifs := chosen.args["ifs"]) == 1
            and isinstance(row := ifs[0].args["true"], exp.Tuple)
            and not chosen.args.get("default")
        ):  # ClickHouse 25.8 has no null tuple
            return _call("ifNull", _call("uniqExactIf", row, ifs[0].this), exp.Literal.number(0))
        case exp.AnyValue() | exp.ArgMax() | exp.ArgMin() if _is_map(node.this):  # nor can a map be null
            name = {exp.ArgMax: "argMax", exp.ArgMin: "argMin"}.get(type(node), "any")
            text = _call(name, _call("toJSONString", node.this), *filter(None, [node.args.get("expression")]))
            return _call(
                "JSONExtract",
                _call("ifNull", text, exp.Literal.string("{}")),
                exp.Literal.string("Map(String, String)"),
            )
        case exp.NullSafeEQ() | exp.NullSafeNEQ() if not isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join):
            # ClickHouse 25.8 has these only in a join.
            one, other = (exp.Paren(this=each.copy()) for each in (node.this, node.expression))
            is_equal = _call("ifNull", one.eq(other), exp.and_(_call("isNull", one), _call("isNull", other)))
            return is_equal if isinstance(node, exp.NullSafeEQ) else _call("not", is_equal)
        case exp.IgnoreNulls(this=exp.Anonymous() as rewritten):  # which sqlglot puts around any_value
            return rewritten
        case exp.Contains():
            return exp.Paren(this=_call("position", node.this, node.expression) > 0)
        case exp.LogicalOr() | exp.LogicalAnd():
            return _call("max" if isinstance(node, exp.LogicalOr) else "min", _call("toBool", node.this))
        case exp.Lower():
            return _call("lowerUTF8", node.this)
        case exp.ConcatWs(expressions=[separator, *parts]):  # which leaves nulls out
            return _call("arrayStringConcat", exp.Array(expressions=parts), separator)
    return node


def _is_map(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and node.name in ("metadata", "tags")


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[each.copy() for each in arguments])


def _verbatim(text: str) -> exp.Expr:
    return exp.Var(this=text)
