-- What holds a list of messages is left unmatched, so that `split` takes it apart.
CASE
    WHEN k.projectHash IS NOT NULL AND k.sessionId <> '' THEN CASE WHEN NOT json_exists(raw, 'messages') THEN match(
        NULL, record_id := 'header', feed := CASE WHEN is_wrapped THEN envelope.path END, can_link := false,
        own_time := k.startTime,
        -- A subagent's file names its session only by where it lies.
        clue := header_clue(k.sessionId, CASE WHEN k.kind = 'subagent' AND path[-3] = 'chats' THEN path[-2] END, false, NULL)
    ) END
    WHEN k.type IN ('user', 'gemini', 'info', 'warning', 'error') AND k.id <> '' AND k.timestamp IS NOT NULL
        AND coalesce(k.sessionId, k.session_id) IS NULL AND contains(raw, '"content"')
    THEN match(
        NULL, record_id := k.id, feed := CASE WHEN is_wrapped THEN envelope.path END, clue := '',
        is_sure := k.type = 'gemini', can_link := k.type = 'gemini',
        -- A message is written again as it gains its tokens and each tool's result, and repeated by a resume.
        quality := 1000000 * regexp_matches(raw, '"tokens":\s*\{')::INTEGER
            + CASE WHEN contains(raw, '"toolCalls"') THEN 4 * coalesce(json_array_length(raw, 'toolCalls'), 0) ELSE 0 END
            + 2 * (NOT contains(raw, '"isRepeated"'))::INTEGER
    )
    WHEN k.type IS NULL AND regexp_matches(raw, '^\{\s*"[$]rewindTo"') THEN match(
        NULL, record_id := line_digest(raw), feed := CASE WHEN is_wrapped THEN envelope.path END, clue := ''
    )
    WHEN k.type IS NULL AND regexp_matches(raw, '^\{\s*"[$]set"') AND NOT regexp_matches(raw, '"messages":\s*\[\s*\{')
        THEN match(NULL, quality := -1)
END
