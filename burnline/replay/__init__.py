"""Arithmetic on the calls of many threads at once: where their dollars went, and what a change would have cost."""
