"""The period and filters that `report` and `check` are given."""

from burnline.model.period import Period
from burnline.model.zones import zone_named
from burnline.present.tables import local
from burnline.queries.review.scope import Scope
from burnline.sql import utc_now
from ingest.edits.tags import parse_pairs


def scope_of(period: str, tz: str, filters: list[str] | None = None) -> Scope:
    zone, now = zone_named(tz), utc_now()
    return Scope(Period.named(period, local(now, zone).date()), zone, now, frozenset(parse_pairs(filters or [])))
