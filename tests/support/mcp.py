"""Asking the MCP server through the SDK's own client."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

from mcp import Client


def asked(server, *calls):
    """Each call is a tool and its arguments. An answer is its data, or an error's text."""

    async def ask():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    with ThreadPoolExecutor(1) as thread:  # Playwright may have left an event loop on this one
        results = thread.submit(lambda: asyncio.run(ask())).result()
    return [each.content[0].text if each.is_error else json.loads(each.content[0].text) for each in results]


def every_route(trace_id, period):
    trace_parts = ("summary", "nodes", "tools", "budget", "context", "gates", "time", "notes")
    review_parts = ("summary", "spend", "results", "waste", "caps", "savings", "bill")
    return [
        ("find_traces", {}),
        *(("explain_trace", {"trace": trace_id, "part": part}) for part in trace_parts),
        ("explain_trace", {"trace": trace_id, "part": "comparison", "other": trace_id}),
        ("read_turns", {"trace": trace_id}),
        *(("review_period", {"period": period, "part": part}) for part in review_parts),
        ("explain_workflow", {}),
        ("compare_groups", {"a": period, "b": trace_id}),
    ]
