"""Why spend changed. One factor at a time is moved from the earlier period to this one, so the parts add up."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from burnline.present.phrases import clip, money, signed_money
from burnline.present.review.scope import total
from burnline.pricing.rates import RATE_NAMES
from burnline.sql import Connection, Row, fetch_rows

PARTS = ("Number of runs", "Tokens per run", "Model mix", "Cache use", "Prices", "Not for tokens")
# Prompt and output are moved apart, so that longer answers do not pass for a change in caching.
_SIDES = (("output",), tuple(name for name in RATE_NAMES if name != "output"))
_PLACES = 10**12

_Cells = dict[tuple[str | None, str], tuple[int, Fraction]]  # (model, token class) -> (tokens, usd)


@dataclass(frozen=True)
class Waterfall:
    before: Decimal
    parts: dict[str, Decimal]
    now: Decimal
    sentence: str
    was_short: bool  # not all of its cost is known
    is_short: bool

    @property
    def is_known(self) -> bool:
        return bool(self.before and (self.now or not self.is_short))


def waterfall(db: Connection) -> Waterfall:
    sums = fetch_rows(
        db,
        """
        SELECT is_now, model, sum(COLUMNS('^(usd|(input|output|cache_.*)_(tokens|usd))$'))
        FROM review_spend WHERE certainty <> 'unpriced' GROUP BY ALL
        """,
    )
    query = "SELECT is_now, count(DISTINCT trace_id) FROM review_spend WHERE certainty <> 'unpriced' GROUP BY 1"
    runs = dict(db.execute(query).fetchall())
    earlier, current = ([row for row in sums if row["is_now"] == is_now] for is_now in (False, True))
    before, now = total(earlier), total(current)
    if runs.get(False):
        levels = [before, *map(_rounded, _levels(earlier, current, Fraction(runs.get(True, 0), runs[False]))), now]
    else:
        levels = [before, *[now] * len(PARTS)]
    parts = {name: later - level for name, (level, later) in zip(PARTS, pairwise(levels), strict=True)}
    query = "SELECT is_now, bool_or(is_short) FROM review_spend GROUP BY 1"
    shortfalls = dict(db.execute(query).fetchall())
    was_short, is_short = shortfalls.get(False, False), shortfalls.get(True, False)
    found = Waterfall(before, parts, now, "", was_short, is_short)
    if found.is_known:
        sentence = f"{'Priced spend' if was_short or is_short else 'Spend'} {_what_it_did(db, now - before, parts)}"
    elif before or was_short:
        sentence = "The change is not known, since one period has work and none of it has a price."
    else:
        sentence = "No spend is recorded for the period before, so there is no change to explain."
    return replace(found, sentence=sentence)


def _levels(earlier: list[Row], current: list[Row], more_runs: Fraction) -> list[Fraction]:
    """The total after each of the first five factors has been moved."""
    sides = [(_cells(earlier, classes), _cells(current, classes)) for classes in _SIDES]
    scaled = Fraction(total(earlier)) * more_runs
    not_for_tokens = scaled - more_runs * sum(usd for then, _ in sides for _, usd in then.values())
    steps = zip(*(_token_levels(then, now) for then, now in sides), strict=True)
    return [scaled, *(not_for_tokens + sum(step) for step in steps)]


def _token_levels(then: _Cells, now: _Cells) -> list[Fraction]:
    def at_earlier_price(group: Callable[[tuple[str | None, str]], object]) -> Fraction:
        """Today's tokens at their group's earlier price for a token. A new group keeps today's."""
        earlier, cost = _grouped(then, group), Fraction(0)
        for key, (tokens, usd) in _grouped(now, group).items():
            cost += tokens * earlier[key][1] / earlier[key][0] if key in earlier else usd
        return cost

    by_volume, by_model, by_class = (at_earlier_price(group) for group in (lambda _: 0, lambda k: k[0], lambda k: k))
    return [by_volume, by_model, by_class, sum((usd for _, usd in now.values()), Fraction(0))]


def _grouped(cells: _Cells, group: Callable[[tuple[str | None, str]], object]) -> dict[object, tuple[int, Fraction]]:
    grouped: dict[object, tuple[int, Fraction]] = {}
    for key, (tokens, usd) in cells.items():
        tokens_so_far, usd_so_far = grouped.get(group(key), (0, Fraction(0)))
        grouped[group(key)] = tokens_so_far + tokens, usd_so_far + usd
    return grouped


def _cells(rows: list[Row], classes: tuple[str, ...]) -> _Cells:
    return {
        (row["model"], name): (row[f"{name}_tokens"], Fraction(row[f"{name}_usd"]))
        for row in rows
        for name in classes
        if row[f"{name}_tokens"]
    }


def _rounded(level: Fraction) -> Decimal:
    return Decimal(round(level * _PLACES)) / _PLACES


def _what_it_did(db: Connection, change: Decimal, parts: dict[str, Decimal]) -> str:
    if not change:
        return "did not change."
    direction = 1 if change > 0 else -1
    cause = max(parts, key=lambda name: parts[name] * direction)
    query = """
        SELECT coalesce(agent, workflow) AS owner, sum(CASE WHEN is_now THEN usd ELSE -usd END) AS usd
        FROM review_spend JOIN _traces USING (trace_id) WHERE usd IS NOT NULL GROUP BY 1 ORDER BY 2
    """
    owner = max(fetch_rows(db, query), key=lambda row: row["usd"] * direction)
    return (
        f"{'rose' if change > 0 else 'fell'} by {money(abs(change))}. "
        f"The largest cause is {cause.lower()} ({signed_money(parts[cause])})"
        + (f", and {clip(owner['owner'], 60)} changed most ({signed_money(owner['usd'])})." if owner["owner"] else ".")
    )
