"""Reading without content, from traces that were published with it. A text column that is not listed reads as null."""

from burnline.model.content import ITEM, NAME, NODE_ID, TAG, WORD, WORKFLOW, ValueType
from burnline.sql import sql_literal

_USAGE_AND_VERDICTS = """
    trace_id event_id alert_id source status kind basis certainty rule severity part cause agreement reported_by origin
    repairs objections advice text author workspace api_key period zone statement_key tags
"""
_FITTING = {
    **dict.fromkeys(("agent", "handler", "stop", "name"), NAME),
    **dict.fromkeys(("model", "base_model", "provider", "agent_version", "version", "key", "value", "lever"), TAG),
    **dict.fromkeys(("item", "category"), ITEM),
    **dict.fromkeys(("node_id", "parent_id"), NODE_ID),
    "workflow": WORKFLOW,
    "error_type": WORD,
}
# These may quote a prompt however short they are, and have another column that can stand in.
_STAND_INS = {("nodes", "name"): "kind", ("findings", "message"): "rule", ("alerts", "message"): "name"}


def _fits(value: str, kind: ValueType) -> str:
    pattern, unfit = (sql_literal(each.replace("\\", "\\\\")) for each in (f"^(?:{kind.pattern})$", kind.unfit))
    return f"match({value}, {pattern}) AND NOT match({value}, {unfit})"


def hidden_column(view: str, name: str) -> str:
    """What to select in place of a text column."""
    column = f"`{name}`"
    if name in _USAGE_AND_VERDICTS.split():
        return column
    if name == "metadata":
        return f"mapFilter((k, v) -> {_fits('k', TAG)} AND {_fits('v', TAG)}, {column}) AS {column}"
    if name in ("gaps", "price_notes"):
        return f"arrayMap(each -> '[redacted]', {column}) AS {column}"
    if name == "task":  # which runs are matched by
        return f"toString(cityHash64({column})) AS {column}"
    if (view, name) == ("nodes", "agent"):  # any other node may be named after its task
        return f"if(kind = 'step' AND {_fits(column, NAME)}, {column}, kind) AS {column}"
    if stand_in := _STAND_INS.get((view, name)):
        return f"`{stand_in}` AS {column}"
    if name in _FITTING and view != "trace_names":
        return f"if({column} IS NULL OR {_fits(column, _FITTING[name])}, {column}, '[redacted]') AS {column}"
    return f"CAST(NULL AS Nullable(String)) AS {column}"
