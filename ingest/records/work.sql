-- Where the lines of a source go, from a position on, when they do not name their trace.
CREATE TEMP TABLE work_owners (source VARCHAR, position BIGINT, trace_id VARCHAR, feed VARCHAR);
CREATE TEMP TABLE work_stand_ins (trace_id VARCHAR, rank VARCHAR);
CREATE TEMP TABLE work_merges (old_id VARCHAR, new_id VARCHAR);
CREATE TEMP TABLE work_pieces (source VARCHAR, is_first BOOLEAN, first_line BIGINT, keeps_old_problems BOOLEAN);
