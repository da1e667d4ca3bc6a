"""What each command is for, grouped by task as --help shows it."""

from textwrap import fill
from typing import Any, NamedTuple

from typer.core import TyperGroup


class About(NamedTuple):
    summary: str
    example: str
    more: str = ""  # for the command's own --help


TASKS = {
    "Get started": {
        "load": About(
            "Read recordings, transcripts, run logs or a bill into the store.",
            "load ~/.claude/projects",
            "Exits 1 if a path gave nothing.",
        ),
        "serve": About("Open the dashboard. This is what `burnline` alone does.", "serve run.jsonl"),
        "demo": About("Watch a synthetic session being replayed live.", "demo --speed 4"),
    },
    "Look into a run": {
        "list": About("List the traces in the store, newest first.", "list --limit 20"),
        "show": About("Print one trace's findings, tree, gates and spend.", "show sesn_01ABC"),
        "tag": About(
            "Tag or rename a trace.", "tag sesn_01ABC team=search", "With no KEY=VALUE, prints the trace's tags."
        ),
        "sql": About("Run one read-only query on the store.", 'sql "SELECT title, cost_usd FROM traces"'),
        "mcp": About("Answer a coding agent's questions about the store, as an MCP server on stdio.", "mcp"),
    },
    "Review spend": {
        "report": About("Write a post-mortem of a trace, or a review of a period.", "report --period month -o r.html"),
        "close": About("Keep a period's figures as reported, to see later changes.", "close 2026-11"),
        "export": About("Write the data as Parquet, FOCUS, OTLP or a recording.", "export --format parquet -o out/"),
    },
    "Check a change, also in CI": {
        "compare": About(
            "Say whether group B of runs is better or worse than group A, and why.",
            "compare version=v1 version=v2",
            "Exits 0 if B passed, 1 if it is clearly worse, 2 with too few runs or an unknown figure, and 3 on misuse.",
        ),
        "check": About(
            "Exit with an error if a run failed or cost too much, or a plan is exceeded.",
            "check run.jsonl --max-usd 2",
            "Exits 0 if it passed, 1 if it needs a human or is over a limit or a plan, 2 with no verdict yet, "
            "and 3 if it failed or cannot be read.",
        ),
    },
    "Watch runs live": {
        "tail": About("Follow growing files and folders until stopped.", "tail runs/"),
        "receive": About("Take OpenTelemetry traces and logs from this machine until stopped.", "receive --port 4318"),
        "pull": About(
            "Fetch Managed Agents sessions, or the bill, from the API.",
            "pull --since 2026-11-01",
            "Exits 1 if a session could not be read.",
        ),
        "follow": About(
            "Follow Managed Agents sessions through the API until they end.",
            "follow sesn_01ABC",
            "With no id, follows every active session and finds new ones.",
        ),
        "alerts": About("Send a test alert, or try the alert rules on stored runs.", "alerts replay"),
    },
    "Share with a team": {
        "push": About(
            "Send usage from your files to a team's server.",
            "push https://burnline.example.com runs/",
            "Prompts and replies are sent only with --with-content.",
        ),
        "token": About("Add, list or revoke the tokens that a team's server accepts.", "token add ci --role send"),
        "publish": About("Send traces to an organization's ClickHouse.", "publish clickhouse://localhost/burnline"),
    },
    "Look after the store": {
        "backup": About("Copy the store, even while it is in use.", "backup copy.duckdb"),
        "forget": About("Remove traces for good, with their text and notes.", "forget --before 2026-01-01"),
        "rebuild": About("Work out every figure again. Your notes and tags are kept.", "rebuild"),
    },
}
COMMANDS = {name: about for commands in TASKS.values() for name, about in commands.items()}


def described(about: About) -> str:
    return f"{about.summary} {about.more}\n\n\b\nExample: burnline {about.example}"  # \b keeps a line whole


class ByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        indent = " " * (max(map(len, COMMANDS)) + 4)
        for task, commands in TASKS.items():
            formatter.write(f"\n{task}:\n")
            for name, about in commands.items():
                first = f"  {name}".ljust(len(indent))
                formatter.write(fill(about.summary, formatter.width, initial_indent=first, subsequent_indent=indent))
                formatter.write(f"\n{indent}$ burnline {about.example}\n")
