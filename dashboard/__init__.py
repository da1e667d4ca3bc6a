"""Everything that reads from the store."""
