"""Sending a store's traces to ClickHouse, and fetching one back to open it."""
