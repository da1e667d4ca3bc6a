"""A comparison of two groups of runs, and one workflow across its runs."""
