"""Keeping the store current: readers fill an inbox on threads of their own, and one ingester commits it."""
