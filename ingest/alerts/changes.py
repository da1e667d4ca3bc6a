"""What has to be written, so that the store's alerts are those that hold."""

from dataclasses import dataclass, field

from burnline.present.across.alerts import SEVERAL_OWNERS
from burnline.settings.tables import AlertRule
from burnline.sql import Connection
from ingest.alerts.judge import Earlier, Hit, Key

_EARLIER = """
    SELECT name, trace_id, subject, is_undecided, coalesce(list(alert_id) FILTER (cleared_at IS NULL), []),
        arg_max(alert_id, fired_at), max(coalesce(held_at, fired_at)), max(spent_until)
    FROM _alerts WHERE {} GROUP BY ALL
"""


@dataclass
class Changes:
    fired: list[Hit] = field(default_factory=list)
    held: dict[str, Hit] = field(default_factory=dict)  # by id, the alerts that go on, though they may have cleared
    cleared: list[str] = field(default_factory=list)
    judged: list[str] = field(default_factory=list)  # the traces whose new spend has been judged

    def __bool__(self) -> bool:
        return any(vars(self).values())


def earlier_of_traces(db: Connection, trace_ids: list[str]) -> dict[Key, Earlier]:
    """With every trace's notices, since each is given once for a rule and a cause."""
    query = _EARLIER.format("trace_id IN (SELECT unnest(?)) OR is_undecided AND trace_id IS NOT NULL")
    return {Key(*row[:4]): Earlier(*row[4:]) for row in db.execute(query, [trace_ids]).fetchall()}


def earlier_of_plans(db: Connection) -> dict[Key, Earlier]:
    return {Key(*row[:4]): Earlier(*row[4:]) for row in db.execute(_EARLIER.format("trace_id IS NULL")).fetchall()}


def _once_for(notice: Key) -> Key:
    """A run that would have fired, were its agent known, may be a runaway. So each such run has a notice."""
    return notice if notice.subject == SEVERAL_OWNERS else notice._replace(trace_id=None)


def changes(earlier: dict[Key, Earlier], hits: list[Hit], rules: list[AlertRule]) -> Changes:
    """A rule that this ingester does not know may be another's, so its alerts are left alone."""
    found, told = Changes(), {_once_for(key) for key in earlier if key.is_undecided}
    for hit in hits:
        before = earlier.get(hit.key)
        if hit.key.is_undecided:
            found.fired += [hit] * (_once_for(hit.key) not in told)
            told.add(_once_for(hit.key))
        elif before and hit.goes_on:
            found.held[before.last_id] = hit
        elif hit.spent_until or not (before and before.open_ids):
            found.fired.append(hit)
            found.cleared += before.open_ids if before else []
    holding, names = {hit.key for hit in hits}, {rule.name for rule in rules}
    for key, before in earlier.items():
        if key.name in names and key not in holding and not key.is_undecided:
            found.cleared += before.open_ids
    return found
