"""The picture of a workflow."""

from itertools import combinations

from burnline.present.flow import MOST_ABREAST
from burnline.present.trace.graph import graph
from burnline.queries.trace.loops import loops
from burnline.queries.trace.nodes import tree
from ingest.samples import SAMPLE_FOLDERS
from sample_traces.simulator import Phase, SessionPlan, Workflow, simulate_session


def drawn(store, trace_id, selected=None):
    with store.store.read() as db:
        return graph(trace_id, tree(db, trace_id), loops(db, trace_id), selected)


def test_steps_follow_each_other_and_a_fan_out_stands_abreast(store, reference):
    (trace_id,) = store.load(reference / "traces/run-log/complete").trace_ids
    picture = drawn(store, trace_id)
    steps = sorted((box["y"], box["name"]) for box in picture["boxes"] if box["kind"] == "step")
    assert [name for _, name in steps] == ["route", "fanout", "merge", "review", "report"]
    workers = [box["y"] for box in picture["boxes"] if box["kind"] == "worker"]
    assert (len(workers), len(set(workers))) == (8, 2)
    assert {(each["link"].params["item"], each["label"], each["result"]) for each in picture["loops"]} == {
        ("T-1004", "1 round", "not passed"),
        ("T-1005", "1 round", "passed"),
    }


def test_a_grader_sends_work_back_to_its_caller(store):
    (trace_id,) = store.load(SAMPLE_FOLDERS[0] / "over-budget.jsonl").trace_ids
    with store.store.read() as db:
        names, (loop,) = {node.node_id: node.name for node in tree(db, trace_id)}, loops(db, trace_id)
    assert (names[loop.checker_id], names[loop.rewriter_id], loop.rewrites) == ("grader", "upgrade-lead", 3)


def test_a_wide_fan_out_keeps_its_cost_and_the_selected_node(store):
    store.load_records(simulate_session(SessionPlan(workflow=Workflow(phases=(Phase("Work", 40, 1),))), 1).recording())
    phase = store.one("FROM nodes WHERE kind = 'phase'")
    cheapest = store.value("SELECT arg_min(node_id, cost_usd) FROM nodes WHERE parent_id = ?", phase["node_id"])
    boxes = drawn(store, phase["trace_id"], cheapest)["boxes"]
    row = [box for box in boxes if box["nodes"][0].parent_id == phase["node_id"]]
    assert (len(row), row[-1]["name"], sum(box["usd"] for box in row)) == (MOST_ABREAST, "35 more", phase["cost_usd"])
    assert [box["nodes"][0].node_id for box in boxes if box["is_selected"]] == [cheapest]


def test_no_two_boxes_overlap_in_any_recording(store, reference):
    for trace_id in store.load(reference / "traces/claude-code", *SAMPLE_FOLDERS).trace_ids:
        picture = drawn(store, trace_id)
        leaves = [box for box in picture["boxes"] if not box["stages"]]
        assert all(box["x"] > 0 and box["x"] + box["width"] < picture["width"] for box in leaves)
        for a, b in combinations(leaves, 2):
            assert abs(a["x"] - b["x"]) > a["width"] or abs(a["y"] - b["y"]) > a["height"]
