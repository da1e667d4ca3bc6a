"""What a run's lines say of the whole run: its workflow, version, commit and tags."""

from burnline.model.trace import COMMIT_TAG, Event, Trace
from burnline.present.phrases import clip
from ingest.formats.run_log.lines import item_of
from ingest.formats.values import mapping, text

_MOST_TAGS = 50


def read_labels(trace: Trace, lines: list[Event]) -> None:
    """The first value of each counts. A long run's calls and items are not all read after an append, so of those
    only the first line of each event is asked."""
    seen: set[str] = set()
    for event in sorted(lines, key=lambda each: each.seq):
        line, is_repeated = event.data, event.type in seen
        seen.add(event.type)
        if event.type == "tool_call" or (is_repeated and (event.type == "model_call" or item_of(line))):
            continue
        trace.workflow = trace.workflow or _label(line.get("workflow"))
        trace.agent_version = trace.agent_version or _label(line.get("version"))
        for key, value in ({COMMIT_TAG: line.get("git_sha")} | mapping(line, "tags")).items():
            if key and (word := _label(value)) and len(trace.metadata) < _MOST_TAGS:
                trace.metadata.setdefault(key, word)


def _label(value: object) -> str | None:
    return clip(text(value) or "", 120) or None
