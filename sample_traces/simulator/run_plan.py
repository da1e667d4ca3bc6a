"""What a simulated orchestrator run should contain. Its story is a batch of release notes."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal


@dataclass(frozen=True)
class Item:
    id: str
    category: str
    # The reports of its failed checks, in order. The check after the last of them passes.
    reports: tuple[str, ...] = ()
    drafted_by: Literal["worker", "template", "vote"] = "worker"
    raw_label: str | None = None  # an illegal label that was clamped to `category`


EVERY_EXIT = (
    Item("CHG-201", "feature"),
    Item("CHG-202", "fix", ("missing_change_id | too_long:412 chars",)),
    Item(
        "CHG-203",
        "breaking",
        (
            "no_upgrade_steps | too_long:655 chars | internal_codename",
            "no_upgrade_steps | too_long:431 chars",
            "no_upgrade_steps | broken_link",
            "no_upgrade_steps",
        ),
    ),
    Item("CHG-204", "fix", ("vague_wording:various fixes", "vague_wording:various fixes")),
    Item("CHG-205", "chore", ("missing_version",), drafted_by="template"),
    Item("CHG-206", "chore", drafted_by="template", raw_label="housekeeping"),
    Item("CHG-207", "feature", drafted_by="vote"),
    Item("CHG-208", "breaking", ("no_upgrade_steps | broken_link", "broken_link")),
)


@dataclass(frozen=True)
class RunPlan:
    """The defaults take every gate exit, clamp a label and hold a vote."""

    run_id: str = "synthetic-run"
    start: datetime = datetime(2026, 11, 12, 14, 0, tzinfo=UTC)
    items: tuple[Item, ...] = EVERY_EXIT
    max_rewrites: int = 3
    pool_size: int = 3
    # A crash comes during the first rewrite in the second half of the items, else before the last check.
    ending: Literal["complete", "crash_in_review", "stop_before_review"] = "complete"
    model: str | None = None  # adds model, input_tokens and output_tokens to the lines that spend
