"""One reader per format. A record goes to the first that matches it."""

from ingest.formats import additions, claude_code, managed_agents, otlp, run_log, span_log
from ingest.formats.base import Format

_IN_ORDER = (additions, run_log, span_log, managed_agents, claude_code, otlp)
FORMATS: dict[str, Format] = {each.FORMAT.name: each.FORMAT for each in _IN_ORDER}
