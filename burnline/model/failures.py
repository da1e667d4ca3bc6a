"""The type of a failed call's error, where its record has only a message. Types are usage, and messages content."""

import re

from burnline.model.content import EXCEPTION, PLACEHOLDER, WORD

# The first that fits counts. Each pattern must suit Python and RE2.
_TYPES = {
    "rejected": "doesn't want to proceed|user (rejected|denied)|(rejected|denied) by (the )?user",
    "nonzero_exit": "^exit code [1-9]|exited with (code|status) [1-9]",
    "timeout": "timed?[ _-]?out|deadline[ _]exceeded",
    "rate_limited": r"rate[ _-]?limit|too many requests|\b429\b",
    "permission_denied": r"permission|forbidden|unauthori[sz]ed|eacces|\b40[13]\b",
    "not_found": r"not[ _-]?found|no such|does not exist|enoent|\b404\b",
    "connection": "econn|connection[ _](reset|refused|closed)",
    "unavailable": r"unavailable|overloaded|\b5(0[0234]|29)\b",
    "invalid_input": r"invalid|validation|\b400\b",
}
_OWN = f"^({'|'.join(_TYPES)})(?::|$)"  # as a redacted message begins
_LOOKED_AT, _KEPT = 300, 120
_WRAPPER = "</?tool_use_error>"


def failure_type(message: str) -> str | None:
    start = re.sub(_WRAPPER, "", message[:_LOOKED_AT])
    if found := re.match(EXCEPTION, start) or re.match(_OWN, start):
        return found[1]
    words = PLACEHOLDER.sub("", start).lower()
    return next((name for name, pattern in _TYPES.items() if re.search(pattern, words)), None)


def failure(stated_type: str | None, message: str | None) -> tuple[str | None, str | None]:
    """The type, and the start of the message."""
    kind = stated_type if stated_type and WORD.fits(stated_type) else failure_type(message or "")
    is_told = message and message != "true" and not PLACEHOLDER.search(message)
    return kind, " ".join(str(message)[:_LOOKED_AT].split())[:_KEPT] if is_told else None


def macro_sql() -> str:
    """`failure` for a format's SQL. The text may be a list of content blocks, as JSON."""

    def quoted(pattern: str) -> str:
        return "'" + pattern.replace("'", "''") + "'"

    hidden = quoted(PLACEHOLDER.pattern)
    cases = " ".join(
        f"WHEN regexp_matches(lower(regexp_replace(words, {hidden}, '', 'g')), {quoted(pattern)}) THEN '{name}'"
        for name, pattern in _TYPES.items()
    )
    return rf"""
        CREATE OR REPLACE TEMP MACRO failure(stated_type, content) AS list_transform(
            [regexp_replace(
                left(coalesce(CASE WHEN content ^@ '[{{' THEN try(content ->> '$[0].text') END, content), {_LOOKED_AT}),
                '{_WRAPPER}', '', 'g'
            )],
            lambda words: {{
                'error_type': coalesce(
                    CASE WHEN regexp_full_match(stated_type, '[\w.]{{1,100}}') THEN stated_type END,
                    nullif(regexp_extract(words, {quoted(EXCEPTION)}, 1), ''),
                    nullif(regexp_extract(words, {quoted(_OWN)}, 1), ''),
                    CASE {cases} END
                ),
                'error_message': CASE WHEN NOT regexp_matches(words, {hidden})
                    THEN nullif(left(trim(regexp_replace(words, '\s+', ' ', 'g')), {_KEPT}), '')
                END
            }}
        )[1];
    """
