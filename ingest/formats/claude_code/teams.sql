-- A team's member can run as a session of its own. It joins the session that was leading that team when it began.
INSERT INTO merges
WITH members AS (
    SELECT trace_id, min(link) AS team, min(occurred_at) AS began_at, min(sender) AS sender
    FROM _events LEFT JOIN _sent USING (trace_id) WHERE starts_with(link, 'member of ') AND feed IS NULL
    GROUP BY trace_id
),
leads AS (
    SELECT trace_id, link, occurred_at, sender FROM _events LEFT JOIN _sent USING (trace_id)
    WHERE starts_with(link, 'lead of ')
)
SELECT members.trace_id, arg_min(leads.trace_id, abs(date_diff('millisecond', leads.occurred_at, began_at)))
FROM members
JOIN leads ON leads.sender IS NOT DISTINCT FROM members.sender
    AND leads.link[9:] = team[11:] AND leads.trace_id NOT IN (SELECT trace_id FROM members)
    AND leads.occurred_at BETWEEN began_at - INTERVAL 10 MINUTE AND began_at + INTERVAL 1 MINUTE
WHERE members.trace_id NOT IN (SELECT trace_id FROM leads) AND members.trace_id NOT IN (SELECT alias FROM _aliases)
GROUP BY members.trace_id
UNION
-- Its later lines follow the first ones.
SELECT alias, trace_id FROM _aliases WHERE alias IN (SELECT trace_id FROM new_records) AND alias <> trace_id;

-- Nobody joins another sender's session.
DELETE FROM merges
WHERE (SELECT min(sender) FROM _sent WHERE trace_id = old_id)
    IS DISTINCT FROM (SELECT min(sender) FROM _sent WHERE trace_id = new_id);

-- From here on it is read as an agent's file is.
UPDATE _records SET feed = 'agent-member-' || trace_id || '.jsonl'
WHERE trace_id IN (SELECT old_id FROM merges) AND feed IS NULL;

UPDATE _events
SET feed = 'agent-member-' || trace_id || '.jsonl', node_key = 'member-' || trace_id, is_replay = true
WHERE trace_id IN (SELECT old_id FROM merges) AND feed IS NULL;
