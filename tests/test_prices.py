"""Rate cards against the published price list, and the user's overrides."""

from datetime import date
from decimal import Decimal

import pytest

from ingest.errors import BurnlineError
from ingest.pricing.book import PriceBook
from ingest.store.current import bring_up_to_date
from tests.support.events import MILLION, SONNET, call, session

DAY = date(2026, 12, 22)

# Input, output, cache read, 5-minute write, 1-hour write.
LIST_PRICES = {
    "fable-5-2 mythos-5-2": "8 40 0.20 10 16",
    "fable-5-1 mythos-5-1": "10 50 0.25 12.50 20",
    "fable-5 mythos-5": "10 50 1 12.50 20",
    "opus-5-6 opus-5-5": "4 20 0.20 5 8",
    "opus-5 opus-4-8 opus-4-7 opus-4-6 opus-4-5": "5 25 0.50 6.25 10",
    "opus-4-1 opus-4-0 opus-4-20250514": "15 75 1.50 18.75 30",
    "sonnet-5-6 sonnet-5-5": "2 10 0.10 2.50 4",
    "sonnet-5": "2 10 0.20 2.50 4",
    "sonnet-4-6 sonnet-4-6[1m] sonnet-4-5 sonnet-4-0": "3 15 0.30 3.75 6",
    "haiku-5-5": "0.10 0.50 0.01 0.125 0.20",
    "haiku-4-5 haiku-4-5-20251001": "1 5 0.10 1.25 2",
    "3-5-haiku 3-5-haiku-20241022": "0.80 4 0.08 1 1.60",
}


def decimals(rates):
    return [Decimal(rate) for rate in rates.split()]


@pytest.fixture
def book_with(tmp_path):
    def read(settings):
        (tmp_path / "burnline.toml").write_text(settings)
        return PriceBook(tmp_path / "burnline.toml")

    return read


@pytest.mark.parametrize(("models", "rates"), LIST_PRICES.items())
def test_list_prices(models, rates):
    for model in models.split():
        assert PriceBook().card(f"claude-{model}", DAY).rates.values() == decimals(rates)


@pytest.mark.parametrize("model", ["claude-sonnet-4-6-turbo", "claude-opus-5-7", "claude-opus", "sonnet", "gpt-5"])
def test_ids_match_exactly(model):
    assert PriceBook().card(model, DAY) is None


@pytest.mark.parametrize("model", ["fable-5-2", "mythos-5-2", "opus-5-5", "opus-5", "opus-4-8"])
def test_fast_mode_doubles_every_rate(model):
    plain, fast = (PriceBook().card(f"claude-{model}", date(2026, 11, 20), speed) for speed in (None, "fast"))
    assert fast.rates.values() == [2 * rate for rate in plain.rates.values()]


def test_unpublished_rates_are_unknown():
    assert PriceBook().card("claude-opus-5-6", DAY, "fast") is None
    assert PriceBook().card("claude-mythos-preview", DAY).rates.values() == [25, 125, None, None, None]


@pytest.mark.parametrize(
    ("model", "geo", "rate"), [(SONNET, "us", "3.3"), (SONNET, "global", "3"), ("claude-sonnet-4-5", "us", "3")]
)
def test_us_only_inference_costs_a_tenth_more_from_4_6_on(model, geo, rate):
    assert PriceBook().card(model, DAY, geo=geo).rates.input == Decimal(rate)


def test_prices_that_changed():
    book = PriceBook()
    reads = [book.card("claude-sonnet-5-5", date(2026, 10, day)).rates.cache_read for day in (6, 7)]
    assert reads == decimals("0.20 0.10")
    assert [book.card(SONNET, date(2026, 3, day)).long_prompt_tokens for day in (12, 13)] == [200_000, None]
    assert book.card("claude-haiku-5-5", DAY).long_rates.values() == decimals("0.50 2.50 0.05 0.625 1")


def test_an_override_changes_only_its_rates_and_days(book_with):
    book = book_with(f'[[price]]\nmodel = "{SONNET}"\nfrom = 2026-12-22\ninput = 2.4')
    assert book.card(SONNET, DAY).rates.values() == decimals("2.4 15 0.30 3.75 6")
    assert book.card(SONNET, date(2026, 12, 21)).rates.input == 3


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("[[price]\n", "cannot be read.*line 1"),
        ('[price]\nmodel = "m"', "two pairs of brackets"),
        ("[[price]]\ninput = 1", r"price\[1\].model is missing"),
        ('[[price]]\nmodel = "claude-opus-5.5"\ninput = 1', "unless you meant claude-opus-5-5"),
        ('[[price]]\nmodel = "m"\nimput = 1', "imput is not a setting"),
        ('[[price]]\nmodel = "m"\ninput = "$3"', "input must be a plain number"),
        ('[[price]]\nmodel = "m"\ninput = -1', "input must be a plain number"),
        ('[[price]]\nmodel = "m"\ninput = nan', "input must be a plain number"),
        ('[[price]]\nmodel = "m"\nfrom = "1/2/2026"', "from must be a date"),
        ('[[price]]\nmodel = "m"\nfrom = 2026-02-01\nuntil = 2026-01-01', "until is before"),
    ],
)
def test_a_mistake_in_the_settings_is_named(book_with, settings, complaint):
    with pytest.raises(BurnlineError, match=complaint):
        book_with(settings)


def test_a_new_price_corrects_history(store):
    store.load_records([session("in-house"), *call(1, MILLION, MILLION)])
    assert store.value("SELECT cost_usd FROM traces") is None
    store.store.settings_path.write_text('[[price]]\nmodel = "in-house"\ninput = 1\noutput = 2')
    bring_up_to_date(store.store)
    assert store.value("SELECT cost_usd FROM traces") == 3
