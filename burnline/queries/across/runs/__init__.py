"""Runs as the unit: two groups compared, and one workflow across its runs."""
