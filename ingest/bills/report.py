"""One reading of the bill, whatever it came from."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

Origin = Literal["cost_csv", "token_csv", "analytics", "cost_report"]

_CATEGORIES = {"token": "tokens", "": "tokens", "session_runtime": "runtime", "session_usage": "runtime"}


@dataclass(frozen=True)
class Line:
    day: date
    model: str | None
    category: str
    billed_usd: Decimal | None = None
    list_usd: Decimal | None = None
    workspace: str | None = None
    api_key: str | None = None
    trace_id: str | None = None
    rounding_usd: Decimal = Decimal(0)
    usage: dict[str, Any] | None = None


@dataclass(frozen=True)
class Report:
    origin: Origin
    source: str
    digest: str
    first_day: date
    last_day: date
    as_of: datetime
    reached_at: datetime
    lines: list[Line]
    may_go_on: bool = False  # its `last_day` is only that of its last row

    @property
    def kind(self) -> str:
        return "tokens" if self.origin == "token_csv" else "cost"

    @property
    def is_file(self) -> bool:
        return self.origin.endswith("csv")


def item_of(model: str | None, cost_type: str | None) -> tuple[str | None, str]:
    """A line's model and category, in the traces' words. Only tokens have a model there."""
    category = re.sub(r"\W+", "_", (cost_type or "").lower())
    category = _CATEGORIES.get(category, category)
    if category != "tokens":
        return None, category
    return (_model_id(model), category) if model else (None, "other")


def _model_id(name: str) -> str:
    """The Console writes `Claude Sonnet 4.5` and `Claude Haiku 3.5` for claude-sonnet-4-5 and claude-3-5-haiku."""
    from burnline.pricing.lookup import base_model  # which imports the catalogue

    return re.sub(
        r"^claude-([a-z]+)-(3(?:-\d)?)$", r"claude-\2-\1", base_model(re.sub(r"[\s.()]+", "-", name).strip("-"))
    )
