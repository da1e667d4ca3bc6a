"""A review's first page, as the dashboard and the report both show it."""

from burnline.present.across.review import actions, headline, spend
from burnline.present.across.review.shortfalls import cause_link
from burnline.present.across.review.statements import closing_sentence
from burnline.present.across.review.tabs import Place
from burnline.present.shortfalls import shortfall_sentence
from burnline.present.tables import Link
from burnline.queries.across.review.closing import Closing
from burnline.queries.across.review.summary import Review

_MOST_PLANS = 3


class FirstPage:
    def __init__(
        self,
        review: Review,
        place: Place,
        closed: Closing | None = None,
        worse: tuple[str, Link] | None = None,
        may_edit: bool = False,
    ) -> None:
        scope, burn, steps = review.scope, review.burn, review.waterfall
        self.place, self.has_runs = place, bool(review.runs)
        self.headline = headline.headline(review, place.link("forecast") if may_edit else None)
        self.may_close = may_edit and not closed and scope.today > scope.period.last
        self.certainty = headline.certainty(burn, review.lines)
        self.missing = [
            (shortfall_sentence(each, with_traces=True), cause_link(each, place)) for each in burn.shortfalls
        ]
        self.closed = closing_sentence(closed) if closed else None
        self.worse = worse  # a regression, and its comparison
        self.has_chart = bool(burn.list_usd)
        self.method = headline.method(scope, burn) if review.runs else "Nothing was spent in this period."
        self.why = spend.why_it_changed(steps)
        # With no change to explain, the room is better used on where the money went.
        self.is_change = steps.is_known or not review.runs
        self.bars = spend.factor_bars(steps) if steps.is_known else spend.owner_bars(review.owners)
        self.actions = actions.actions(review.savings, place)
        self.actions_note = actions.actions_note(bool(self.actions), bool(burn.unpriced_calls))
        troubled = [each for each in review.plans if each is not burn and each.status != "within_plan"]
        troubled.sort(key=lambda each: ("exceeded", "forecast_over", "undecided").index(each.status))
        self.other_plans = [(each.plan.name, each.status) for each in troubled[:_MOST_PLANS] if each.plan]
        self.more_plans = len(troubled) - len(self.other_plans)
