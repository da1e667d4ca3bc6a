CASE
    WHEN k.type = 'session_meta' AND (raw ->> '$.payload.id') <> '' THEN list_transform(
        [json_transform(raw, '{"payload": {
            "id": "VARCHAR", "session_id": "VARCHAR", "forked_from_id": "VARCHAR",
            "source": {"subagent": {"thread_spawn": {"parent_thread_id": "VARCHAR", "depth": "INTEGER"}}},
            "parent_thread_id": "VARCHAR"
        }}').payload],
        lambda p: match(
            NULL,
            record_id := concat_ws(' of ', line_digest(raw), p.forked_from_id),
            feed := CASE WHEN is_wrapped THEN envelope.path END,
            alias := CASE WHEN coalesce(p.source.subagent.thread_spawn.parent_thread_id, p.parent_thread_id) <> '' THEN p.id END,
            clue := header_clue(
                p.id,
                CASE WHEN coalesce(p.source.subagent.thread_spawn.parent_thread_id, p.parent_thread_id) <> '' THEN coalesce(
                    nullif(p.session_id, p.id), p.source.subagent.thread_spawn.parent_thread_id, p.parent_thread_id
                ) END,
                nullif(p.session_id, p.id) IS NULL AND p.source.subagent.thread_spawn.depth > 1,
                p.forked_from_id
            )
        )
    )[1]
    -- The oldest files have a bare header, and bare items.
    WHEN k.type IS NULL AND length(k.id) = 36 AND k.timestamp IS NOT NULL AND contains(raw, '"instructions"')
        THEN match(NULL, record_id := line_digest(raw), clue := header_clue(k.id, NULL, false, NULL))
    WHEN k.record_type = 'state' THEN match(NULL, quality := -1)
    WHEN k.type IN ('turn_context', 'event_msg', 'response_item', 'compacted') AND contains(raw, '"payload"')
        OR k.type IS NOT NULL AND k.timestamp IS NOT NULL AND k.id IS NULL AND regexp_matches(raw, '^\{[^{]*"payload":')
        OR k.type IN ('function_call', 'function_call_output') AND contains(raw, '"call_id"')
        OR k.type = 'message' AND regexp_matches(raw, '"(in|out)put_text"')
        OR k.type = 'reasoning' AND contains(raw, '"summary"')
    THEN match(
        NULL, record_id := line_digest(raw), feed := CASE WHEN is_wrapped THEN envelope.path END, clue := '',
        is_sure := k.type IN ('turn_context', 'event_msg', 'response_item', 'compacted'),
        can_link := k.timestamp IS NOT NULL
    )
END
