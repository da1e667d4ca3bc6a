"""What was spent, against the plan and the period before, and how sure that is."""

from burnline.present.across.review.plans import amount, doubt
from burnline.present.phrases import compact, listing, money, percent, plural, signed_money
from burnline.present.tables import Link
from burnline.present.traces import Fact, Tone
from burnline.queries.across.review.burn import LEAST_DAYS, Burn
from burnline.queries.across.review.change import Waterfall
from burnline.queries.across.review.scope import WITHIN_A_RUN, Scope
from burnline.queries.across.review.spend import Line, known_sum, total
from burnline.queries.across.review.summary import Outline, Review

_CERTAINTIES: dict[str, tuple[str, Tone]] = {
    "confirmed": ("Confirmed by the platform", "good"),
    "computed": ("Computed", "neutral"),
    "assumed": ("Assumed", "warning"),
}
CERTAINTY_METHOD = (
    "Spend is confirmed once the platform has reported a total that covers it, assumed if you named its model, "
    "and otherwise computed from its tokens. The CSV file says which for every row."
)


def basis(outline: Outline) -> str:
    scope, period = outline.scope, outline.scope.period
    discount = listing(
        [
            " on ".join(filter(None, (f"{each.percent.normalize():f}%", " and ".join(each.limits))))
            for each in outline.discounts
        ]
    )
    return (
        f"{period.first} to {period.last}, in {scope.zone}. List prices in US dollars"
        + (f", except where it says after discount ({discount})." if discount else ".")
        + (f" Only {', '.join(f'{key} {value}' for key, value in sorted(scope.filters))}." if scope.filters else "")
        + (" Some costs rest on an assumed model." if outline.has_assumed else "")
        + (" Rework, savings and caps count whole runs." if WITHIN_A_RUN & dict(scope.filters).keys() else "")
        + "".join(f" {doubt(each)}" for each in outline.unmatched)
    )


def headline(review: Review, plan_link: Link | None = None) -> list[Fact]:
    scope, burn, is_short, runs = review.scope, review.burn, review.burn.is_short, plural(review.runs, "run")
    spent = money(None if burn.is_unknown else burn.list_usd, is_short)
    facts = [Fact("Spent, at list price", spent, runs + (" so far" if scope.is_under_way else ""), usd=burn.list_usd)]
    if burn.subscription_usd:
        facts.append(
            Fact("Of that, on subscriptions", money(burn.subscription_usd), "list value: no cash, and in no plan")
        )
        facts.append(Fact("Cash", money(burn.discounted_usd, is_short), "the rest, after any discount"))
    elif burn.discounted_usd != burn.list_usd:
        facts.append(Fact("After discount", money(burn.discounted_usd, is_short), "the rest is at list price"))
    facts.append(against_plan(burn, plan_link))
    if review.waterfall.before:
        facts.append(_against_before(scope, burn, review.waterfall))
    return facts + forecast_facts(scope, burn)


def forecast_facts(scope: Scope, burn: Burn) -> list[Fact]:
    if ahead := burn.forecast:
        label = "Forecast, after discount" if burn.is_discounted else "Forecast"
        tone: Tone = "bad" if burn.status in ("exceeded", "forecast_over") else "neutral"
        spread = f"{money(ahead.low[-1])} to {money(ahead.high[-1])}"
        if burn.plan and burn.subscription_usd:
            label, spread = f"{label}, without subscriptions", f"{spread}, from {money(burn.spent)} so far"
        return [Fact(label, money(ahead.likely[-1], burn.is_short), spread, tone)]
    return (
        [Fact("Forecast", "none yet", f"a forecast needs {LEAST_DAYS} whole days of spend")]
        if scope.is_under_way
        else []
    )


def earlier_title(scope: Scope) -> str:
    return ("this far into " if scope.is_under_way else "") + scope.period.before().title


def _against_before(scope: Scope, burn: Burn, waterfall: Waterfall) -> Fact:
    label, before, was_short = "Against the period before", waterfall.before, waterfall.was_short
    earlier = f"{money(before, was_short)} {'' if scope.is_under_way else 'in '}{earlier_title(scope)}"
    if pace := waterfall.pace:
        before = waterfall.baseline
        earlier = f"{money(before, was_short)} at the pace of the {plural(round(pace.days), 'day')} on record before"
    elif day := waterfall.begins_on:
        earlier += f", on record from {day.day} {day:%B}"
    if burn.is_unknown:
        return Fact(label, "unknown", earlier)
    change, only = burn.list_usd - before, "; priced spend only" if was_short or burn.is_short else ""
    share = f"{change / before:+,.0%}".replace("-", "−") if abs(change) > before / 200 else "level"
    share = "over 100×" if change > 99 * before else share
    return Fact(label, share, f"{signed_money(round(change, 6))}, from {earlier}{only}")


def against_plan(burn: Burn, link: Link | None = None) -> Fact:
    if burn.plan is None:
        return Fact("Against plan", "no plan", "Set a plan" if link else "", link=link)
    share, detail = float(burn.spent / burn.plan.usd) if burn.plan.usd else None, f"of {amount(burn.plan)}"
    if burn.subscription_usd:
        detail = f"{money(burn.spent)} {detail}"
    if day := burn.runs_out_on:
        detail += f"; {'ran' if burn.status == 'exceeded' else 'runs'} out on {day.day} {day:%B}"
    if burn.is_unknown or burn.unmatched:
        return Fact("Against plan", "unknown", detail)
    used = ("at least " if burn.is_short else "") + percent(share)
    return Fact("Against plan", used, detail, "bad" if burn.status == "exceeded" else "neutral", share)


def certainty(burn: Burn, lines: list[Line]) -> list[Fact]:
    facts = []
    for key, (label, tone) in _CERTAINTIES.items():
        usd = total(line for line in lines if line.certainty == key)
        share = f" ({percent(usd / burn.list_usd)})" if burn.list_usd else ""
        if usd or key == "confirmed":
            facts.append(Fact(key, label, money(usd) + share if usd else "nothing", tone if usd else "neutral"))
    tokens = [line.total_tokens for line in lines if line.certainty == "unpriced"]
    unpriced = f"{plural(burn.unpriced_calls, 'call')}, {compact(known_sum(tokens))} tokens" if tokens else "nothing"
    facts.append(Fact("unpriced", "Unpriced", unpriced, "warning" if tokens else "neutral"))
    if burn.gaps:
        facts.append(Fact("gaps", "Not counted", " ".join(map(doubt, burn.gaps)), "warning"))
    return facts


def method(scope: Scope, burn: Burn) -> str:
    if burn.is_unknown:
        return "None of this period's work has a price. Name a model on a trace's Budget page, or add a [[price]]."
    if ahead := burn.forecast:
        return (
            f"The forecast carries on the mean of the {plural(ahead.whole_days, 'whole day')} so far, "
            f"{money(ahead.daily_mean)} a day. Its range holds 80% of outcomes if days keep varying as they have; "
            "it knows nothing of trends or weekends."
        )
    if scope.today > scope.period.last:
        return "The period is over, so there is no forecast."
    return f"There is no forecast until {LEAST_DAYS} whole days of the period have spend."
