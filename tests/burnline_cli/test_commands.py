"""What the commands print, where, and how they exit."""

import csv
import json
import os
import re
from importlib.metadata import version

import pytest

from burnline_cli.cli import COMMANDS, with_command_first
from burnline_cli.shorten import worst_and_costliest
from sample_traces.simulator import RunPlan, json_lines, simulate_run
from tests.support.events import MILLION, SONNET, call, idle, line, session


@pytest.fixture
def one_session(store):
    store.load_records([session(title="Nightly \x1b[31mtriage"), *call(1, 1_500_000), idle(2)])


def assert_refused(result, words):
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_load_reports_bad_lines_and_still_succeeds(burnline, tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text(json_lines([session(), idle(1)]) + "oops\n")
    result = burnline("load", path)
    assert result.returncode == 0
    assert "sesn_01" in result.stdout
    assert f"{path}:3: not a JSON object" in result.stderr


def test_load_fails_when_a_path_gives_nothing_but_loads_the_others(burnline, store, tmp_path):
    (tmp_path / "good").write_text(json_lines([session()]))
    (tmp_path / "notes").write_text("Hello")
    result = burnline("load", tmp_path / "missing", tmp_path / "notes", tmp_path / "good")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 2)
    assert store.value("SELECT trace_id FROM traces") == "sesn_01"


def test_load_with_a_model(burnline, store, tmp_path):
    (tmp_path / "events").write_text(json_lines(call(1, MILLION)))
    assert_refused(burnline("load", tmp_path / "events", "--model", "sonnet-4-6"), f"Did you mean {SONNET}?")
    assert burnline("load", tmp_path / "events", "--model", SONNET).returncode == 0
    assert store.one("SELECT basis, usd FROM spend") == {"basis": "assumed", "usd": 3}


def test_list_says_what_to_do_with_an_empty_store(burnline):
    result = burnline("list")
    assert result.returncode == 0
    assert "burnline load" in result.stdout


def test_list_and_show_print_the_cost_and_no_escape_codes(burnline, one_session):
    for result in (burnline("list"), burnline("show", "sesn_0")):
        assert (result.returncode, result.stderr) == (0, "")
        assert "sesn_01" in result.stdout
        assert "$4.50" in result.stdout
        assert "\x1b" not in result.stdout
    assert_refused(burnline("show", "nothing"), "No trace is called nothing")


def test_show_has_a_runs_tree_nodes_gates_and_spend(burnline, store):
    run = simulate_run(RunPlan())
    store.load_records(run.lines)
    printed = burnline("show", run.state["run_id"]).stdout
    assert {"Tree", "Nodes", "Gates", "Spend"} <= set(printed.splitlines())
    assert all(name in printed for name in (*run.truth.node_tokens, *run.truth.items))


def test_sql_formats(burnline, one_session):
    query = "SELECT trace_id, calls, cost_usd, budget_usd FROM traces"
    assert json.loads(burnline("sql", query, "--format", "json").stdout) == [
        {"trace_id": "sesn_01", "calls": 1, "cost_usd": 4.5, "budget_usd": None}
    ]
    (row,) = csv.DictReader(burnline("sql", query, "--format", "csv").stdout.splitlines())
    assert (row["trace_id"], float(row["cost_usd"]), row["budget_usd"]) == ("sesn_01", 4.5, "")
    assert burnline("sql", query).stdout.splitlines()[1].split() == ["sesn_01", "1", "4.5", "NULL"]


def test_sql_only_reads(burnline, one_session):
    assert_refused(burnline("sql", "SELECT 1; DELETE FROM _records"), "read-only")
    assert_refused(burnline("sql", "SELECT nope FROM traces"), "nope")


def test_rebuild_puts_wrong_figures_right(burnline, store, one_session):
    before = store.contents()
    with store.store.write() as db:
        db.execute("UPDATE _traces SET cost_usd = 0; DELETE FROM _nodes")
    assert burnline("list").returncode == 0
    assert store.value("SELECT cost_usd FROM traces") == 0  # no other command notices
    assert burnline("rebuild").returncode == 0
    assert store.contents() == before
    assert store.value("SELECT cost_usd FROM traces") == 4.5


def test_list_imports_no_other_command_and_no_slow_library(burnline_process, one_session):
    said = burnline_process("list", env=os.environ | {"PYTHONVERBOSE": "1"}).stderr
    imported = set(re.findall(r"^import '([\w.]+)'", said, re.MULTILINE))
    assert {name for name in imported if name.startswith("burnline_cli.commands.")} == {"burnline_cli.commands.list"}
    assert imported & {"dashboard", "ingest.writer", "burnline.settings", "streamlit", "pandas", "httpx"} == set()


def test_help_lists_every_command(burnline):
    printed = burnline("--help").stdout.partition("Get started:")[2]
    assert re.findall(r"^  (\w+)  ", printed, re.MULTILINE) == [*COMMANDS]
    assert re.findall(r"\$ burnline (\w+)", printed) == [*COMMANDS]
    assert [name for name, about in COMMANDS.items() if about.summary not in " ".join(printed.split())] == []
    assert "--max-usd" in burnline("check", "--help").stdout


def test_slips_of_the_hand_are_named(burnline, store, one_session):
    assert_refused(burnline("lsit"), "Did you mean list?")
    assert_refused(burnline("load", store.folder, "--input-share", "0.5"), "goes with --model")
    assert_refused(burnline("export", "sesn_01", "--format", "recording", "-o", store.path), "would be lost")
    assert burnline("check", "sesn_01", "--max-usd", "$5").returncode == 3
    assert "does not exist" in burnline("list", env=os.environ | {"BURNLINE_SETTINGS": "nowhere.toml"}).stderr


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 1), (b"y\n", 0)])
def test_forget_asks_first_on_a_terminal(burnline_process, store, one_session, answer, left):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    assert "Forget 1 trace" in burnline_process("forget", "--before", "2062-01-01", stdin=terminal).stderr
    os.close(keyboard)
    os.close(terminal)
    assert store.value("SELECT count(*) FROM traces") == left


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--db=a list", "list --db=a"),
        ("--db a --db=b show x", "show --db a --db=b x"),
        ("--db list", "serve --db list"),
        ("--db=a runs/ --port 1", "serve --db=a runs/ --port 1"),
        ("--db a --help", "--help"),
        ("", "serve"),
    ],
)
def test_the_store_may_be_named_before_the_command(typed, meant):
    assert with_command_first(typed.split()) == meant.split()


def test_version(burnline):
    assert burnline("--version").stdout == f"burnline {version('burnline')}\n"


@pytest.mark.parametrize("target", [["sesn_01"], ["--period", "2026-11"]])
def test_check_does_not_pass_without_the_settings_that_were_named(burnline, one_session, target):
    result = burnline("check", *target, env=os.environ | {"BURNLINE_SETTINGS": "nowhere.toml"})
    assert result.returncode == 3
    assert "nowhere.toml" in result.stderr


def test_csv_is_escaped_on_a_terminal_and_only_there(burnline_process, one_session):
    command = ("sql", "SELECT 'a' || chr(27) || '[2J' AS x", "--format", "csv")
    assert burnline_process(*command).stdout == "x\na\x1b[2J\n"
    screen, terminal = os.openpty()
    burnline_process(*command, preexec_fn=lambda: os.dup2(terminal, 1))
    assert os.read(screen, 1000) == b"x\r\na\\x1b[2J\r\n"
    os.close(screen)
    os.close(terminal)


def test_show_is_bounded_and_its_totals_are_not(burnline, store):
    steps = [
        line(f"step-{n}", kind, 2 * n + later, **fields)
        for n in range(300)
        for later, kind, fields in (
            (0, "node_start", {}),
            (
                1,
                "node_end",
                {"model": SONNET, "usage": {"input_tokens": MILLION if n == 250 else 1000, "output_tokens": 0}},
            ),
        )
    ]
    store.load_records(steps)
    short, whole = burnline("show", "run-1").stdout, burnline("show", "run-1", "--all").stdout
    assert len(short.splitlines()) < 150 < 600 < len(whole.splitlines())
    assert short.count("Left out: 241 of 301 rows") == 2
    assert "step-250 " in short
    assert "$3.90" in short
    assert "Left out" not in whole


def test_a_cheap_failure_keeps_its_place_in_a_shortened_tree_with_its_parent():
    rows = [{"depth": 0, "usd": 50}, *({"depth": 1, "usd": n} for n in range(9, 0, -1))]
    rows.append({"depth": 2, "usd": 0, "status": "failed"})
    assert [row["usd"] for row in worst_and_costliest(rows, 6, "usd")] == [50, 9, 8, 7, 1, 0]
