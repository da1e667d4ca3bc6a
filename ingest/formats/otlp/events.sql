-- One event for each span. It follows roles.sql and counts.sql, which are the steps of its WITH.
SELECT
    seq,
    CASE
        WHEN is_code THEN coalesce(
            agent_id, CASE WHEN otel = 'log' AND role = 'model' THEN 'type:' || agent END, 'main'
        )
        WHEN otel = 'span' AND role IN ('agent', 'workflow', 'chain', 'evaluation') THEN record_id
        ELSE coalesce(CASE WHEN session IS NOT NULL THEN conversation END, parent, 'root')
    END AS node_key,
    CASE WHEN otel = 'span' THEN coalesce(started_at, ended_at) ELSE ended_at - to_microseconds((ms * 1000)::BIGINT) END
        AS occurred_at,
    CASE WHEN is_code OR otel = 'log' THEN title ELSE coalesce(role, 'span') END AS type,
    CASE
        WHEN role = 'model' THEN 'model_end'
        WHEN role = 'tool' THEN 'tool_use'
        WHEN role = 'evaluation' THEN 'gate'
        WHEN role IN ('user_prompt', 'interaction') AND asked <> '<REDACTED>' THEN 'message'
        WHEN title = 'gen_ai.choice' THEN 'reply'
        ELSE 'status'
    END AS kind,
    title AS name,
    parent AS ref,
    has_failed AS is_error,
    CASE WHEN is_code AND response IS NOT NULL THEN hash(response) END AS digest,
    CASE
        WHEN is_code THEN left(nullif(asked, '<REDACTED>'), 200)
        WHEN role IN ('agent', 'workflow', 'chain') AND NOT regexp_matches(given, '^\s*[{[]') THEN left(given, 200)
    END AS prompt,
    CASE WHEN own_usage IS NOT NULL THEN json_merge_patch(own_usage, json_merge_patch('{}', json_object(
        'output_tokens', CASE WHEN contains(lower(concat(operation, sort, ai_operation, named_model)), 'embed')
            AND NOT regexp_matches(own_usage, '"(output|completion)_tokens"') THEN 0
        END,
        'cache_creation', CASE WHEN long_lived IS NOT NULL
            THEN {'ephemeral_1h_input_tokens': as_count(long_lived)}
        END,
        'speed', CASE WHEN speed = 'fast' THEN speed END,
        'service_tier', served_tier
    )))::VARCHAR END AS usage,
    unread,
    CASE WHEN role = 'model' AND NOT is_code AND exported IS NULL AND session IS NULL
        THEN coalesce(scope, title)
    END AS link,
    -- Most spans are plumbing, of which plumbing.sql hands on the few that the reader needs.
    CASE WHEN coalesce(role, events::VARCHAR, any_model, unread) IS NOT NULL OR has_counts
        OR starts_with(raw, '{"$unread_key"') OR otel = 'span' AND (parent IS NULL OR is_entry)
    THEN json_merge_patch('{}', json_object(
        'role', role, 'title', title, 'parent', parent, 'ms', ms, 'is_log', nullif(otel = 'log', false),
        'is_entry', nullif(is_entry, false), 'scope', CASE WHEN role = 'model' OR any_model IS NOT NULL THEN scope END,
        'error', CASE WHEN has_failed THEN left(concat_ws(': ', nullif(error, 'true'), nullif(message, '')), 200) END,
        'error_type', CASE WHEN has_failed THEN error_type END,
        'model', CASE WHEN is_code THEN coalesce(code_model, model) ELSE any_model END,
        'is_waiting', nullif(contains(signal, 'Interrupt'), false),
        'has_unread', nullif(unread IS NOT NULL OR starts_with(raw, '{"$unread_key"'), false),
        'sureness', CASE
            WHEN providers IS NOT NULL OR starts_with(scope, 'com.anthropic.sdk.') THEN 2
            WHEN coalesce(thoughts, total) IS NOT NULL THEN 1
        END,
        'is_cache_unseen', nullif(is_cache_unseen, false),
        'estimate', CASE WHEN told_tier IS NULL THEN try_cast(estimate AS DOUBLE) END,
        -- The span around a run of OpenAI's Agents SDK ends well, however its agents ended.
        'has_no_status', CASE WHEN role = 'agent' AND ends_with(scope, '.openai_agents')
            AND coalesce(agent, graph_node) IS NULL THEN true
        END,
        -- Google's ADK names itself as the provider of any model.
        'provider', CASE WHEN adk_event IS NULL THEN provider END,
        'is_uncached', nullif(cached > as_count(input) AND providers IS NULL, false),
        'has_reply', nullif(reply IS NOT NULL, false),
        'response', response, 'parent_agent', parent_agent, 'workflow', workflow,
        'agent', coalesce(agent, adk_agent, CASE WHEN role = 'agent' THEN ai_function END),
        'step', CASE WHEN role IN ('chain', 'agent') THEN coalesce(try(metadata ->> 'langgraph_node'), graph_node) END,
        'tool', tool, 'tool_id', tool_id, 'is_denied', nullif(decision = 'reject', false),
        'given', CASE WHEN role = 'tool' AND given IS NOT NULL THEN hash(given) END,
        'returned', CASE WHEN role = 'tool' AND returned IS NOT NULL THEN hash(returned) END,
        'size', CASE WHEN role = 'tool' THEN size_of(returned) END,
        'attempt', attempt, 'cost', cost, 'conversation', conversation, 'user', "user", 'session', session,
        'stop', stop, 'check', "check", 'verdict', verdict, 'score', score, 'iteration', iteration,
        'explanation', CASE WHEN role = 'evaluation' THEN left(coalesce(explanation, returned), 6000) END,
        'events', events, 'exported', exported, 'is_total', is_total, 'node_id', node_id, 'node_kind', node_kind,
        'status', status, 'resource', CASE WHEN role IS DISTINCT FROM 'tool' OR is_code THEN resource END
    ))::VARCHAR END AS detail,
    CASE WHEN otel = 'span' AND started_at IS NULL AND start_text <> '0' THEN
        'startTimeUnixNano "' || left(start_text, 40) || '" is no time in nanoseconds; the span is kept without it'
    END AS fault
FROM counted
