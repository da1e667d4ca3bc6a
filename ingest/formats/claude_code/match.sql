CASE
    -- Bookkeeping, previews, and copies of requests that can be megabytes long.
    WHEN k.type IN (
        'progress', 'file-history-snapshot', 'last-prompt', 'mode', 'permission-mode', 'summary', 'stream_event'
    ) OR starts_with(k.type, 'api-request') THEN match(NULL, quality := -1)
    WHEN k.type IS NOT NULL AND (
        k.sessionId IS NOT NULL
        OR k.session_id IS NOT NULL AND (k.uuid IS NOT NULL OR k.type IN ('system', 'result'))
        OR k.type IN ('user', 'assistant') AND contains(raw, '"message"')
    ) THEN match(
        coalesce(
            -- A published sample may have a placeholder here.
            CASE WHEN NOT starts_with(k.sessionId, '<') THEN nullif(k.sessionId, '') END,
            nullif(k.session_id, ''), session_folder(path), split_part(path[-1], '.', 1)
        ),
        record_id := coalesce(nullif(k.uuid, ''), 'line:' || md5(json(raw))),
        feed := side_file(path),
        -- Of lines with one id: a transcript's over a stream's, the main thread's over a replay, then the fullest.
        quality := CASE WHEN k.sessionId IS NULL THEN 0 WHEN side_file(path) IS NULL THEN 200000000 ELSE 100000000 END
            + CASE WHEN k.type = 'assistant'
                THEN coalesce(try_cast(regexp_extract(raw, '"output_tokens":\s*"?(\d{1,7})', 1) AS INTEGER), 0) ELSE 0
            END,
        is_sure := k.type IN ('user', 'assistant') AND regexp_matches(raw, '"message":\s*\{')
            OR k.type IN ('system', 'result') AND (contains(raw, '"subtype"') OR contains(raw, '"total_cost_usd"'))
            OR k.type IN ('queue-operation', 'attachment', 'ai-title', 'custom-title', 'cost-state')
    )
    -- An agent's meta file, a journal's line and a run file name their session only by where they lie.
    WHEN (k.agentType IS NOT NULL OR k.runId IS NOT NULL OR k.type IN ('launched', 'started', 'result', 'failed'))
        AND side_file(path) IS NOT NULL AND coalesce(session_folder(path), envelope.trace_id) IS NOT NULL
        THEN match(
            session_folder(path), record_id := 'side:' || md5(side_file(path) || json(raw)), feed := side_file(path)
        )
END
