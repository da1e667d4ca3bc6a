"""The table of agents and workflows."""

from burnline.present.across.runs.figures import shown
from burnline.present.tables import Column, Link, Table
from burnline.queries.across.runs.workflows import Workflow


def workflow_link(name: str) -> Link:
    return Link("workflows", {"name": name})


def workflow_table(workflows: list[Workflow]) -> Table:
    rows = [
        each._asdict()
        | {
            "pass_rate": each.passed / each.ended if each.ended else None,
            "cost": shown("cost_usd", each.priced_usd / each.priced) if each.priced else "unknown",
            "of": f"{each.priced:,} with an exact cost" if 0 < each.priced < each.ended else "",
            "link": workflow_link(each.name),
        }
        for each in workflows
    ]
    columns = [
        Column("name", "Agent or workflow", "name"),
        Column("runs", "Runs", "count"),
        Column("pass_rate", "Pass rate", "percent"),
        Column("cost", "Mean cost per run", "change", detail="of"),
        Column("last_at", "Latest run", "time"),
    ]
    return Table(columns, rows, "No trace names an agent or a workflow.")
