"""An organization's traces on ClickHouse. Only `address` is imported without the `clickhouse` extra."""
