"""One reader per format. A record goes to the first that matches it."""

from pathlib import Path

from ingest.formats import (
    additions,
    claude_code,
    codex,
    copilot_cli,
    gemini_cli,
    managed_agents,
    otlp,
    run_log,
    span_log,
)
from ingest.formats.base import Format

_IN_ORDER = (additions, run_log, span_log, codex, copilot_cli, gemini_cli, managed_agents, claude_code, otlp)
FORMATS: dict[str, Format] = {each.FORMAT.name: each.FORMAT for each in _IN_ORDER}


def usual_folders() -> list[tuple[str, Path]]:
    """Those that exist on this machine, each with the program that writes there."""
    return [(each.home.program, folder) for each in FORMATS.values() if each.home for folder in each.home.folders()]
