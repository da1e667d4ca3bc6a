"""Questions put to the store. Each takes a connection and returns numbers, never formatted text."""
