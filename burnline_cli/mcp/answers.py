"""The tools' answers. Each opens the store, asks what a page would, and lets go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from burnline.errors import BurnlineError
from burnline.export.named import named_in
from burnline.export.review_data import ReviewData
from burnline.export.trace_data import PARTS, difference_data, turns_data
from burnline.present.data import table_data, trace_data
from burnline.present.phrases import listing
from burnline.present.tables import Link
from burnline.queries.across.lookup import find_trace
from burnline.queries.across.review.filters import keys
from burnline.queries.across.review.scope import Filters, Scope
from burnline.queries.across.trace_list import likely_twins, trace_count, trace_list, worst_findings
from burnline.queries.local.guarded import guarded_rows
from burnline.queries.names import with_content
from burnline.queries.trace.events import find_event
from burnline.queries.trace.summary import trace_summary
from burnline.queries.trace.turns import Filter, page_of_turns
from burnline.settings import ReviewSettings
from burnline.sql import Connection, Row
from burnline.store.classes import without_content
from burnline.store.database import Store
from burnline_cli.reading import reading
from ingest.formats import FORMATS

if TYPE_CHECKING:
    from burnline.clickhouse.store import ClickHouseStore

SQL_SECONDS, SQL_ROWS = 10, 1000
_TRACES, _TURNS = 50, 5


class Answers:
    def __init__(self, store: "Store | ClickHouseStore", has_content: bool) -> None:
        self._store, self.has_content = store, has_content

    @contextmanager
    def _read(self, *trace_ids: str, named: Iterable[str] = (), is_isolated: bool = False) -> Iterator[Connection]:
        """`named` are values that filters have to go on matching."""
        store = self._store
        if isinstance(store, Store) and not store.path.exists():
            raise BurnlineError(f"There is no store at {store.path}. Run `burnline load PATH` first, or give --db.")
        if trace_ids and not isinstance(store, Store):
            from ingest.publish.cache import cached_store

            store = cached_store(store, list(trace_ids))
        with reading(store, is_isolated) as db, nullcontext() if self.has_content else without_content(db, named):
            yield with_content(db, self.has_content)

    def _found(self, name: str) -> str:
        with self._read() as db:
            try:
                return find_trace(db, name)
            except BurnlineError as error:
                raise BurnlineError(str(error).replace("`burnline list`", "find_traces")) from None

    def traces(self, sort: str, offset: int, **filters: Any) -> Row:
        with self._read() as db:
            listed = trace_list(db, (sort, True), offset, _TRACES, **filters)
            total, worst = trace_count(db, **filters), worst_findings(db, [each.trace_id for each in listed])
        rows = [
            trace_data(each, each.title)
            | {"tags": each.metadata, "worst_finding": (found := worst.get(each.trace_id)) and found.rule}
            for each in listed
        ]
        return {"matching": total, "offset": offset, "traces": rows}

    def trace(self, name: str, part: str, other: str | None, zone: tzinfo) -> Row:
        trace_id = self._found(name)
        if part != "comparison":
            with self._read(trace_id) as db:
                data = PARTS[part](db, trace_summary(db, trace_id), zone)
            for each in data.get("findings", []):  # the first piece of evidence is the one to look at
                each |= {"evidence": each["evidence"][:1], "link": None} if each["evidence"] else {}
            # The nodes that an answer has no room for should be the cheapest.
            data.get("nodes", []).sort(key=lambda row: (-(row["own_usd"] or 0), -(row["own_tokens"] or 0)))
            return {"trace_id": trace_id} | data
        with self._read() as db:
            twins = [] if other else likely_twins(db, trace_id)
        if not (other or twins):
            raise BurnlineError("The store has no other run of this agent or workflow. Name any trace as `other`.")
        other_id = self._found(other) if other else twins[0].trace_id
        with self._read(trace_id, other_id) as db:
            return difference_data(db, trace_summary(db, trace_id), trace_summary(db, other_id))

    def turns(self, name: str, event: str | None, errors_only: bool, offset: int) -> Row:
        trace_id = self._found(name)
        with self._read(trace_id) as db:
            trace, wanted = trace_summary(db, trace_id), Filter(errors_only=errors_only)
            seq = int(event) if event and event.isdecimal() and len(event) < 18 else None
            found = find_event(db, trace, event, seq) if event else None
            if event and not found:
                raise BurnlineError(f"This trace has no event {event}. Give an event_id or a seq from explain_trace.")
            wanted = wanted._replace(nodes=[found.node_id]) if found else wanted
            start = page_of_turns(db, trace, wanted, size=1, at=found.seq).start - 1 if found else 0
            page = page_of_turns(db, trace, wanted, max(start + offset, 0), _TURNS)
            rows = turns_data(db, trace, page.turns, FORMATS if self.has_content else None)
        for row, seqs in zip(rows, page.turns, strict=True):
            row |= {"is_the_one_asked_for": True} if found and found.seq in seqs else {}
        how = None if self.has_content else "Prompts, replies and payloads need `burnline mcp --with-content`."
        return {"trace_id": trace_id, "first_turn": page.start, "all_turns": page.total, "note": how, "turns": rows}

    def review(self, scope: Scope, part: str, choices: dict[str, str]) -> Row:
        path = self._store.settings_path
        with self._read(named=named_in(scope, ReviewSettings.read(path))) as db:
            if (by := choices.get("by")) and by not in (known := keys(db)):
                raise BurnlineError(f"Nothing is tagged {by}. `by` may be {listing(known, 30)}.")
            return ReviewData(db, path, scope, choices).parts[part]()

    def comparison(self, names: tuple[str, str], filters: Filters, zone: tzinfo) -> Row:
        from burnline.export.comparison import comparison_data
        from burnline.present.across.runs.figures import comparison_link
        from burnline.queries.across.runs.comparison import Allowances, compare
        from burnline.queries.across.runs.groups import fetch_group
        from burnline.queries.across.runs.selection import selection_named

        with self._read(named=[word for pair in filters for word in pair]) as db:
            a, b = (fetch_group(db, selection_named(db, name, zone, filters)) for name in names)
        return comparison_data(compare(a, b), Allowances()) | {"link": comparison_link(names, filters)}

    def workflow(self, name: str | None, zone: tzinfo) -> Row:
        from burnline.present.across.runs import workflow as words
        from burnline.present.across.runs.listing import workflow_table
        from burnline.queries.across.runs.groups import fetch_group, with_crashes_open
        from burnline.queries.across.runs.history import history
        from burnline.queries.across.runs.workflows import opening_prompts, steps_and_tools, workflows

        with self._read() as db:
            known = workflows(db)
            if not name:
                return {"workflows": table_data(workflow_table(known))}
            if not (chosen := next((each for each in known if name in each.names), None)):
                names = listing([each.name for each in known], 20)
                raise BurnlineError(f"No agent or workflow is called {name}. There are {names}.")
            (group,) = with_crashes_open(fetch_group(db, chosen.selection))
            past, timed = history(group, opening_prompts(db, chosen.selection)), steps_and_tools(db, chosen.selection)
        timed.sort(key=lambda each: -each.failures)
        return {
            "summary": [f"{each.label}: {each.value} ({each.detail})" for each in words.facts(group, past)],
            "changes": [
                {"when": row["when"], "what": row["what"], "link": next((link for _, link in row["compare"]), None)}
                for row in words.change_table(past, chosen.selection.filters, zone).rows
            ],
            "steps": table_data(words.timed_table(timed, False, [])),
            "tools": table_data(words.timed_table(timed, True, [])),
            "link": Link("workflows", {"name": chosen.name}),
        }

    def sql(self, query: str) -> Row:
        with self._read(is_isolated=True) as db:
            if isinstance(db, Connection):
                names, rows = guarded_rows(db, query, SQL_ROWS + 1, SQL_SECONDS)
            else:
                db.limits = {
                    "max_execution_time": SQL_SECONDS,
                    "max_result_rows": SQL_ROWS + 1,
                    "result_overflow_mode": "break",
                }
                rows = db.execute(query).fetchall()
                names = [column[0] for column in db.description]
        more = f"There are more than {SQL_ROWS:,} rows. Sum them, or add LIMIT and OFFSET." if rows[SQL_ROWS:] else None
        names = [name if names.index(name) == n else f"{name}_{n}" for n, name in enumerate(names)]
        shown = [dict(zip(names, row, strict=True)) for row in rows[:SQL_ROWS]]
        return {"row_count": len(shown), "note": more, "columns": ", ".join(names), "rows": shown}
