"""Which published rows count.

Rows are only ever added. Those of one subject (a trace, a day of the bill or a sender) that a publisher sends together
share a version. The table `_versions` has the version as begun before any of its rows is sent, and as committed
after all are, so one small insert replaces whole traces. Of the publishers' latest versions, the fullest counts.
"""

from datetime import datetime
from typing import NamedTuple

BEGUN, COMMITTED, REMOVED = 0, 1, 2
# A longer list would not fit in a request.
MOST_HIDDEN = 5000


class Snapshot(NamedTuple):
    """What counted at one moment: the rows that were written by then, less those of the hidden versions."""

    taken_at: datetime
    hidden: list[int] | None  # None if there are too many


def latest_sql(condition: str = "true", moment: str = "now64(6)") -> str:
    """Each publisher's latest word on each subject."""
    return f"""
        SELECT subject, publisher, argMax((version, state, fullness, stamp), begun_at) AS latest,
            max(begun_at) AS latest_at
        FROM _versions WHERE state <> {BEGUN} AND logged_at <= {moment} AND {condition} GROUP BY subject, publisher
    """


def current_sql(condition: str = "true", moment: str = "now64(6)") -> str:
    return f"""
        SELECT argMax(latest.1, (latest.3, latest_at, latest.1)) FROM ({latest_sql(condition, moment)})
        WHERE latest.2 = {COMMITTED} GROUP BY subject
    """


# Most subjects have one version, which is committed. Finding the others first is ten times as quick.
_CONTESTED = f"""hash IN (
    SELECT hash FROM _versions GROUP BY hash
    HAVING min(version) <> max(version) OR max(state = {COMMITTED} AND logged_at <= {{taken_at:DateTime64(6)}}) = 0
)"""
HIDDEN = f"""
    SELECT DISTINCT version FROM _versions
    WHERE {_CONTESTED} AND version NOT IN ({current_sql(_CONTESTED, "{taken_at:DateTime64(6)}")})
    LIMIT {MOST_HIDDEN + 1}
"""


def counting_sql(snapshot: Snapshot | None) -> str:
    """The condition on a table's rows. A view has no snapshot, and takes what counts as it is read."""
    if snapshot is None:
        return f"_version GLOBAL IN ({current_sql()})"
    if snapshot.hidden is None:
        return f"_version GLOBAL IN ({current_sql(moment='{_taken_at:DateTime64(6)}')})"
    return "_written_at <= {_taken_at:DateTime64(6)} AND _version NOT IN {_hidden:Array(UInt64)}"
