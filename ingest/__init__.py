"""Everything that writes to the store."""
