-- A stand-in id that has been merged leads to the trace that it became.
UPDATE work_owners AS owner
SET trace_id = known.trace_id
FROM (SELECT alias, min(trace_id) AS trace_id FROM _aliases GROUP BY alias) AS known
WHERE known.alias = owner.trace_id AND owner.trace_id IN (SELECT trace_id FROM work_stand_ins)
    AND known.trace_id NOT IN (SELECT trace_id FROM _stand_ins);

INSERT INTO _stand_ins
SELECT trace_id, rank FROM work_stand_ins WHERE trace_id IN (SELECT trace_id FROM work_owners)
EXCEPT
FROM _stand_ins;

DELETE FROM _source_owners WHERE source IN (SELECT source FROM work_owners);

INSERT INTO _source_owners
SELECT source, arg_max(trace_id, position), min(feed) FROM work_owners GROUP BY source;
