"""The DuckDB file: where it is, leases on it, and its schema."""
