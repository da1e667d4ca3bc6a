"""Statistics on plain arrays, with one row for each run. docs/compare.md gives the methods."""
