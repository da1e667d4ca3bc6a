"""Which figures a day keeps when the bill comes again. All amounts are synthetic."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from ingest.bills import console
from ingest.bills.report import Line, Report
from ingest.bills.revisions import store_reports
from ingest.load.paths import load_inputs
from ingest.sources.inputs import Input
from tests.support.bills import COST_COLUMNS, TOKEN_COLUMNS, cost_row, saved
from tests.support.events import MILLION, SONNET
from tests.support.review import run

NAME = "claude_api_cost_2026_11_01_to_2026_11_30.csv"
ROWS = {"ci": ("Claude Sonnet 4.6", "Default", 2), "app": ("Claude Opus 4.7", "Default", 3), "ads": ("x", "Ads", 5)}


def download(last=30, keys=tuple(ROWS), ci=None):
    """$10 a day, so $300 in all. `ci` has that key's other amounts, by day."""
    return [COST_COLUMNS] + [
        cost_row(day, (ci or {}).get(day, usd) if key == "ci" else usd, None, model, space).replace(",ci,", f",{key},")
        for day in range(1, last + 1)
        for key, (model, space, usd) in ROWS.items()
        if key in keys
    ]


def load(store, lines, on=None, name=NAME, **options):
    """With no time, it is dropped."""
    if on:
        return store.load(saved(store.folder / name, lines, on), **options)
    store.load()
    return load_inputs(store.store, [Input.of_bytes(name, "\n".join(lines).encode())], **options)


def pull(store, usd, origin="analytics", on="2026-12-02", reached=None, **options):
    days = [date(2026, 11, day) for day in range(1, 31)]
    lines = [Line(day, SONNET, "tokens", Decimal(usd.get(day.day, 10)), trace_id="sesn_1") for day in days]
    times = map(datetime.fromisoformat, (on, reached or on))
    return store_reports(store.store, [Report(origin, "the API", "", days[0], days[-1], *times, lines)], **options)


def billed(store):
    return store.value("SELECT sum(billed_usd) FROM bill")


PARTIAL = {
    "ends early": download(20, ci={20: 1}),
    "ends within the last day": download(ci={30: 1}),
    "ends early and lacks a revision": download(20, ci={5: 1}),
    "one key": download(keys=["ci"]),
    "one workspace": download(keys=["ads"]),
    "lacks its first days": [COST_COLUMNS, *download()[31:]],
}


@pytest.mark.parametrize("lines", PARTIAL.values(), ids=PARTIAL)
@pytest.mark.parametrize(("first", "second"), [("2026-12-02", "2026-12-20"), ("2026-12-10", None)])
def test_the_fuller_download_wins_in_either_order_whatever_their_times(store, lines, first, second):
    load(store, download(), first)
    loaded = load(store, lines, second)
    assert (billed(store), loaded.bills_kept_from != []) == (300, True)
    load(store, lines, second, replace_bill=True)
    assert billed(store) < 300
    store.path.unlink()
    load(store, lines, second)
    assert (load(store, download(), first).warnings, billed(store)) == ([], 300)


def test_the_command_says_what_it_kept_and_replaces_when_asked(store, burnline):
    load(store, download(), "2026-12-10")
    path = saved(store.folder / "old.csv", download(20, ci={20: 0.5}))
    said = burnline("load", path).stderr
    assert "Kept the stored figures for 1 day (2026-11-20) at $10.00, not $8.50" in said and "--replace" in said
    assert "$198.50, where it was $200.00" in burnline("load", "--replace", path).stdout


@pytest.mark.parametrize(("usd", "total"), [(1, 299), (4, 302)])
def test_a_correction_gets_in_and_the_file_before_it_cannot_undo_it(store, usd, total):
    load(store, download(), "2026-12-02")
    assert (load(store, download(ci={12: usd})).warnings, billed(store)) == ([], total)
    assert "was loaded before" in load(store, download()).warnings[0]
    assert billed(store) == total


def test_a_final_day_is_lowered_only_when_asked(store):
    load(store, download(), "2026-12-10")
    assert "already final" in load(store, download(ci={12: 1})).warnings[0]
    assert billed(store) == 300
    load(store, download(ci={12: 1}), replace_bill=True)
    assert billed(store) == 299


def test_a_dearer_key_does_not_replace_another_but_a_renamed_one_does(store):
    load(store, download(20, keys=["ci"], ci={20: 1}), "2026-11-20T12:00")
    assert load(store, download(20, keys=["app"])).warnings and billed(store) == 39
    assert load(store, [row.replace(",ci,", ",builds,") for row in download(keys=["ci"])]).warnings == []
    assert billed(store) == 60


def test_an_incomplete_file_makes_no_day_final(store):
    load(store, download(25), "2026-11-26")
    load(store, download(20, ci={20: 1}), "2026-12-20")
    load(store, download(keys=["ci"]), "2026-12-20")
    assert store.value("SELECT count(*) FROM bill_days WHERE is_final OR (is_whole AND day > '2026-11-25')") == 0
    load(store, download(), "2026-12-10")
    assert (billed(store), store.value("SELECT count(*) FROM bill_days WHERE is_final")) == (300, 30)


def test_a_file_neither_lowers_an_apis_figures_nor_takes_their_sessions(store):
    pull(store, {})
    for lines in PARTIAL.values():
        load(store, lines)
        assert store.value("SELECT sum(billed_usd) FROM bill WHERE trace_id = 'sesn_1'") == 300


def test_a_pull_that_lags_or_lowers_a_final_file_is_left_out_until_asked(store):
    load(store, download(), "2026-12-01")
    assert "not caught up" in pull(store, {30: 4}, on="2026-12-01T01:00", reached="2026-11-30T10:00").warnings[0]
    assert billed(store) == 300
    load(store, download(), "2026-12-10", replace_bill=True)
    assert "already final" in pull(store, {12: 9}, "cost_report", "2026-12-20").warnings[0]
    assert billed(store) == 300
    pull(store, {12: 9}, "cost_report", "2026-12-20", replace=True)
    assert billed(store) == 299
    pull(store, {12: 8}, "cost_report", "2026-12-21")
    assert billed(store) == 298


def test_a_token_file_is_not_replaced_by_a_partial_file_of_either_kind(store):
    def tokens(last, keys, final=1_000_000):
        counts = ((day, key, final if day == last else 1_000_000) for day in range(1, last + 1) for key in keys)
        rows = (f"2026-11-{day:02},{SONNET},{key},Default,standard,,{count},0,0,0,0,0" for day, key, count in counts)
        return [TOKEN_COLUMNS, *rows]

    load(store, tokens(5, ["ci", "app"]), "2026-11-10", "tokens.csv")
    for lines in (tokens(4, ["ci", "app"], 10), tokens(5, ["ci"]), download(5, ["ci"])):
        assert load(store, lines, name="again.csv").warnings and billed(store) == 30
    load(store, download(5, ["ci", "app"]))
    assert billed(store) == 25


@pytest.mark.parametrize(("name", "on"), [("november.csv", "2026-12-20"), (NAME, None)])
@pytest.mark.parametrize("has_later_work", [False, True])
def test_a_month_whose_last_days_were_idle_becomes_final(store, monkeypatch, name, on, has_later_work):
    monkeypatch.setattr(console, "utc_now", lambda: datetime(2026, 12, 20))
    store.load_records(run("2026-11-29T09:00" if has_later_work else "2026-11-05T09:00", MILLION))
    load(store, download(last=27), on, name)
    assert store.value("SELECT count(*) FROM bill_days WHERE is_final") == (27 if has_later_work else 30)
