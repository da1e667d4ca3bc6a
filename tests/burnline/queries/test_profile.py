"""The cost profile. A million of Sonnet 4.6's tokens are $3.75 to write, $0.30 to read and $15 out."""

from collections import Counter
from decimal import Decimal

import pytest

from burnline.present.across.profile import runs_flame
from burnline.present.trace.profile import trace_flame
from burnline.queries.across.review.spend import cost_profile as period_profile
from burnline.queries.trace.nodes import tree
from burnline.queries.trace.profile import cost_profile
from burnline.queries.trace.summary import trace_summary
from ingest.formats import FORMATS
from ingest.samples import SAMPLE_FOLDERS
from sample_traces.simulator.prompt_cache import Setup, play
from tests.support.events import call, event, session
from tests.support.review import asked, scope_of

UNSPLIT = """
    SELECT trace_id FROM traces LEFT JOIN (SELECT trace_id, sum(usd) AS usd FROM cost_parts GROUP BY 1) USING (trace_id)
    WHERE coalesce(usd, 0) <> coalesce(input_usd + cache_write_usd + cache_read_usd + output_usd, 0)
"""


def tool(seconds, name, length=10):
    use = event("agent.tool_use", seconds, name=name, input={"path": f"{name}.txt"})
    return [use, event("agent.tool_result", seconds + 0.1, tool_use_id=use["id"], content="x" * length)]


def parts(store, *records):
    if records:
        store.load_records([session(), *call(1, out=100, written=1000), *records])
    rows = store.rows("SELECT coalesce(name, part) AS name, sum(usd) AS usd FROM cost_parts GROUP BY 1")
    return {row["name"]: row["usd"] for row in rows}


GROWN = [*tool(2, "read"), *call(3, read=1000, written=100_100)]  # by 100,000 besides the model's own 100


def test_each_part_is_written_once_and_read_by_each_later_call(store):
    said = event("user.message", 4.2, content=[{"type": "text", "text": "Go on"}])
    assert parts(store, *GROWN, *call(4, read=101_100), said, *call(5, read=101_100, written=2000)) == {
        "opening_prompt": Decimal("0.00465"),
        "reply": Decimal("0.000435"),
        "read": Decimal("0.435"),
        "user": Decimal("0.0075"),
        "output": Decimal("0.0015"),
    }
    with store.store.read() as db:
        pieces = cost_profile(db, trace_summary(db, "sesn_01"))
        (flame,) = trace_flame("sesn_01", pieces, tree(db, "sesn_01"), False, FORMATS).data
    opened = flame.customdata[flame.labels.index("read.txt (100.0k tokens)")]
    assert store.value("SELECT type FROM events WHERE seq = ?", int(opened)) == "agent.tool_result"


def test_an_expired_cache_has_it_written_again(store):
    assert parts(store, *GROWN, *call(900, written=101_100))["read"] == Decimal("0.75")


def test_after_a_compaction_only_the_opening_is_carried_on(store):
    found = parts(store, *GROWN, *call(4, written=9000), *call(5, read=9000))
    assert (found["read"], found["other"], found["opening_prompt"]) == (
        Decimal("0.375"),
        Decimal("0.0324"),
        Decimal("0.0081"),
    )


def test_results_that_arrive_together_share_the_growth_by_length(store):
    found = parts(store, *tool(2, "cat", 90_000), *tool(2.2, "ls", 10_000), *call(3, read=1000, written=100_100))
    assert (found["cat"], found["ls"]) == (Decimal("0.3375"), Decimal("0.0375"))


def test_the_parts_are_those_that_a_simulated_cache_charged(store):
    played = [play(Setup(lifetime=lifetime), seed) for seed, lifetime in enumerate((300, 3600, None))]
    store.load_records(line for each in played for line in each.lines)
    truth = sum((each.parts for each in played), Counter())
    assert {name: float(usd) for name, usd in parts(store).items()} == pytest.approx(
        {name: n / 1e9 for name, n in truth.items()}
    )


def test_on_every_recording_the_parts_and_the_flame_graphs_add_up_to_the_tokens_cost(store, reference):
    store.load(reference / "traces", *SAMPLE_FOLDERS)
    assert (store.rows(UNSPLIT), store.value("SELECT min(usd) > 0 FROM cost_parts")) == ([], True)
    whole = store.value(
        "SELECT sum(usd)::DOUBLE FROM cost_parts JOIN traces USING (trace_id) WHERE started_at IS NOT NULL"
    )
    slices = asked(store, period_profile, scope_of("2020-01-01..2029-01-01"))
    assert [sum(runs_flame(slices, by_tree, "").data[0].values) for by_tree in (False, True)] == pytest.approx(
        [whole] * 2
    )
    for row in store.rows("SELECT trace_id, sum(usd)::DOUBLE AS usd FROM cost_parts GROUP BY 1"):
        with store.store.read() as db:
            pieces, nodes = cost_profile(db, trace_summary(db, row["trace_id"])), tree(db, row["trace_id"])
        assert sum(trace_flame("", pieces, nodes, True, None).data[0].values) == pytest.approx(row["usd"])
