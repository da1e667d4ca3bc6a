"""`burnline compare`."""

import json
import os
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from datetime import tzinfo
from enum import StrEnum
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from burnline.clickhouse.connect import store_named
from burnline.errors import BurnlineError
from burnline.model.zones import zone_named
from burnline.queries.across.review.scope import Filters
from burnline.queries.across.runs.groups import Group, fetch_group
from burnline.queries.across.runs.selection import Selection, selection_named
from burnline.store.database import Store
from burnline_cli.files import write_file
from burnline_cli.options import Db, FilterPairs, Zone
from burnline_cli.reading import loaded_path, reading
from burnline_cli.terminal import print_table, say, warn
from ingest.edits.tags import parse_pair

if TYPE_CHECKING:
    from burnline.queries.across.runs.comparison import Allowances, Comparison


class Form(StrEnum):
    table = "table"
    json = "json"
    md = "md"


def _allowance(text: str) -> float:
    with suppress(ValueError):
        if isfinite(number := float(str(text).strip().removesuffix("%"))) and number >= 0:
            return number
    raise typer.BadParameter(f"{text} is not a number of 0 or more, such as 10.")


def run(
    a: Annotated[str, typer.Argument(metavar="A", help="Before: KEY=VALUE, a period, a path or a trace.")],
    b: Annotated[str, typer.Argument(metavar="B", help="After: the same kinds. A path is not added to the store.")],
    form: Annotated[Form, typer.Option("--format", help="md is for a pull request.")] = Form.table,
    max_cost_rise: Annotated[float, typer.Option(parser=_allowance, metavar="PCT", help="Allowed, per run.")] = 0,
    max_time_rise: Annotated[float, typer.Option(parser=_allowance, metavar="PCT", help="Allowed, per run.")] = 0,
    max_pass_drop: Annotated[float, typer.Option(parser=_allowance, metavar="POINTS", help="Allowed.")] = 0,
    filters: FilterPairs = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Also write it as .html, .md or .json.")
    ] = None,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    # The statistics take a second to import, which --help need not wait for.
    from burnline.queries.across.runs.comparison import Allowances, compare

    if output and output.suffix.lower() not in (".html", ".htm", ".md", ".json"):
        raise BurnlineError(f"A comparison is written as .html, .md or .json, and {output.name} is none of them.")
    zone, wanted = zone_named(tz), frozenset(map(parse_pair, filters or []))
    before, after = _groups([a, b], wanted, zone, db, is_shared=form != Form.table or output is not None)
    comparison = compare(before, after, is_one_store=not any(map(os.path.exists, (a, b))))
    allowances = Allowances(max_cost_rise, max_time_rise, max_pass_drop)
    if output:
        write_file(output, [_written(comparison, allowances, output.suffix.lower()[1:], zone)])
        warn(f"Wrote {output}")
    if form == Form.table:
        _print(comparison, allowances)
    else:
        print(_written(comparison, allowances, form, zone), end="")
    raise typer.Exit(comparison.outcome(allowances))


def _groups(names: list[str], filters: Filters, zone: tzinfo, db: str | None, is_shared: bool) -> list[Group]:
    """Each path has a store of its own, since two folders may use the same run ids."""
    from burnline.export.comparison import for_selection

    own, groups = store_named(db), []
    with ExitStack() as stack:
        for name in names:
            is_path = os.path.exists(name)  # noqa: PTH110 (a title can be too long to be a path, which Path raises on)
            if not is_path and isinstance(own, Store) and not own.path.exists():
                raise BurnlineError(f"{name} is not a path, and there is no store at {own.path} to look for it in.")
            store = stack.enter_context(loaded_path(own, Path(name)))[0] if is_path else own
            with reading(store) as connection:
                selection = Selection("", filters) if is_path else selection_named(connection, name, zone, filters)
                with for_selection(connection, selection) if is_shared else nullcontext():
                    group = fetch_group(connection, selection)
            groups.append(replace(group, name=_path_name(name, names, is_shared)) if is_path else group)
    return groups


def _path_name(name: str, names: list[str], is_shared: bool) -> str:
    """What is passed on has only as much of an absolute path as tells the two apart."""
    if not (is_shared and Path(name).is_absolute()):
        return name
    others = [Path(each).parts for each in names if each != name]
    parts = Path(name).parts
    size = next((n for n in range(1, len(parts)) if all(parts[-n:] != other[-n:] for other in others)), 1)
    return "/".join(parts[-size:])


def _written(comparison: "Comparison", allowances: "Allowances", form: str, zone: tzinfo) -> str:
    from burnline.export.comparison import comparison_data, comparison_html, comparison_markdown

    if form == Form.json:
        return json.dumps(comparison_data(comparison, allowances), indent=2) + "\n"
    return comparison_markdown(comparison, allowances) if form == Form.md else comparison_html(comparison, zone)


def _print(comparison: "Comparison", allowances: "Allowances") -> None:
    from burnline.export.comparison import MOST_LISTED
    from burnline.present.across.runs import comparison as words

    say(f"{words.overall(comparison)[0]}. {words.lead(comparison)}")
    if comparison.a.runs and comparison.b.runs:
        print_table(words.metric_table(comparison), title=f"A is {comparison.a.name}, and B is {comparison.b.name}")
        print_table(words.cause_table(comparison, MOST_LISTED), title="What moved most")
    if comparison.causes and (first := comparison.causes[0]).in_a and first.in_b:
        say(f"Typical runs for the first cause: {first.in_a.trace_id} in A, and {first.in_b.trace_id} in B.")
    for line in ("", *words.notes(comparison), words.outcome_sentence(comparison, allowances)):
        say(line)
