"""The DuckDB file: where it is, connections to it, and its schema."""
