"""The rules of the providers' prompt caches, from their documentation."""

import re

BRIEF_SECONDS, LONG_SECONDS = 300, 3600

# The shortest prefix that is cached. A Claude that is not listed gets the largest, which promises least.
_LEAST_TOKENS = (
    (r"claude-(opus-5|(sonnet|haiku|opus)-5-5|(fable|mythos)-5(-[12])?)$", 512),
    (r"claude-(opus-4(-[018])?|sonnet-(4(-[056])?|5)|3-[57]-sonnet)$", 1024),
    (r"claude-(opus-4-7|3(-5)?-haiku)$", 2048),
    (r"claude-", 4096),
    (r"gemini-2\.5", 2048),
    (r"gemini-", 4096),
)


def least_cached(model: str | None) -> int:
    return next((tokens for pattern, tokens in _LEAST_TOKENS if re.match(pattern, model or "claude-")), 1024)
