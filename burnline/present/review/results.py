"""What the money bought: accepted items, rework and waste, and what the advisor added."""

from burnline.present.gates import round_facts
from burnline.present.phrases import UNKNOWN, money, number, percent, plural
from burnline.present.review.headline import linked
from burnline.present.review.scope import Scope
from burnline.present.tables import Column, Table
from burnline.present.traces import Fact
from burnline.sql import Connection, Row, fetch_rows, fetch_value

CORRELATION = (
    "This is a correlation, not the advisor's effect: agents tend to consult it on harder work, "
    "and differ in other ways too."
)
_MOST_LISTED = 8


def select_results(db: Connection, scope: Scope) -> None:
    """Fills review_rounds with the period's checks, and review_items with the items last checked in it."""
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE review_rounds AS
        SELECT _rounds.* FROM _rounds JOIN review_runs USING (trace_id)
        WHERE coalesce(checked_at, last_event_at) >= $start AND coalesce(checked_at, last_event_at) < $end
        """,
        scope.bounds,
    )
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE review_items AS
        SELECT trace_id, item, _items.status, has_advisor
        FROM _items
        JOIN review_runs USING (trace_id)
        LEFT JOIN (SELECT trace_id, item, max(checked_at) AS checked_at FROM _rounds GROUP BY ALL)
            USING (trace_id, item)
        WHERE coalesce(checked_at, last_event_at) >= $start AND coalesce(checked_at, last_event_at) < $end
        """,
        scope.bounds,
    )


def result_facts(db: Connection, scope: Scope) -> list[Fact]:
    (row,) = fetch_rows(
        db,
        """
        FROM (SELECT count(*) FILTER (status = 'pass') AS accepted, count(*) AS items FROM review_items),
        (
            SELECT sum(period_usd) AS gated_usd, bool_or(is_lower_bound) AS is_short
            FROM review_runs SEMI JOIN _items USING (trace_id)
        )
        """,
    )
    each = row["gated_usd"] / row["accepted"] if row["accepted"] and row["gated_usd"] is not None else None
    rounds = fetch_rows(db, "SELECT * EXCLUDE (report, objections, node_id, seq, checked_at) FROM review_rounds")
    wasteful = fetch_value(db, f"SELECT (count(*), coalesce(sum(wasted_usd), 0)) FROM ({_WASTE})", scope.bounds)
    return [
        Fact(
            "Cost per accepted item",
            money(each, row["is_short"], "unpriced" if row["accepted"] else UNKNOWN),
            f"{row['accepted']:,} of {row['items']:,} accepted; failures included",
        ),
        *round_facts(rounds),
        Fact("Waste that findings name", money(wasteful[1]), f"in {plural(wasteful[0], 'run')}"),
    ]


# A finding has no one moment, so it counts in the period in which its run started.
_WASTE = """
    SELECT trace_id, name, status, cost_usd, is_lower_bound, sum(usd) AS wasted_usd,
        replace(arg_max(rule, usd), '_', ' ') AS cause
    FROM _findings JOIN review_runs USING (trace_id)
    WHERE is_waste AND usd > 0 AND started_at >= $start AND started_at < $end
    GROUP BY ALL
"""


def waste_table(db: Connection, scope: Scope) -> Table:
    rows = fetch_rows(db, f"{_WASTE} ORDER BY wasted_usd DESC, name LIMIT {_MOST_LISTED}", scope.bounds)
    columns = (
        Column("name", "Most wasteful runs", "name"),
        Column("cause", "Mainly"),
        Column("wasted_usd", "Wasted", "usd"),
        Column("cost_usd", "Of", "usd", at_least="is_lower_bound"),
    )
    return Table(columns, linked(rows), "No finding names waste in this period.")


def objection_table(db: Connection) -> Table:
    rows = fetch_rows(
        db,
        f"""
        SELECT name, count(*) AS checks, count(DISTINCT (trace_id, item)) AS items, max(trace_id) AS trace_id
        FROM (SELECT unnest(objections) AS name, trace_id, item FROM review_rounds)
        GROUP BY name ORDER BY checks DESC, name LIMIT {_MOST_LISTED}
        """,
    )
    columns = (
        Column("name", "Commonest objections", "name"),
        Column("checks", "Times", "count"),
        Column("items", "Items", "count"),
    )
    return Table(columns, linked(rows), "No gate objected in this period.")


def advisor_facts(db: Connection, scope: Scope) -> list[Fact]:
    (row,) = fetch_rows(
        db,
        """
        FROM (SELECT sum(usd) AS whole_usd FROM review_spend WHERE is_now),
        (
            SELECT sum(usd) AS usd, sum(premium_usd) AS premium_usd,
                bool_or(is_short) AS is_short, count(*) AS slots
            FROM review_spend WHERE is_now AND category = 'advisor'
        ),
        (
            SELECT count(*) AS consultations FROM _nodes
            WHERE kind = 'advisor' AND ended_at >= $start AND ended_at < $end
                AND trace_id IN (SELECT trace_id FROM review_spend WHERE is_now AND category = 'advisor')
        )
        """,
        scope.bounds,
    )
    if not row["slots"]:
        return []
    usd, count = row["usd"], row["consultations"]
    passes = {
        each["has_advisor"]: each
        for each in fetch_rows(
            db,
            """
            SELECT has_advisor, count(*) FILTER (status = 'pass') AS passed, count(*) AS judged
            FROM review_items WHERE status <> 'drafted' GROUP BY 1
            """,
        )
    }
    return [
        Fact("Share of spend", _rate(usd, row["whole_usd"]), money(usd, row["is_short"])),
        Fact("Consultations", number(count), f"{money(usd / count, row['is_short'])} each" if usd and count else ""),
        Fact("Premium", money(row["premium_usd"], unknown=UNKNOWN), "over its callers' rates"),
        _pass_rate("Passed with it", passes.get(True)),
        _pass_rate("Passed without it", passes.get(False)),
    ]


def _pass_rate(label: str, counts: Row | None) -> Fact:
    passed, judged = (counts["passed"], counts["judged"]) if counts else (0, 0)
    return Fact(label, _rate(passed, judged), f"{passed:,} of {plural(judged, 'judged item')}")


def _rate(part: float | None, whole: float | None) -> str:
    return percent(part / whole if whole and part is not None else None)
