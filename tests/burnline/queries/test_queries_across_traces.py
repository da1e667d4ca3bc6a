"""The trace list and sources, and that every query across traces could run on another engine."""

import inspect
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from importlib import import_module
from itertools import chain
from pkgutil import walk_packages
from traceback import walk_stack

import pytest
import sqlglot
from sqlglot import exp

from burnline.model.period import Period
from burnline.queries import across
from burnline.queries.across import trace_list
from burnline.queries.across.review import spend
from burnline.queries.across.review.scope import Scope
from burnline.queries.local import sources
from burnline.settings import ReviewSettings
from burnline.settings.tables import Discount, Plan
from burnline.sql import utc_now
from ingest.edits.closing import close_period
from tests.support.events import MILLION, SONNET, agent, call, idle, session
from tests.support.questions import HOSTILE, about_a_period, about_all_traces, about_the_bill
from tests.support.stores import TestStore


class Recorder:
    """A connection that keeps each statement, and the functions that asked for it."""

    def __init__(self, db):
        self.db, self.statements, self.callers = db, set(), set()

    def execute(self, query, parameters=None):
        self.statements.add(query)
        self.callers |= {frame.f_code for frame, _ in walk_stack(inspect.currentframe())}
        return self.db.execute(query, parameters)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    store = TestStore(tmp_path_factory.mktemp("filled"))
    for number, (name, team) in enumerate([("lead", "ads"), ("other", HOSTILE), ("lead", "search")]):
        begun = session(seconds=60 * number, id=f"sesn_{number}", agent=agent(SONNET, name))
        records = [begun, *call(60 * number, MILLION), idle(60 * number + 5)]
        store.load_records(records, tags={"team": team, HOSTILE: team})
    close_period(store.store, Scope(scope_with().period, UTC, datetime(2027, 1, 1)), "team")
    return store


@pytest.fixture
def db(filled):
    with filled.store.read() as connection:
        yield connection


def scope_with(*pairs):
    return Scope(Period.around(date(2026, 11, 1), "month"), UTC, datetime(2026, 11, 28), frozenset(pairs))


def ask_everything(db):
    scope = scope_with((HOSTILE, HOSTILE), ("model", HOSTILE), ("version", "lead v1"))
    settings = ReviewSettings([Plan(period="month", usd=Decimal(5))], [Discount(percent=5, tags={HOSTILE: HOSTILE})])
    list(
        chain(
            about_a_period(db, scope, settings),
            about_the_bill(db, scope, settings),
            about_all_traces(db, "sesn_0", scope.now),
        )
    )
    sources.skipped(db)
    sources.sources(db, scope.now, timedelta(minutes=3))
    sources.problems(db, HOSTILE, 0, 5)


def test_every_query_is_a_plain_select_over_public_views(db):
    views = db.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
    public, recorder = {name for (name,) in views if not name.startswith("_")}, Recorder(db)
    ask_everything(recorder)
    modules = [import_module(each.name) for each in walk_packages(across.__path__, f"{across.__name__}.")]
    functions = [each for module in modules for _, each in inspect.getmembers(module, inspect.isfunction)]
    queries = [each for each in functions if "db" in each.__annotations__ and "queries" in each.__module__]
    assert queries
    assert [each.__name__ for each in queries if each.__code__ not in recorder.callers] == []

    for statement in recorder.statements:
        (tree,) = sqlglot.parse(statement, read="duckdb")
        assert isinstance(tree, exp.Select), statement
        own = {cte.alias for cte in tree.find_all(exp.CTE)}
        assert {table.name for table in tree.find_all(exp.Table)} <= public | own, statement
        # An anonymous function is one that sqlglot cannot translate, such as a macro.
        assert not tree.find(exp.Anonymous, exp.Columns, exp.Qualify, exp.Lateral, exp.Into), statement
        assert not any(join.kind in ("SEMI", "ANTI") for join in tree.find_all(exp.Join)), statement
        assert not any(each.args.get("by_name") or each.args.get("all") for each in tree.find_all(exp.Union, exp.Group))
        assert HOSTILE not in statement
        assert tree.sql("clickhouse", unsupported_level=sqlglot.ErrorLevel.RAISE)


def test_a_tag_that_looks_like_sql_is_only_text(db):
    groups = spend.groups(db, scope_with((HOSTILE, HOSTILE), (HOSTILE, "ads")), HOSTILE)
    assert [(now.value, now.usd) for now, _ in groups] == [("ads", 3), (HOSTILE, 3)]


@pytest.mark.parametrize(
    ("wanted", "numbers"),
    [
        ({}, "210"),
        ({"search": " LEAD "}, "20"),
        ({"search": "Search"}, "2"),
        ({"search": HOSTILE}, "1"),
        ({"search": "lead", "statuses": ["failed"]}, ""),
        ({"source": "managed_agents", "statuses": ["failed", "completed"]}, "210"),
        ({"source": "run_log"}, ""),
        ({"agents": ["lead"]}, "20"),
        ({"tags": ["team=ads", "team=search"]}, "20"),
        ({"tags": ["team=ads", "team=search", f"{HOSTILE}=ads"]}, "0"),
    ],
)
def test_the_list_is_newest_first_and_can_be_narrowed(db, wanted, numbers):
    listed = trace_list.trace_list(db, **wanted)
    assert [(each.trace_id, each.cost_usd) for each in listed] == [(f"sesn_{number}", 3) for number in numbers]


def test_only_a_run_of_the_same_agent_is_a_twin(db):
    assert [each.trace_id for each in trace_list.likely_twins(db, "sesn_2")] == ["sesn_0"]
    assert [trace_list.has_twin(db, f"sesn_{number}") for number in range(3)] == [True, False, True]


def test_a_source_counts_its_records_traces_and_problems(store):
    store.load_records([session(), idle(1)])
    path = store.folder / "input-0" / "records.jsonl"
    path.write_text(path.read_text() + "{broken\n")
    store.load(path)
    with store.store.read() as db:
        (source,) = sources.sources(db, utc_now(), timedelta(minutes=3))
        (problem,), count = sources.problems(db, source.source, 0, 5)
        assert sources.problems(db, "another", 0, 5) == ([], 0)
    assert (source.state, source.records, source.traces, source.problems) == ("loaded", 2, 1, 1)
    assert (problem.line, problem.raw.strip(), count) == (3, "{broken", 1)
