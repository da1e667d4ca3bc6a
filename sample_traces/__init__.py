"""Synthetic traces, and the seeded simulator that makes them."""
