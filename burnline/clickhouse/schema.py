"""ClickHouse's tables, one for each published view. Views only gain columns, so a migration adds them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from burnline.billing.accounting import billing_views
from burnline.clickhouse.address import Address
from burnline.clickhouse.dialect import SETTINGS, Reading, translated
from burnline.clickhouse.versions import NOW
from burnline.sql import sql_literal

Columns = Mapping[str, Mapping[str, str]]  # each table's, with their DuckDB types

OF_TRACES = (
    "traces", "all_traces", "trace_tags", "trace_names", "trace_versions", "nodes", "calls", "items", "gate_rounds",
    "spend", "spend_slots", "events", "findings", "notes", "alerts", "shortfalls", "errors", "cost_parts", "savings",
)  # fmt: skip
OF_THE_BILL = ("bill", "bill_days")
# A period is closed in one store, whose figures are not the organization's. So these stay empty.
_OF_CLOSINGS = ("closings", "closed_lines", "closed_spend")
VIEWS = (*OF_TRACES, *OF_THE_BILL, "senders", *_OF_CLOSINGS)
TABLES = (*VIEWS, "recordings")
RECORDINGS = {"trace_id": "VARCHAR", "part": "INTEGER", "text": "VARCHAR", "shares_with": "VARCHAR[]"}

_TYPES = {
    "VARCHAR": "Nullable(String)", "BIGINT": "Nullable(Int64)", "INTEGER": "Nullable(Int32)",
    "DATE": "Nullable(Date32)",
    "DOUBLE": "Nullable(Float64)", "BOOLEAN": "Nullable(Bool)", "TIMESTAMP": "Nullable(DateTime64(6, 'UTC'))",
    "DECIMAL(38,12)": "Nullable(Decimal(38, 12))", "VARCHAR[]": "Array(String)",
    "MAP(VARCHAR, VARCHAR)": "Map(LowCardinality(String), String)",
}  # fmt: skip
_FEW_VALUES = re.compile(
    r"source|status|agent|agent_version|workflow|kind|(base_)?model|category|basis|certainty|provider|rule|severity|key|type|advice|part|lever"
)
# Every table has these: when a row's subject was active, so that a period's queries skip partitions, and its version.
_OWN_COLUMNS = """
    _version UInt64, _first_at DateTime('UTC'), _last_at DateTime('UTC'), _shard_key UInt64,
    _written_at DateTime64(6, 'UTC') DEFAULT now64(6)
"""
_VERSIONS = """
    subject String, publisher LowCardinality(String), version UInt64, state UInt8, fullness UInt64, stamp String,
    begun_at DateTime64(6, 'UTC'), logged_at DateTime64(6, 'UTC') DEFAULT now64(6),
    hash UInt64 DEFAULT cityHash64(subject)
"""
# Their defaults describe the rows of a publisher that does not write them.
_ADDED_TO_VERSIONS = (
    "first_at DateTime('UTC') DEFAULT toDateTime('2000-01-01', 'UTC')",  # as in the version's rows
    "last_at DateTime('UTC') DEFAULT toDateTime('2100-01-01', 'UTC')",
    "row_counts Map(LowCardinality(String), UInt64)",  # of each table in which it has any
    "origin String DEFAULT subject",  # what its own store calls the subject
    "given_hash UInt64 DEFAULT halfMD5(splitByChar('@', subject)[1])",  # equal for traces that were given one id
)


def stored_table(address: Address, view: str) -> str:
    """The name of the table that holds the view's rows, and ON CLUSTER where that applies."""
    return f"_{view}_local{_on_cluster(address)}" if address.cluster else f"_{view}"


def versions_table(address: Address) -> str:
    return f"_versions{_on_cluster(address)}"


def database_sql(address: Address) -> str:
    return f"CREATE DATABASE IF NOT EXISTS `{address.database}`{_on_cluster(address)}"


def statements(address: Address, columns: Columns, earlier_version: int = 0) -> Iterator[str]:
    """Each can be run again, so a migration that was cut off is finished by the next."""
    on, engine = _on_cluster(address), partial(_engine, address)
    # These two tables are copied whole to every node, so that a commit is one insert.
    for name, own, key in (("_schema", "version UInt32", "version"), ("_versions", _VERSIONS, "(hash, version)")):
        replacing = engine("ReplacingMergeTree", "all", name, *["state"] * (name == "_versions"))
        yield f"CREATE TABLE IF NOT EXISTS {name}{on} ({own}) ENGINE = {replacing} ORDER BY {key}"
    yield f"ALTER TABLE _versions{on} {_additions(_ADDED_TO_VERSIONS)}"
    for view, kinds in {**columns, "recordings": RECORDINGS}.items():
        typed = [f"`{name}` {_type(view, name, kind)}" for name, kind in kinds.items()]
        key = "(trace_id, _version)" if view == "recordings" else "(_first_at, _version)"
        yield f"""
            CREATE TABLE IF NOT EXISTS {stored_table(address, view)} (
                {", ".join(typed)}, {_OWN_COLUMNS}
            ) ENGINE = {engine("MergeTree", "{shard}", view)}
            PARTITION BY (toYYYYMM(_first_at), toYYYYMM(_last_at)) ORDER BY {key}
            SETTINGS non_replicated_deduplication_window = 100
        """
        additions = _additions(typed)
        yield f"ALTER TABLE {stored_table(address, view)} {additions}"
        if address.cluster:
            parts = ", ".join(map(sql_literal, (address.cluster, address.database, f"_{view}_local")))
            spread = f"Distributed({parts}, _shard_key)"
            yield f"CREATE TABLE IF NOT EXISTS _{view}{on} AS _{view}_local ENGINE = {spread}"
            yield f"ALTER TABLE _{view}{on} {additions}"
    if 0 < earlier_version <= 4:
        yield _repair_sql(address)
    reading = Reading(tuple((view, tuple(kinds)) for view, kinds in columns.items()), NOW)
    settings = ", ".join(
        f"{name} = {sql_literal(value) if isinstance(value, str) else value}" for name, value in SETTINGS.items()
    )
    for view in (*columns, *billing_views()):
        query = translated(f"SELECT * FROM {view}", (), reading)
        yield f"CREATE OR REPLACE VIEW {view}{on} AS {query} SETTINGS {settings}"


def _repair_sql(address: Address) -> str:
    """For senders that were published with stray bytes under a null, which the client fails to read as a time."""
    epoch = "toDateTime64(0, 6, 'UTC')"
    times = ", ".join(
        f"{name} = nullIf(ifNull({name}, {epoch}), {epoch})" for name in ("revoked_at", "last_contact_at")
    )
    return f"ALTER TABLE {stored_table(address, 'senders')} UPDATE {times} WHERE true SETTINGS mutations_sync = 2"


def _additions(columns: Iterable[str]) -> str:
    return ", ".join(f"ADD COLUMN IF NOT EXISTS {each}" for each in columns)


def _on_cluster(address: Address) -> str:
    return f" ON CLUSTER {sql_literal(address.cluster)}" if address.cluster else ""


def _engine(address: Address, name: str, shard: str, table: str, *arguments: str) -> str:
    if address.cluster:
        replica = "{shard}-{replica}" if shard == "all" else "{replica}"
        name, arguments = (
            f"Replicated{name}",
            (sql_literal(f"/burnline/{address.database}/{shard}/{table}"), sql_literal(replica), *arguments),
        )
    return f"{name}({', '.join(arguments)})"


def _type(view: str, name: str, kind: str) -> str:
    if name == "trace_id" and view not in OF_THE_BILL:
        return "String"
    if name in ("text", "raw"):
        return f"{_TYPES[kind]} CODEC(ZSTD)"
    return f"LowCardinality({_TYPES[kind]})" if kind == "VARCHAR" and _FEW_VALUES.fullmatch(name) else _TYPES[kind]
