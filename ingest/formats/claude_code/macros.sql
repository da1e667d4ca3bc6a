-- How many of a path's last parts lie within its session's folder. The main transcript lies beside that folder.
CREATE OR REPLACE TEMP MACRO side_depth(path) AS CASE
    WHEN path[-2] = 'subagents' OR path[-2] = 'workflows' AND starts_with(path[-1], 'wf_') THEN 2
    WHEN path[-3] = 'workflows' AND path[-4] = 'subagents' THEN 4
END;

CREATE OR REPLACE TEMP MACRO session_folder(path) AS nullif(path[-1 - side_depth(path)], '');

CREATE OR REPLACE TEMP MACRO side_file(path) AS CASE side_depth(path)
    WHEN 2 THEN path[-2] || '/' || path[-1]
    WHEN 4 THEN 'subagents/workflows/' || path[-2] || '/' || path[-1]
    ELSE CASE WHEN starts_with(path[-1], 'agent-') THEN path[-1] END
END;
