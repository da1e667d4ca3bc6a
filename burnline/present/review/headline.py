"""What was spent, against the plan and the period before, and how sure that is."""

from burnline.present.phrases import UNKNOWN, compact, money, percent, plural, signed_money
from burnline.present.review.plans import amount, doubt
from burnline.present.traces import Fact, Tone
from burnline.queries.review.burn import LEAST_DAYS, Burn
from burnline.queries.review.change import Waterfall
from burnline.queries.review.scope import WITHIN_A_RUN, Scope
from burnline.queries.review.spend import known_sum, total
from burnline.queries.review.summary import Review

_CERTAINTIES: dict[str, tuple[str, Tone]] = {
    "confirmed": ("Confirmed by the platform", "good"),
    "computed": ("Computed", "neutral"),
    "assumed": ("Assumed", "warning"),
}


def basis(review: Review) -> str:
    scope, period = review.scope, review.scope.period
    discount = " or ".join(f"{percent.normalize():f}%" for percent in review.discounts)
    return (
        f"{period.first} to {period.last}, in {scope.zone}. List prices in US dollars"
        + (f", except where it says after discount ({discount})." if discount else ".")
        + (f" Only {', '.join(f'{key} {value}' for key, value in sorted(scope.filters))}." if scope.filters else "")
        + (" Rework, waste and caps count whole runs." if WITHIN_A_RUN & dict(scope.filters).keys() else "")
        + "".join(f" {doubt(each)}" for each in review.unmatched)
    )


def headline(review: Review) -> list[Fact]:
    scope, burn, is_short, runs = review.scope, review.burn, review.burn.is_short, plural(review.runs, "run")
    spent = money(None if burn.is_unknown else burn.list_usd, is_short)
    facts = [Fact("Spent, at list price", spent, runs + (" so far" if scope.is_under_way else ""))]
    if burn.discounted_usd != burn.list_usd:
        facts.append(Fact("After discount", money(burn.discounted_usd, is_short), "other figures are at list price"))
    facts += [_against_plan(burn), _against_before(scope, burn, review.waterfall)]
    if ahead := burn.forecast:
        label = "Forecast, after discount" if burn.is_discounted else "Forecast"
        tone: Tone = "bad" if burn.status in ("exceeded", "forecast_over") else "neutral"
        facts.append(
            Fact(label, money(ahead.likely[-1], is_short), f"{money(ahead.low[-1])} to {money(ahead.high[-1])}", tone)
        )
    return facts


def earlier_title(scope: Scope) -> str:
    return ("this far into " if scope.is_under_way else "") + scope.period.before().title


def _against_before(scope: Scope, burn: Burn, waterfall: Waterfall) -> Fact:
    label, before, was_short = "Against the period before", waterfall.before, waterfall.was_short
    if not before:
        return Fact(label, UNKNOWN, f"nothing priced in {scope.period.before().title}")
    earlier = f"{money(before, was_short)} {'' if scope.is_under_way else 'in '}{earlier_title(scope)}"
    if burn.is_unknown:
        return Fact(label, "unknown", earlier)
    change, only = burn.list_usd - before, "; priced spend only" if was_short or burn.is_short else ""
    return Fact(label, f"{change / before:+,.0%}".replace("-", "−"), f"{signed_money(change)}, from {earlier}{only}")


def _against_plan(burn: Burn) -> Fact:
    if burn.plan is None:
        return Fact("Against plan", UNKNOWN, "no plan is set for this")
    share, detail = float(burn.spent / burn.plan.usd) if burn.plan.usd else None, f"of {amount(burn.plan)}"
    if day := burn.runs_out_on:
        detail += f"; {'ran' if burn.status == 'exceeded' else 'runs'} out on {day.day} {day:%B}"
    if burn.is_unknown or burn.unmatched:
        return Fact("Against plan", "unknown", detail)
    used = ("at least " if burn.is_short else "") + percent(share)
    return Fact("Against plan", used, detail, "bad" if burn.status == "exceeded" else "neutral", share)


def certainty(review: Review) -> list[Fact]:
    burn, facts = review.burn, []
    for key, (label, tone) in _CERTAINTIES.items():
        usd = total(line for line in review.lines if line.certainty == key)
        share = f" ({percent(usd / burn.list_usd)})" if usd and burn.list_usd else ""
        facts.append(Fact(key, label, money(usd) + share, tone if usd else "neutral"))
    tokens = [line.total_tokens for line in review.lines if line.certainty == "unpriced"]
    unpriced = f"{plural(burn.unpriced_calls, 'call')}, {compact(known_sum(tokens))} tokens" if tokens else "nothing"
    facts.append(Fact("unpriced", "Unpriced", unpriced, "warning" if tokens else "neutral"))
    if burn.gaps:
        facts.append(Fact("gaps", "Not counted", " ".join(map(doubt, burn.gaps)), "warning"))
    return facts


def method(review: Review) -> str:
    if review.burn.is_unknown:
        return "None of this period's work has a price. Name a model on a trace's Budget page, or add a [[price]]."
    if ahead := review.burn.forecast:
        return (
            f"The forecast carries on the mean of the {plural(ahead.whole_days, 'whole day')} so far, "
            f"{money(ahead.daily_mean)} a day. Its range holds 80% of outcomes if days keep varying as they have; "
            "it knows nothing of trends or weekends."
        )
    if review.scope.today > review.scope.period.last:
        return "The period is over, so there is no forecast."
    return f"There is no forecast until {LEAST_DAYS} whole days of the period have spend."
