"""`burnline compare`: its exit codes and its formats."""

import json
import re
import shlex
from dataclasses import replace
from statistics import fmean

import pytest

from sample_traces.simulator import json_lines
from sample_traces.simulator.experiment import simulate_version
from tests.support.checkout import REPOSITORY
from tests.support.runs import V1, lines, v2

CHANGED = v2(model="claude-haiku-4-5", time={"draft": 4}, objections={"missing_ticket_id": 0.85})


def folder(parent, name, records):
    (parent / name).mkdir(parents=True)
    (parent / name / "run.jsonl").write_text(json_lines(records))
    return parent / name


def test_cheaper_but_slower_and_failing_is_worse_and_the_causes_are_named(store, burnline):
    store.load_records(lines(V1) + lines(CHANGED))
    done = burnline("compare", "version=v1", "version=v2", "--format", "json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["exit_code"], found["a"]["runs"], found["b"]["runs"]) == (1, 1, 20, 20)
    for key, figure, verdict in (("cost_usd", 1, "better"), ("duration_ms", 2, "worse"), ("pass_rate", 3, "worse")):
        a, b = (fmean(run[figure] for run in simulate_version(version, 20)) for version in (V1, CHANGED))
        own = found["metrics"][key]
        assert (own["a"], own["b"], own["verdict"]) == (pytest.approx(a), pytest.approx(b), verdict)
        assert own["low"] < b - a < own["high"]
    causes = {(each["kind"], each["name"]): each for each in found["causes"][:5]}
    assert causes.keys() >= {("objection", "missing_ticket_id"), ("step", "draft"), ("model", "claude-haiku-4-5")}
    assert (causes["step", "draft"]["metric"], causes["step", "draft"]["b_trace"][:12]) == (
        "duration_ms",
        "synthetic-v2",
    )

    def code(*flags):
        return burnline("compare", "version=v1", "version=v2", *flags).returncode

    assert [code("--max-time-rise", "300%"), code("--max-time-rise", "300", "--max-pass-drop", "90")] == [1, 0]


def test_two_paths_need_no_store_and_may_use_the_same_run_ids(store, burnline, tmp_path):
    before = folder(tmp_path / "SECRET" / "before", "logs", lines(V1))
    after = folder(tmp_path / "SECRET" / "after", "logs", lines(replace(V1, tokens={"research": 3})))
    done = burnline("compare", before, after, "--format", "md", "-o", tmp_path / "out.html")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "### Worse: after/logs (B) against before/logs (A)")
    assert "| Step research | cost per run |" in done.stdout and "Step research" in (tmp_path / "out.html").read_text()
    assert [burnline("compare", *pair).returncode for pair in ((after, before), (before, before))] == [0, 0]
    assert not store.path.exists()


def test_too_few_runs_exit_2_and_misuse_exits_3(store, burnline):
    assert burnline("compare", "version=v1", "version=v2").returncode == 3
    store.load_records(lines(V1, 5) + lines(CHANGED, 4))
    for other in ("version=v2", "version=v3", "synthetic-v2-0-1"):
        done = burnline("compare", "version=v1", other, "--format", "json")
        assert (done.returncode, json.loads(done.stdout)["metrics"]["cost_usd"]["verdict"]) == (2, "unknown")
    flags = ["--max-cost-rise nan", "--max-pass-drop -1", "--format csv", "--filter team", "-o a.txt"]
    misuses = [[], ["no/such/path"], ["version=v1"], *(["2026-11", *each.split()] for each in flags)]
    assert [burnline("compare", "version=v1", *each).returncode for each in misuses] == [3] * len(misuses)


def test_what_is_passed_on_holds_no_content_and_a_name_stays_text(store, burnline, tmp_path):
    hostile = v2(
        tickets=("/home/me/SECRET.txt",), objections={"<b>[x](http://a)|`y`": 0.9}, tool_failures={"lookup_order": 1}
    )
    store.load_records(lines(replace(V1, tickets=hostile.tickets)) + lines(hostile))
    assert "SECRET" in burnline("compare", "version=v1", "version=v2").stdout
    for ending in ("md", "json", "html"):
        burnline("compare", "version=v1", "version=v2", "-o", tmp_path / f"out.{ending}")
    md, data, html = ((tmp_path / f"out.{ending}").read_text() for ending in ("md", "json", "html"))
    assert "SECRET.txt" not in md + data + html
    assert r"\<b\>\[x\](http\://a)\|\`y\`" in md and "&lt;b&gt;[x]" in html


def test_the_manuals_job_runs(burnline, tmp_path, monkeypatch):
    (command,) = re.findall(
        r"^ +burnline (compare .*?) >>", (REPOSITORY / "docs" / "compare.md").read_text(), re.MULTILINE
    )
    folder(tmp_path / "runs", "base", lines(V1))
    folder(tmp_path / "runs", "head", lines(CHANGED))
    monkeypatch.chdir(tmp_path)
    done = burnline(*shlex.split(command))
    assert (done.returncode, done.stdout[:10]) == (1, "### Worse:")


def test_check_on_a_folder_ends_with_a_summary(burnline, tmp_path):
    runs = list(simulate_version(CHANGED, 9))
    logs = folder(tmp_path, "logs", [each for run in runs[:8] for each in run.lines] + runs[8].lines[:3])
    passed = sum(run.has_passed for run in runs[:8])
    assert burnline("check", logs).stdout.splitlines()[-1] == (
        f"Of 9 traces: {passed} passed, {8 - passed} needing a human or over a limit, 1 with no verdict yet."
    )
