"""One colour per meaning, for charts and markup alike. Each reads on a light and on a dark background."""

BLUE, VIOLET, TEAL, PINK, GREY = "#3b7ddd", "#9360d9", "#1aa3a3", "#d665a8", "#8a94a3"
GOOD, WARNING, BAD = "#2e9e5b", "#d9930d", "#dc4b4b"

CATEGORY = {
    "agent": BLUE,
    "advisor": VIOLET,
    "grader": TEAL,
    "web_search": PINK,
    "runtime": GREY,
    "unattributed": WARNING,
}

TOKEN_CLASS = {"input": "#86b845", "cache_write": "#e57a3c", "cache_read": "#8fb8f2", "output": "#4d5bc9"}

PART = {"opening_prompt": BLUE, "user": WARNING, "tool_result": "#86b845", "reply": TEAL, "output": VIOLET}

# Threads are agents, so they get shades that cannot be taken for another category.
THREAD_SHADES = ("#3b7ddd", "#8fb8f2", "#1f4e9c", "#56b4e9", "#5d6fd3", "#a9cbe0", "#2b6f95", "#b4bdf0")

TIME = {
    "model": BLUE,
    "tool": "#86b845",
    "gate": TEAL,
    "person": WARNING,
    "user": "#e8c27a",
    "retry": PINK,
    "pause": BAD,
    "idle": GREY,
    "phase": "rgba(138,148,163,0.45)",
    "delegated": "rgba(138,148,163,0.25)",
}

TONE = {"good": GOOD, "warning": WARNING, "bad": BAD, "neutral": GREY, "active": BLUE, "advisor": VIOLET}

SEVERITY_TONE = {"error": "bad", "warning": "warning", "info": "neutral"}

STATUS_TONE = {
    "completed": "good",
    "pass": "good",
    "open": "active",
    "waiting": "warning",
    "paused": "warning",
    "live": "active",
    "finished": "good",
    "quiet": "warning",
    "sending": "good",
    "silent": "warning",
    "missing": "warning",
    "retrying": "warning",
    "not_followed": "warning",
    "within_plan": "good",
    "undecided": "warning",
    "forecast_over": "warning",
    "exceeded": "bad",
    "stale": "warning",
    "needs_human": "bad",
    "failed": "bad",
    "firing": "bad",
    "cleared": "warning",
    "better": "good",
    "worse": "bad",
}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
