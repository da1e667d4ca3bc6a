"""A period's figures as data, part by part, and as Markdown, from the functions that Review calls."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from burnline.export.markdown import as_text, section
from burnline.present.across.review import actions, bill, headline, losses, plans, results, spend, statements, trials
from burnline.present.across.review.levers import levers_in, number_in
from burnline.present.across.review.page import FirstPage
from burnline.present.across.review.tabs import Place
from burnline.present.across.runs.figures import regression_notice
from burnline.present.data import exactness, picked, table_data
from burnline.present.phrases import money
from burnline.present.traces import Fact
from burnline.pricing.book import PriceBook
from burnline.queries.across.review import results as results_of
from burnline.queries.across.review import spend as spend_of
from burnline.queries.across.review.bill import bridge
from burnline.queries.across.review.caps import run_costs
from burnline.queries.across.review.closing import closing
from burnline.queries.across.review.losses import losses as losses_of
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.review.statements import statement_keys
from burnline.queries.across.review.statements import statements as statements_of
from burnline.queries.across.review.summary import Review, outline, review
from burnline.queries.across.review.trials import recordings, trial
from burnline.queries.across.runs.regression import regression
from burnline.settings import ReviewSettings
from burnline.sql import Connection, Row

_MOST_ROWS = 15


def _line(fact: Fact) -> str:
    return f"{fact.label}: {fact.value}" + (f" ({fact.detail})" if fact.detail else "")


class ReviewData:
    """`choices` are the page's, as its address has them: `by`, `charge_by`, `runs_of`, a discount and the levers."""

    def __init__(self, db: Connection, settings_path: Path, scope: Scope, choices: Mapping[str, str]) -> None:
        self._db, self._scope, self._place, self._choices = db, scope, Place(scope), choices
        self._settings_path, self._settings = settings_path, ReviewSettings.read(settings_path)
        self.parts: dict[str, Callable[[], Row]] = {
            "summary": self._summary,
            "spend": self._spend,
            "results": self._results,
            "waste": self._waste,
            "caps": self._caps,
            "savings": self._savings,
            "bill": self._bill,
        }

    def whole(self) -> Row:
        return {key: value for part in self.parts.values() for key, value in part().items()}

    @cached_property
    def _review(self) -> Review:
        return review(self._db, self._scope, self._settings)

    @cached_property
    def _first(self) -> FirstPage:
        worse, closed = regression(self._db, self._scope), closing(self._db, self._scope, self._settings)
        return FirstPage(self._review, self._place, closed, worse and regression_notice(worse))

    def _sentences(self) -> list[str]:
        first = self._first
        return [
            headline.basis(outline(self._db, self._scope, self._settings)),
            *map(_line, first.headline),
            *(f"{fact.value}: {fact.detail}" for fact in first.certainty),
            *(sentence for sentence, _ in first.missing),
            *filter(None, (first.closed, first.worse and f"Regression: {first.worse[0]}")),
        ]

    def _summary(self) -> Row:
        scope, burn, steps, first = self._scope, self._review.burn, self._review.waterfall, self._first
        ahead, is_change_short = burn.forecast, steps.was_short or steps.is_short
        causes = {spend.FACTOR_NAMES[factor]: usd for factor, usd in steps.parts.items() if usd}
        return {
            "period": scope.period.name,
            "zone": str(scope.zone),
            "runs": self._review.runs,
            "cost_usd": None if burn.is_unknown else burn.list_usd,
            "is_lower_bound": burn.is_short,
            "cash_usd": burn.discounted_usd,
            "subscription_usd": burn.subscription_usd,
            **exactness(dict.fromkeys(("cost_usd", "cash_usd"), burn.is_short), self._assumed_usd),
            "summary": self._sentences(),
            "forecast": ahead
            and {"usd": ahead.likely[-1], "low_usd": ahead.low[-1], "high_usd": ahead.high[-1]}
            | {"runs_out_on": burn.runs_out_on}
            | exactness({"usd": burn.is_short}, is_estimate=True),
            "plans": table_data(plans.plan_table(self._review.plans, self._place)),
            "change": {"sentence": first.why, "before_usd": steps.before, "causes_usd": causes}
            | exactness({"before_usd": steps.was_short}, is_change_short or steps.pace)
            | {"link": self._place.link("change")},
            "regression": first.worse and {"sentence": first.worse[0], "link": first.worse[1]},
            "actions": [
                picked(each, "title owner usd setting basis")
                | exactness({}, each.is_estimate or burn.is_short)
                | {"link": each.links[0][1], "check_link": each.links[1][1]}
                for each in first.actions
            ],
            "link": self._place.link("summary"),
        }

    @property
    def _assumed_usd(self) -> Decimal:
        return spend_of.total(line for line in self._review.lines if line.certainty == "assumed")

    def _spend(self) -> Row:
        db, scope, by = self._db, self._scope, self._choices.get("by")
        return {
            "by": by or "agent",
            "breakdown": table_data(spend.breakdown(spend_of.groups(db, scope, by), by, self._place)),
            "costliest_runs": table_data(
                spend.run_table(spend_of.costliest_runs(db, scope, 0, _MOST_ROWS)), "trace_id"
            ),
        }

    def _results(self) -> Row:
        db, scope = self._db, self._scope
        got, lines = results_of.results(db, scope), spend_of.lines(db, scope, scope.bounds)
        advised = list(map(_line, results.advisor_facts(got, lines)))
        return {
            "results": picked(got, "items judged accepted first_drafts good_drafts gated_usd usd_per_accepted")
            | exactness(dict.fromkeys(("gated_usd", "usd_per_accepted"), got.is_short)),
            "objections": table_data(results.objection_table(results_of.objections(db, scope))),
            "advisor": [*advised, results.advisor_caveat(got)] if advised else [],
        }

    def _waste(self) -> Row:
        wasted, is_short = results_of.waste(self._db, self._scope), self._review.burn.is_short
        return {
            "waste": {"usd": wasted.usd, "runs": wasted.runs} | exactness({"usd": is_short}),
            "losses": table_data(losses.loss_table(losses_of(self._db, self._scope), self._place), is_short=is_short),
            "wasteful_runs": table_data(results.waste_table(wasted), "trace_id"),
        }

    def _caps(self) -> Row:
        table = trials.cap_table(run_costs(self._db, self._scope), self._place)
        return {"caps": table_data(table), "cap_method": trials.CAP_METHOD}

    def _savings(self) -> Row:
        levers, owner, data = levers_in(self._choices), self._choices.get("runs_of"), Row()
        if levers.chosen:
            tried = trial(recordings(self._db, self._scope, owner, levers), levers, PriceBook(self._settings_path))
            data["trial"] = (
                {"sentence": f"{trials.trial_sentence(tried)} {trials.trial_caveats(tried)}".strip()}
                | {"recorded_usd": tried.recorded_usd, "saving_usd": tried.usd}
                | exactness({}, levers.is_estimate or self._review.burn.is_short)
                | {"runs": table_data(trials.changed_table(tried), "trace_id")}
            )
        if (discount := number_in(self._choices.get("discount", ""), 100)) is not None:
            data["discounted"] = _line(trials.at_discount(self._review.burn, Decimal(str(discount))))
        return data or {"savings": table_data(actions.saving_table(self._review.savings, self._place), "note")}

    def _bill(self) -> Row:
        db, period = self._db, self._scope.period
        if not (whole := bridge(db, period)).days:
            return {"bill": None}
        key = self._choices.get("charge_by") or statement_keys(db)[0]
        stated = statements.statement_table(statements_of(db, period, key, whole.billed_usd), key, self._place)
        return {
            "bill": {
                "billed_usd": whole.billed_usd,
                "sentence": f"{bill.answer(whole)} {bill.caveats(whole, self._scope)}".strip(),
                "bridge": table_data(bill.bridge_table(whole, self._place)),
                "statements": table_data(stated),
            }
        }

    def markdown(self) -> str:
        first, zone, (basis, *facts) = self._first, self._scope.zone, self._sentences()
        advice = [
            f"{number}. **{as_text(each.title)}** in {as_text(each.owner)}: "
            + as_text(f"{'an estimated ' * each.is_estimate}{money(each.usd)}. {each.setting} {each.basis}")
            for number, each in enumerate(first.actions, 1)
        ]
        causes = [f"- {as_text(row['name'])}: {as_text(row['figure'])}" for row in first.bars if first.is_change]
        parts = [
            [f"# Budget review: {self._scope.period.title}"],
            [as_text(basis)],
            [f"- {as_text(line)}" for line in facts],
            [as_text(first.method)],
            section("Plans", plans.plan_table(self._review.plans, self._place), zone)[1:],
            ["## Why spend changed", "", as_text(first.why)],
            causes,
            section("Who spent it", spend.breakdown(self._review.owners, None, self._place), zone)[1:],
            ["## What would save most", "", as_text(first.actions_note)],
            advice,
            section("Caps", trials.cap_table(run_costs(self._db, self._scope), self._place), zone)[1:],
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"
