"""The fields and events of a run log, which the settings can give other names."""

FIELDS = (
    "ts", "run_id", "event", "node", "parent", "item", "round", "pass", "report", "model", "provider", "usage",
    "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "tokens", "calls", "ms",
    "status", "error", "tool", "input", "result", "usd", "workflow", "version", "git_sha", "tags",
)  # fmt: skip
EVENTS = (
    "node_start", "node_end", "model_call", "tool_call", "worker_done", "gate", "error", "budget", "run_end",
)  # fmt: skip
BY_FILE = "@file"  # as the `run_id` of a log that has none
