"""SQL that puts a line into our own words, from those of a logger or of the `[run_log]` settings."""

from collections.abc import Iterable
from pathlib import Path

from burnline.model.run_log import BY_FILE
from burnline.sql import sql_literal

# Besides each field's own name, as structlog, python-json-logger, loguru, pino and winston write them.
_USUAL = {
    "ts": ["timestamp", "time", "asctime", "@timestamp", "record.time.timestamp"],
    "run_id": ["runId"],
    "event": ["msg", "message", "record.message"],
    "item_id": ["itemId"],
    "task_id": ["taskId"],
    "input_tokens": ["inputTokens"],
    "output_tokens": ["outputTokens"],
    "prompt_tokens": ["promptTokens"],
    "completion_tokens": ["completionTokens"],
    "total_tokens": ["totalTokens"],
    "exit_code": ["exitCode"],
    "git_sha": ["gitSha"],
}
# Where those loggers put the caller's fields, when not at the top.
_HOLDERS = ("record.extra.extra", "record.extra", "extra", "message", "metadata")


def macros(settings_path: Path) -> str:
    """`restated(raw)` is the line with our fields added, or null if it needs none."""
    fields, events = _settings(settings_path)
    names = {field: [*fields.get(field, []), field, *_USUAL.get(field, [])] for field in _USUAL | fields}
    paths = list(dict.fromkeys(path for theirs in names.values() for name in theirs for path in _paths(name)))

    def first(field: str, theirs: list[str]) -> str:
        found = [f"found[{paths.index(path) + 1}]" for name in theirs for path in _paths(name)]
        unfit = "^(null|[{])" if field == "event" else "^null"  # a logger's `message` may be an object that holds it
        cases = " ".join(f"WHEN NOT regexp_matches({each}, '{unfit}') THEN {each}" for each in found)
        return f"CASE {cases} END"

    values = {field: first(field, theirs) for field, theirs in names.items()}
    # Python's logging writes a comma before the milliseconds.
    values["ts"] = rf"""regexp_replace({values["ts"]}, ',(\d+")$', '.\1')::JSON"""
    renamed = [f"WHEN {sql_literal(name)} THEN to_json('{ours}')" for ours, theirs in events.items() for name in theirs]
    if renamed:
        values["event"] = f"CASE {values['event']} ->> '$' {' '.join(renamed)} ELSE {values['event']} END"
    changes = ", ".join(f"'{field}', nullif({value}, {first(field, [field])})" for field, value in values.items())

    ids = _list(
        path
        for each in ("", *(f"{holder}." for holder in _HOLDERS))
        for name in ("run_id", "runId")
        for path in _paths(each + name)[:1]
    )
    holders = " ".join(
        f"WHEN coalesce(ids[{2 * n + 1}], ids[{2 * n + 2}]) IS NOT NULL THEN raw -> {_paths(each)[0]}"
        for n, each in enumerate(_HOLDERS, 1)
    )
    times = _list(path for name in names["ts"] for path in _paths(name))
    time = f"list_filter(json_extract_string(raw, {times}), lambda t: t IS NOT NULL)[1]"
    is_by_file = BY_FILE in names["run_id"]
    signs = (sql_literal(f'{name.rpartition(".")[2]}"') for name in names["event" if is_by_file else "run_id"])
    return f"""
        -- An argument is worked out wherever it is used, and a lambda's only once.
        CREATE OR REPLACE TEMP MACRO lifted(raw) AS list_transform(
            [json_extract_string(raw, {ids})],
            lambda ids: CASE WHEN coalesce(ids[1], ids[2]) IS NULL THEN list_transform(
                [CASE {holders} END], lambda own: CASE WHEN own IS NOT NULL THEN json_merge_patch(own, raw) END
            )[1] END
        )[1];
        CREATE OR REPLACE TEMP MACRO additions(line) AS list_transform(
            [json_extract(line, {_list(paths)})], lambda found: json_merge_patch('{{}}', json_object({changes}))
        )[1];
        CREATE OR REPLACE TEMP MACRO restated(raw) AS list_transform([lifted(raw)], lambda flat: list_transform(
            [additions(coalesce(flat::VARCHAR, raw))],
            lambda added: if(added = '{{}}', flat, json_merge_patch(coalesce(flat::VARCHAR, raw), added))::VARCHAR
        )[1])[1];
        CREATE OR REPLACE TEMP MACRO logged_time(raw, ts) AS {time if "ts" in fields else f"coalesce(ts, {time})"};
        CREATE OR REPLACE TEMP MACRO may_be_run_line(raw) AS {" OR ".join(f"contains(raw, {each})" for each in signs)};
        CREATE OR REPLACE TEMP MACRO run_of_file(path) AS
            {"array_to_string(path[-2:], '/')" if is_by_file else "NULL::VARCHAR"};
    """


def _settings(path: Path) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    if not path.exists():
        return {}, {}
    from burnline.settings import read_run_log  # slow to import

    return read_run_log(path)


def _paths(name: str) -> list[str]:
    """As JSON pointers. A name with dots is a way through objects, or else one key."""
    key = "/" + name.replace("~", "~0").replace("/", "~1")
    return [sql_literal(path) for path in dict.fromkeys((key.replace(".", "/"), key))]


def _list(paths: Iterable[str]) -> str:
    return f"[{', '.join(paths)}]"
