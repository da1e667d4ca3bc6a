"""How long work says how far it has come."""

from collections.abc import Callable

# Told the name of a stage, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    return None
