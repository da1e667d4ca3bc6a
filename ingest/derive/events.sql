-- Records to events. The format's own query is filled in, and its `usage` text is read here.
INSERT INTO _events BY NAME
WITH given AS ($events),
split AS (
    SELECT *, CASE WHEN has_passes(usage) THEN (usage -> '$$.iterations[*]')::VARCHAR[] END AS pass_texts FROM given
),
metered AS (
    SELECT *, CASE WHEN usage IS NOT NULL THEN read_usages(list_concat([usage], pass_texts)) END AS usages FROM split
)
SELECT
    '$format' AS format,
    * EXCLUDE (usage, pass_texts, usages, fault),
    usages[1] AS usage,
    CASE WHEN pass_texts IS NOT NULL THEN to_json(list_transform(pass_texts, lambda text, n: {
        'usage': usages[n + 1], 'type': text ->> 'type', 'model': text ->> 'model'
    })) END AS passes,
    coalesce(fault, list_any_value(list_transform(usages, lambda each: each.fault))) AS fault
FROM metered
