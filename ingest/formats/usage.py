"""Every key that a usage object may have, for usage.sql and for what leaves a store.

A count under any other key was not read, so its call is "at least". Keys are given without case and underscores.
"""

from string import Template
from typing import Any

from burnline.model.content import LONGEST, MODEL, TAG, WORD
from burnline.sql import sql_beside
from ingest.formats.fields import FALLBACK, NUMBER, STOP_DETAILS, Fields, Redactor
from ingest.formats.values import mappings, parsed

_READ = """
    inputtokens prompttokens prompttokencount outputtokens completiontokens candidatestokencount cachereadinputtokens
    cachereadtokens cachedcontenttokencount promptcachehittokens cachedtokens cachedinputtokens cachecreationinputtokens
    cachewriteinputtokens cachewritetokens cachecreationtokens totaltokens totaltokencount thoughtstokencount
    reasoningtokens tooluseprompttokencount websearchrequests ephemeral5minputtokens ephemeral1hinputtokens
"""
# Within an object of details, or as a log's `tokens` has them.
_READ_WITHIN = "cacheread cachewrite cachecreation reasoning thinkingtokens"
_SHORT = "input output prompt completion total"
# Each is a part of a count that is read, or costs nothing.
_PARTS = """
    texttokens imagetokens videotokens tokencount nocachetokens promptcachemisstokens acceptedpredictiontokens
    rejectedpredictiontokens cachereadinputtokencount cachewriteinputtokencount webfetchrequests tokens
    reasoningoutputtokens
"""
_OBJECTS = """
    prompttokensdetails inputtokensdetails inputtokendetails completiontokensdetails outputtokensdetails
    outputtokendetails candidatestokensdetails cachecreationtokendetails cachecreation servertooluse
"""
_TERMS = "speed inferencegeo servicetier"
# Limits, prices, times and ids, as they are spelled in a record.
NOT_USAGE = (
    "(?i:max|limit|budget|window|threshold|remaining|estimate|cost|usd|price|latency|duration|time$|time_?to|timestamp"
    "|per_?(sec|min)|first_?token|active_?seconds|(^|[._])(ms|id|ids|index|calls|amount|version|ttl)$)|[a-z](Ms|Id)$"
)


def _any_of(*keys: str) -> str:
    return "|".join(" ".join(keys).split())


def filled(sql: str) -> str:
    known, top_level = _any_of(_READ, _READ_WITHIN, _PARTS), _any_of(_READ, _OBJECTS, _TERMS)
    return Template(sql).safe_substitute(known=known, top_level=top_level, not_usage=NOT_USAGE)


def usage_sql() -> str:
    return filled(sql_beside(__file__, "usage.sql"))


def usage(value: Any, out: Redactor) -> Any:
    if isinstance(value, str) and value.startswith("{"):
        value = parsed(value)
    if not isinstance(value, dict):
        return out.built([usage] if isinstance(value, list) else NUMBER, value)
    return _among(_USAGE, value, out)


def usage_among(line: dict[str, Any], out: Redactor) -> dict[str, Any]:
    """The counts of a line that is its own usage object."""
    return _among(_TOP_LEVEL, line, out)


def _among(fields: Fields, given: dict[str, Any], out: Redactor) -> dict[str, Any]:
    spelled = {key: key[:LONGEST].replace("_", "").lower() for key in given}
    return {key: out.built(fields[name], given[key]) for key, name in spelled.items() if name in fields}


def _fallbacks(blocks: Any, out: Redactor) -> Any:
    return [out.built(FALLBACK, block) for block in mappings(blocks) if block.get("type") == "fallback"]


_TOP_LEVEL: Fields = dict.fromkeys(_READ.split(), NUMBER)
_TOP_LEVEL |= dict.fromkeys(_OBJECTS.split(), usage) | dict.fromkeys(_TERMS.split(), WORD)
_USAGE: Fields = {
    **dict.fromkeys(f"{_READ_WITHIN} {_SHORT} {_PARTS} activeseconds".split(), NUMBER),
    **_TOP_LEVEL,
    "iterations": usage,
    "type": WORD,
    "model": MODEL,
    "listcost": {"amount": NUMBER, "currency": WORD},
}
# A line of a log that tells of a model's response, as api_usage.py reads it.
RESPONSE: Fields = {
    **dict.fromkeys(("usage", "usageMetadata", "usage_metadata", "tokens"), usage),
    **dict.fromkeys(("speed", "inference_geo", "service_tier", "stop_reason"), WORD),
    "model": MODEL,
    "provider": TAG,
    "stop_details": STOP_DETAILS,
    "content": _fallbacks,
}
