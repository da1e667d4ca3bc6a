"""A review's tabs, and links between them that keep its period, filters and trials."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

from burnline.model.levers import Levers
from burnline.present.tables import Link
from burnline.present.tabs import Navigation, Tabs, navigation, titles
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.review.summary import Outline

TABS: Tabs = {
    "Summary": {"summary": "Summary"},
    "Plan": {"forecast": "Plans and forecast", "change": "Why spend changed"},
    "Spend": {"spend": "Who spent it", "profile": "Cost profile", "advisor": "Advisor"},
    "Results": {"results": "Accepted work", "waste": "Waste"},
    "Savings": {"what_if": "What if", "caps": "Caps"},
    "Finance": {"finance": "Report and close", "bill": "Bill"},
}
SECTIONS = titles(TABS)

# Choices and trials, which links keep from tab to tab.
PARAMETERS = ("by", "runs_of", "discount", "charge_by", *(each.name for each in fields(Levers)))


@dataclass(frozen=True)
class Place:
    scope: Scope
    kept: Mapping[str, str] = field(default_factory=dict)

    def only(self, key: str, value: str) -> "Place":
        return replace(self, scope=self.scope.only(key, value))

    def link(self, tab: str, **params: str | None) -> Link:
        """None drops a kept parameter."""
        filters = ["=".join(pair) for pair in sorted(self.scope.filters)]
        scope = {"period": self.scope.period.name, "tz": str(self.scope.zone), "filter": filters}
        return Link(
            "review", {name: value for name, value in {"tab": tab, **scope, **self.kept, **params}.items() if value}
        )


def open_tab(params: Mapping[str, str]) -> str:
    return named if (named := params.get("tab", "")) in SECTIONS else "summary"


def tab_links(outline: Outline, place: Place, current: str) -> Navigation:
    has = {
        "change": outline.has_prices,
        "spend": outline.runs,
        "profile": outline.has_prices,
        "results": outline.has_items,
        "waste": outline.has_findings,
        "advisor": outline.has_advisor,
        "caps": outline.has_prices,
        "what_if": outline.has_prices,
        "bill": outline.has_bill,
    }
    return navigation(TABS, current, has, place.link)
