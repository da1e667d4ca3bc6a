"""What would have happened under the levers that a person chose, and the caps to try."""

from decimal import ROUND_UP, Decimal

from burnline.model.cents import CENT
from burnline.model.levers import Levers
from burnline.present.across.review import levers as words
from burnline.present.across.review.spend import linked
from burnline.present.across.review.tabs import Place
from burnline.present.phrases import digits_apart, digits_for, money, percent, plural, signed_money
from burnline.present.tables import Column, Table, cost_column
from burnline.present.traces import CATEGORY_NAMES, Fact
from burnline.queries.across.review.burn import Burn
from burnline.queries.across.review.caps import LEAST_SUCCESSES, RunCosts
from burnline.queries.across.review.trials import Trial
from burnline.sql import Row

CAP_METHOD = (
    "A suggested cap is a quarter above the most expensive run that succeeded or is still open. "
    f"A suggestion needs {LEAST_SUCCESSES} successful runs whose cost is fully known."
)


def cap_table(costs: list[RunCosts], place: Place) -> Table:
    """A row opens the trial of its own cap."""
    rows = [
        each._asdict() | {"cap_usd": each.cap_usd, "link": place.link("what_if", runs_of=each.name, **_trial_of(each))}
        for each in costs
    ]
    columns = (
        Column("name", "Agent", "name"),
        Column("runs", "Runs", "count"),
        *([Column("unpriced", "Unpriced, left out", "count")] if any(row["unpriced"] for row in rows) else []),
        Column("median_usd", "Median", "usd", at_least="is_short"),
        Column("p95_usd", "p95", "usd", at_least="is_short"),
        Column("max_usd", "Highest", "usd", at_least="is_any_short"),
        Column("cap_usd", "Suggested cap", "usd", unknown="too few runs"),
    )
    return Table(columns, rows, "No run started in this period.")


def _trial_of(costs: RunCosts) -> dict[str, str | None]:
    usual = costs.cap_usd or (costs.median_usd and (costs.median_usd * 3 / 2).quantize(CENT, ROUND_UP))
    return words.as_parameters(Levers(cap=float(usual) if usual else None))


def trial_sentence(trial: Trial) -> str:
    if not trial.recorded_usd:
        return "None of these runs has a price, so there is nothing to replay."
    runs, digits = plural(trial.runs, "run"), digits_for([trial.recorded_usd, trial.usd])
    recorded, replayed = (money(usd, digits=digits) for usd in (trial.recorded_usd, trial.recorded_usd - trial.usd))
    size = f"{money(abs(trial.usd), digits=digits)} ({percent(abs(trial.usd) / trial.recorded_usd)})"
    result = f"{replayed} in place of {recorded}, which {'saves' if trial.usd > 0 else 'costs another'} {size}"
    changes = "; ".join(words.title(trial.levers, name) for name in trial.levers.chosen)
    sentences = [f"{changes}: {runs} would have cost {result if trial.usd else f'the same, {recorded}'}."]
    if trial.cheaper and trial.costlier:
        sentences.append(f"{trial.cheaper:,} would have cost less, and {trial.costlier:,} more.")
    if trial.levers.cap is not None:
        good = f", {trial.stopped_good:,} of them successful" * bool(trial.stopped)
        sentences.append(f"The cap would have stopped {plural(trial.stopped, 'run')}{good}.")
    if trial.levers.rewrites is not None:
        sentences.append(f"{plural(trial.lost_passes, 'item')} passed only in a later round, and would have been lost.")
    return " ".join(sentences)


def trial_caveats(trial: Trial) -> str:
    assumed = [words.ASSUMES[name] for name in trial.levers.chosen if name in words.ASSUMES]
    return " ".join(
        [
            *[f"This is an estimate, which assumes that {'; and that '.join(assumed)}."] * bool(assumed),
            *[f"Only the known part is replayed of {plural(trial.short, 'run')} whose cost is not fully known."]
            * bool(trial.short),
            *[f"Only the newest runs are replayed, which leaves out {trial.left_out:,}."] * bool(trial.left_out),
        ]
    )


def alone_table(alone: dict[str, Trial]) -> Table:
    rows = [{"name": words.title(each.levers, name), "usd": each.usd} for name, each in alone.items()]
    return Table([Column("name", "Each change alone", "name"), Column("usd", "Net saving", "usd")], rows)


def changed_table(trial: Trial) -> Table:
    columns = (
        Column("name", "Runs that would change most", "name"),
        Column("status", "Status", "status"),
        cost_column(),
        Column("usd", "Saving", "usd"),
    )
    return Table(
        columns, [linked(run._asdict(), "context" if trial.levers.cap is None else "budget") for run in trial.changed]
    )


def model_table(tried: dict[str, dict[str, Trial]], place: Place) -> Table:
    """`tried` has a trial for each model, and for each of the categories `agent` and `advisor` that has calls."""
    rows: list[Row] = [
        {"name": model, "link": place.link("what_if", agent_on=model)}
        | {category: -each.usd for category, each in own.items()}
        for model, own in tried.items()
    ]
    categories = dict.fromkeys(category for own in tried.values() for category in own)
    columns = [Column(category, f"{CATEGORY_NAMES[category]}: change in cost", "change") for category in categories]
    return Table(
        [Column("name", "The same tokens on another model (an estimate)", "name"), *columns], rows * bool(columns)
    )


def at_discount(burn: Burn, percent: Decimal | None) -> Fact:
    """At the discounts in the settings file, unless another is tried."""
    paid = burn.discounted_usd if percent is None else (burn.list_usd - burn.subscription_usd) * (1 - percent / 100)
    label = "At your discount" if percent is None else f"At a discount of {percent.normalize():f}%"
    if percent is None and paid == burn.list_usd:
        return Fact(label, "none is set", "try one here, or add a [[discount]] to the settings file")
    only = "; priced spend only" if burn.is_short else ""
    sides = " → ".join(money(usd, digits=digits_apart(burn.list_usd, paid)) for usd in (burn.list_usd, paid))
    return Fact(label, signed_money(paid - burn.list_usd), sides + only)
