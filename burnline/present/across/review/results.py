"""What the money bought: accepted items, rework and waste, and what the advisor added."""

from burnline.present.across.review.spend import linked
from burnline.present.phrases import UNKNOWN, compact, marked, money, number, percent, plural
from burnline.present.tables import Column, Table, cost_column
from burnline.present.traces import Fact, in_words
from burnline.queries.across.review.results import GatedRun, Objection, Results, Rework, Waste
from burnline.queries.across.review.spend import Line, known_sum, total

_CORRELATION = (
    "This is a correlation, not the advisor's effect: agents tend to consult it on harder work, "
    "and differ in other ways too."
)


def result_facts(got: Results, later: Rework) -> list[Fact]:
    unknown = "unpriced" if later.total_tokens else UNKNOWN
    rework = money(later.usd or (None if later.is_short else 0), later.is_short, unknown)
    tokens = f", {marked(compact(later.total_tokens), later.has_unknown_tokens)} tokens" if later.total_tokens else ""
    return [
        Fact(
            "Cost per accepted item",
            money(got.usd_per_accepted, got.is_short, "unpriced" if got.accepted else UNKNOWN),
            f"{got.accepted:,} of {got.items:,} accepted; failures included",
        ),
        _rate_fact("Passed first time", got.good_drafts, got.first_drafts, "first draft"),
        Fact("Rework", rework, plural(later.rewrites, "rewrite") + tokens),
    ]


def gated_table(runs: list[GatedRun]) -> Table:
    columns = (
        Column("name", "Most expensive runs with a gate", "name"),
        Column("items", "Items", "count"),
        Column("accepted", "Accepted", "count"),
        cost_column("usd"),
    )
    return Table(columns, [linked(run._asdict(), "gates") for run in runs], "No run of this period has a gate.")


def waste_sentence(waste: Waste) -> str:
    if not waste.runs:
        return "No waste was found in the runs that started in this period."
    return f"Findings show {money(waste.usd)} of waste, in {plural(waste.runs, 'run')}."


def waste_table(waste: Waste) -> Table:
    rows = [linked(run._asdict()) | {"cause": in_words(rule)} for run, rule in waste.worst]
    columns = (
        Column("name", "Most wasteful runs", "name"),
        Column("cause", "Mainly"),
        Column("usd", "Wasted", "usd"),
        Column("cost_usd", "Of", "usd", at_least="is_lower_bound"),
    )
    return Table(columns, rows, "No waste was found in this period.")


def objection_table(objections: list[Objection]) -> Table:
    rows = [linked(each._asdict(), "gates") for each in objections]
    columns = (
        Column("name", "Commonest objections", "name"),
        Column("checks", "Times", "count"),
        Column("items", "Items", "count"),
    )
    return Table(columns, rows, "No gate objected in this period.")


def advisor_facts(got: Results, every: list[Line]) -> list[Fact]:
    lines = [line for line in every if line.category == "advisor"]
    if not lines:
        return []
    usd, premium = known_sum(line.usd for line in lines), known_sum(line.premium_usd for line in lines)
    is_short, count = any(line.is_short for line in lines), got.consultations
    passed, judged, whole = got.accepted_with_advisor, got.judged_with_advisor, total(every)
    facts = [
        Fact("Share of spend", percent(usd / whole if whole and usd is not None else None), money(usd, is_short)),
        Fact("Consultations", number(count), f"{money(usd / count, is_short)} each" if usd and count else ""),
        Fact("Premium", money(premium, unknown=UNKNOWN), "over its callers' rates"),
    ]
    rates = [
        _rate_fact("Passed with it", passed, judged, "judged item"),
        _rate_fact("Passed without it", got.accepted - passed, got.judged - judged, "judged item"),
    ]
    return facts + rates if got.judged else facts


def advisor_caveat(got: Results) -> str:
    return (
        _CORRELATION if got.judged else "No gate judged an item in this period, so there are no pass rates to compare."
    )


def _rate_fact(label: str, part: int, whole: int, noun: str) -> Fact:
    return Fact(label, percent(part / whole if whole else None), f"{part:,} of {plural(whole, noun)}")
