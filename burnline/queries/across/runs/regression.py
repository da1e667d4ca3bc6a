"""The worst regression in a review's period: of a new version, or else against the period before."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from burnline.model.trace import COMMIT_TAG
from burnline.queries.across.review.scope import MATCHES, VERSION, WITHIN_A_RUN, Filters, Scope, execute
from burnline.queries.across.runs.groups import HAS_ENDED, LEAST_RUNS, fetch_group
from burnline.queries.across.runs.selection import selection_named, whole_workflows
from burnline.sql import Connection

if TYPE_CHECKING:
    from burnline.queries.across.runs.metrics import Metric

_LEAST_CHANGE = 0.1  # that is worth a meeting's time, as a share or in points
_MOST_TESTED, _MOST_COUNTED = 3, 10
_SUMS = f"""
    SELECT coalesce(agent, workflow), CASE WHEN agent IS NULL THEN 'workflow' ELSE 'agent' END,
        coalesce('version=' || {VERSION}, '{COMMIT_TAG}=' || metadata['{COMMIT_TAG}']), started_at >= $middle,
        min(started_at), count(*), count(CASE WHEN status = 'completed' THEN 1 END),
        count(duration_ms), sum(duration_ms), count(CASE WHEN NOT is_lower_bound THEN 1 END),
        CAST(sum(CASE WHEN NOT is_lower_bound THEN cost_usd END) AS DOUBLE), count(total_tokens), sum(total_tokens)
    FROM traces
    WHERE started_at >= $start AND started_at < $end AND {HAS_ENDED}
        AND coalesce(agent, workflow) IS NOT NULL AND {MATCHES}
    GROUP BY 1, 2, 3, 4 ORDER BY 5, 1, 2, 3
"""
_COUNTS = ("runs", "passed", "timed", "ms", "priced", "usd", "counted", "tokens")


class Regression(NamedTuple):
    owner: str
    filters: Filters
    groups: tuple[str, str]
    worse: list["Metric"]


class _Stretch(NamedTuple):
    label: str | None
    is_now: bool
    first_at: datetime
    sums: dict[str, float]


def regression(db: Connection, scope: Scope) -> Regression | None:
    """Means pick a few suspects, so that a review with none pays for one query and imports no statistics."""
    filters = frozenset(each for each in scope.filters if each[0] not in WITHIN_A_RUN)
    bounds = {"start": scope.earlier_bounds["start"], "middle": scope.bounds["start"], "end": scope.bounds["end"]}
    rows = execute(db, _SUMS, filters, bounds).fetchall()
    whole = whole_workflows(Counter({row[0]: row[5] for row in rows if row[1] == "workflow"}))
    stretches = defaultdict[tuple[str, str], list[_Stretch]](list)
    for name, key, label, is_now, first_at, *sums in rows:
        own = dict(zip(_COUNTS, (float(each or 0) for each in sums), strict=True))
        stretches[key, whole[name] if key == "workflow" else name].append(_Stretch(label, is_now, first_at, own))
    pairs = [(*pair, owner) for owner, own in stretches.items() for pair in _pairs(own, scope)]
    suspects = sorted((pair for pair in pairs if pair[0] >= _LEAST_CHANGE), key=lambda pair: (not pair[1], -pair[0]))
    for _, _, groups, owner in suspects[:_MOST_TESTED]:
        from burnline.queries.across.runs.comparison import worse_metrics

        own_filters = frozenset({owner, *(each for each in filters if each[0] != owner[0])})
        a, b = (fetch_group(db, selection_named(db, name, scope.zone, own_filters), False) for name in groups)
        if worse := worse_metrics(a, b, min(len(pairs), _MOST_COUNTED)):
            return Regression(owner[1], own_filters, groups, worse)
    return None


def _pairs(stretches: list[_Stretch], scope: Scope) -> Iterator[tuple[float, bool, tuple[str, str]]]:
    """How much worse the second of two groups looks, whether a label tells them apart, and their names."""
    labelled = defaultdict[str, list[_Stretch]](list)
    for each in stretches:
        if each.label:
            labelled[each.label].append(each)
    enough = [label for label, own in labelled.items() if sum(each.sums["runs"] for each in own) >= LEAST_RUNS]
    new = [(old, label) for old, label in pairwise(enough) if labelled[label][0].is_now]
    for old, label in new:
        yield _worsening(labelled[old], labelled[label]), True, (old, label)
    before, now = ([each for each in stretches if each.is_now == is_now] for is_now in (False, True))
    if not new and all(sum(each.sums["runs"] for each in own) >= LEAST_RUNS for own in (before, now)):
        yield _worsening(before, now), False, (scope.period.before().name, scope.period.name)


def _worsening(before: list[_Stretch], after: list[_Stretch]) -> float:
    def means(top: str, bottom: str) -> list[float]:
        sums = ([sum(each.sums[key] for each in own) for key in (top, bottom)] for own in (before, after))
        return [total / number if number else 0 for total, number in sums]

    cost, passed = means("usd", "priced"), means("passed", "runs")
    rises = (b / a - 1 for a, b in (cost if all(cost) else means("tokens", "counted"), means("ms", "timed")) if a)
    return max(passed[0] - passed[1], *rises, 0)
