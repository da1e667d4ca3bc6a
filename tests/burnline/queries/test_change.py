"""Why spend changed, in figures that a room can follow. A million of Sonnet 4.6's tokens in are $3."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from math import log

import pytest

from burnline.present.across.review.spend import breakdown
from burnline.present.across.review.tabs import Place
from tests.support.events import MILLION, OPUS, SONNET, line, tokens
from tests.support.review import first_page, reviewed, run, scope_of, seconds


def runs(month, number, millions, **named):
    return [each for n in range(number) for each in run(f"2026-{month}-01T{n:02}:00", int(millions * MILLION), **named)]


def parts(store, records, period="2026-11"):
    store.load_records(records)
    return {name: usd for name, usd in reviewed(store, scope_of(period)).waterfall.parts.items() if usd}


def test_factors_that_moved_together_share_their_joint_effect_in_either_direction(store):
    few, many = {"number": 4, "millions": 2}, {"number": 16, "millions": 0.2, "model": OPUS}
    there = parts(store, runs("10", **few) + runs("11", **many) + runs("12", **few))
    weight = (16 - 24) / log(16 / 24)
    expected = {"runs": weight * log(4), "tokens_per_run": weight * log(0.1), "model_mix": weight * log(5 / 3)}
    assert {name: float(usd) for name, usd in there.items()} == pytest.approx(expected)
    back = reviewed(store, scope_of("2026-12")).waterfall.parts
    assert {name: -back[name] for name in there} == pytest.approx(there)


def test_more_of_the_costly_work_and_new_work_are_a_change_of_mix(store):
    before = runs("10", 8, 1, name="small") + runs("10", 2, 10, name="large")
    after = runs("11", 2, 1, name="small") + runs("11", 8, 10, name="large") + runs("11", 20, 0.01, name="new")
    assert parts(store, before + after) == {"work_mix": Decimal("162.6")}


@pytest.mark.parametrize("now", [datetime(2026, 12, 20, 12), datetime(2026, 12, 20, 3), datetime(2027, 1, 5)])
def test_a_flat_spend_reads_as_level_when_the_store_begins_within_the_period_before(store, now):
    days = [date(2026, 11, 24) + timedelta(days=n) for n in range(38)]
    store.load_records(each for day in days if f"{day} 06" < str(now) for each in run(f"{day}T06:00", 300_000))
    page = first_page(whole := reviewed(store, scope_of("2026-12", now=now)))
    (fact,) = (each for each in page.headline if each.label == "Against the period before")
    assert (fact.value, "at the pace of the 7 days" in fact.detail) == ("level", True)
    assert page.why == "Against the pace since the store began on 24 November, spend did not change."
    assert (whole.waterfall.before, Decimal("6.3") + sum(whole.waterfall.parts.values())) == (
        Decimal("6.3"),
        whole.burn.list_usd,
    )


def test_the_workflow_that_the_sentence_names_is_in_its_table(store):
    store.load_records(
        line("work", "model_call", seconds(day), day, workflow="digest", model=SONNET, usage=tokens(count))
        for day, count in (("2026-10-01", MILLION), ("2026-11-01", 2 * MILLION))
    )
    whole = reviewed(store, scope := scope_of("2026-11"))
    (row,) = breakdown(whole.owners, None, Place(scope), whole.waterfall).rows
    assert "digest changed most (+$3.00)" in first_page(whole).why
    assert (row["name"], row["change"], row["link"].params["filter"]) == ("digest", 3, ["workflow=digest"])


def test_a_forecast_without_subscriptions_says_so_and_shows_its_base(store):
    store.store.settings_path.write_text('[[plan]]\nperiod = "month"\nusd = 500\n[[subscription]]\nagent = "flat"\n')
    days = [f"2026-11-{day:02}T06:00" for day in range(1, 11)]
    store.load_records(each for day in days for each in run(day, MILLION) + run(day, 9 * MILLION, name="flat"))
    spent, *_, ahead = first_page(reviewed(store, scope_of("2026-11", now=datetime(2026, 11, 11)))).headline
    assert (spent.value, ahead.label, ahead.value) == ("$300.00", "Forecast, without subscriptions", "$90.00")
    assert ahead.detail.endswith("from $30.00 so far")
