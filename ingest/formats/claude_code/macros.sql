-- A side file lies two or four parts deep in its session's folder. The main transcript lies beside that folder.
CREATE OR REPLACE TEMP MACRO is_two_deep(path) AS
    path[-2] = 'subagents' OR path[-2] = 'workflows' AND starts_with(path[-1], 'wf_');

CREATE OR REPLACE TEMP MACRO is_four_deep(path) AS path[-3] = 'workflows' AND path[-4] = 'subagents';

CREATE OR REPLACE TEMP MACRO session_folder(path) AS
    CASE WHEN is_two_deep(path) THEN path[-3] WHEN is_four_deep(path) THEN path[-5] END;

CREATE OR REPLACE TEMP MACRO side_file(path) AS CASE
    WHEN is_two_deep(path) THEN path[-2] || '/' || path[-1]
    WHEN is_four_deep(path) THEN 'subagents/workflows/' || path[-2] || '/' || path[-1]
    WHEN starts_with(path[-1], 'agent-') THEN path[-1]
END;
