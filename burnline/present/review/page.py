"""A review in words and tables, as the page and the report both show it."""

from burnline.present.review import headline, plans, rates, results, spend, trials
from burnline.queries.review.summary import Review


class ReviewPage:
    def __init__(self, review: Review) -> None:
        self.scope, self.burn, self.waterfall = review.scope, review.burn, review.waterfall
        self.basis = headline.basis(review)
        self.headline = headline.headline(review)
        self.certainty = headline.certainty(review)
        self.method = headline.method(review)
        self.plans = plans.plan_table(review.plans)
        self.why = spend.why_it_changed(review.waterfall)
        self.results = results.result_facts(review)
        self.objections = results.objection_table(review)
        self.waste = results.waste_table(review)
        self.advisor = results.advisor_facts(review)
        self.caps = trials.cap_table(review)
        self.rates = rates.rate_table(review)
        self.unpriced = rates.unpriced_table(review)
