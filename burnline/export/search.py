"""Searching the words that a transcript shows, which are not those of its JSON."""

from itertools import islice

from burnline.model.formats import Formats
from burnline.present.trace.transcript import described, remarks
from burnline.queries.trace.search import Search, candidates, marked
from burnline.queries.trace.summary import Summary
from burnline.queries.trace.turns import turns
from burnline.sql import Connection


def hits(db: Connection, search: Search, trace: Summary | None, formats: Formats, most: int | None = None) -> list[int]:
    """The `seq` of each event that fits, the last to arrive first. With no trace, in all of them."""
    wanted = _folded(search.words)
    remarked = turns(db, [[seq] for seq in marked(db, search, trace)]) if wanted else []
    found = {turn.events[0].seq for turn in remarked if any(wanted in _folded(each) for each in remarks(turn))}
    said = (
        seq
        for seq, name, record in candidates(db, search, trace)
        if not wanted
        or any(wanted in _folded(f"{part.title} {part.text}") for part in described(record, formats[name]))
    )
    return sorted(found.union(islice(said, most)), reverse=True)[:most]


def _folded(text: str) -> str:
    return " ".join(text.lower().split())
