"""`--format json`, and reports as .json and .md."""

import json

import pytest

from ingest.samples import SAMPLE_FOLDERS
from tests.support.events import MILLION, call, event, idle, session


@pytest.fixture
def two(store):
    """$3 exactly, and $3 with a call that has no price."""
    asked = event("user.message", 0, content=[{"type": "text", "text": "SECRET plan"}])
    store.load_records([session(id="whole"), asked, *call(1, MILLION), idle(2)])
    store.load_records([session(id="short"), *call(5, MILLION), call(7, 1)[0]])
    store.store.settings_path.write_text('[[plan]]\nperiod = "month"\nusd = 5\n')


def test_a_list_says_which_figures_are_exact_and_holds_no_prompt(burnline, two):
    printed = burnline("list", "--format", "json", env={"BURNLINE_URL": "https://b.example/"}).stdout
    rows = {row["trace_id"]: row for row in json.loads(printed)}
    assert [(row["cost_usd"], row["is_exact"]) for row in (rows["whole"], rows["short"])] == [(3, True), (3, False)]
    assert ("cost_usd" in rows["short"]["at_least"], "SECRET" in printed) == (True, False)
    assert rows["whole"]["link"] == "https://b.example/overview?trace=whole"


@pytest.mark.parametrize(
    ("arguments", "code", "figures"),
    [
        (["whole", "--max-usd", "2"], 1, {"cost_usd": 3, "limit": 2, "is_exact": True}),
        (["--period", "2026-11"], 1, {"plan_usd": 5, "spent_usd": 6, "is_exact": False}),
        (["nothing"], 3, {"verdict": "failed"}),
    ],
)
def test_a_check_is_one_document_whatever_its_verdict(burnline, two, arguments, code, figures):
    done = burnline("check", *arguments, "--format", "json")
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["exit_code"]) == (code, code)
    assert figures.items() <= verdict["reasons"][-1].items()


def test_a_trace_has_its_findings_with_links_to_their_evidence(store, burnline, tmp_path):
    (trace_id,) = store.load(SAMPLE_FOLDERS[0] / "over-budget.jsonl").trace_ids
    burnline("report", trace_id, "-o", tmp_path / "r.json")
    shown = json.loads(burnline("show", trace_id, "--format", "json").stdout)
    assert shown == json.loads((tmp_path / "r.json").read_text())
    assert (round(shown["cost_usd"], 2), shown["caps_usd"], len(shown["consultations"])) == (15.01, [10, 15], 5)
    assert sum(each["own_usd"] or 0 for each in shown["nodes"]) == pytest.approx(shown["cost_usd"])
    evidence = [each for found in shown["findings"] for each in found["evidence"]]
    assert {"tool_loop", "cache_rewrite"} <= {found["rule"] for found in shown["findings"] if found["evidence"]}
    assert all(each["link"].endswith(f"events?trace={trace_id}&event={each['event_id']}") for each in evidence)


def test_a_period_has_the_figures_of_its_page(store, burnline, tmp_path):
    store.load(SAMPLE_FOLDERS[0])
    for name in ("r.json", "r.md"):
        assert burnline("report", "--period", "2026-11", "-o", tmp_path / name).returncode == 0
    data, text = json.loads((tmp_path / "r.json").read_text()), (tmp_path / "r.md").read_text()
    assert data["cost_usd"] == pytest.approx(float(store.value("SELECT sum(usd) FROM spend")))
    assert {"forecast", "change", "caps", "plans"} <= data.keys()
    assert [each["title"] in text and "what_if" in each["link"] for each in data["actions"]][:1] == [True]
    assert f"${data['cost_usd']:.2f}" in text


def test_sql_names_its_views(burnline):
    assert {"traces,", "cost_parts,", "problems."} <= set(burnline("sql", "--help").stdout.split())
