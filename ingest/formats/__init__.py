"""One reader per format. A record goes to the first that claims it."""

from ingest.formats import managed_agents, run_log, span_log
from ingest.formats.base import Format

FORMATS: dict[str, Format] = {each.name: each for each in (run_log.FORMAT, span_log.FORMAT, managed_agents.FORMAT)}
