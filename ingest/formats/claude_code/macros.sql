-- A file's path within its session's folder, for all but the main transcript.
CREATE OR REPLACE TEMP MACRO side_file(path) AS CASE WHEN contains(path, 'agent') OR contains(path, 'workflows') THEN nullif(regexp_extract(
    replace(path, '\', '/'), '(?:^|/)((?:subagents/(?:workflows/[^/]+/)?|workflows/wf_|agent-)[^/]+)$', 1
), '') END;

CREATE OR REPLACE TEMP MACRO session_folder(path) AS nullif(regexp_extract(
    replace(path, '\', '/'), '([^/]+)/(?:subagents/(?:workflows/[^/]+/)?|workflows/wf_)[^/]+$', 1
), '');
