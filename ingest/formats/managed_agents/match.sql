CASE
    -- An object changes over time, so each version of it is a record.
    WHEN k.type = 'session' AND k.id <> '' THEN match(
        k.id, record_id := 'object:' || md5(json(raw)), clue := k.type,
        is_sure := starts_with(k.id, 'sesn_') OR contains(raw, '"agent"')
    )
    WHEN k.type = 'session_thread' AND k.id <> '' THEN match(
        coalesce(k.session_id, envelope.session_id), record_id := 'object:' || md5(json(raw)), alias := k.id,
        clue := k.type
    )
    -- Heartbeats and previews are no part of history.
    WHEN k.type IN ('ping', 'event_start', 'event_delta') THEN match(NULL, quality := -1)
    WHEN k.type IS NOT NULL AND (
        k.processed_at IS NOT NULL
        OR starts_with(k.id, 'sevt_')
        OR regexp_matches(k.type, '^(user|agent|session|span|system|workflow_run)\.')
    ) THEN match(
        coalesce(envelope.session_id, k.session_id),
        record_id := coalesce(nullif(k.id, ''), 'no-id:' || md5(concat(
            k.type, epoch_us(as_time(k.processed_at)), k.session_thread_id, raw -> 'model_usage', raw -> 'content'
        ))),
        can_link := coalesce(k.id, '') <> '',
        clue := CASE WHEN coalesce(envelope.session_id, k.session_id, '') = '' THEN k.type END,
        clue_time := CASE WHEN coalesce(envelope.session_id, k.session_id, '') = '' THEN as_time(k.processed_at) END,
        feed := envelope.thread_id,
        -- A queued event comes first without its time.
        quality := CASE WHEN k.processed_at IS NULL THEN 0 ELSE 2 END,
        alias := coalesce(k.session_thread_id, envelope.thread_id),
        is_sure := CASE WHEN starts_with(k.id, 'sevt_') THEN true ELSE
            regexp_matches(k.type, '^(agent\.(message|.*tool_use)|session\.(status_|thread_|usage$)|span\.model_)')
            OR k.processed_at IS NOT NULL AND regexp_matches(k.type, '^(user\.message|agent\.|workflow_run\.)')
        END
    )
END
