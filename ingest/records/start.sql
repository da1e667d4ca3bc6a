-- A source that is read from its start again begins with a clean slate.
DELETE FROM _seen_lines WHERE source IN (SELECT source FROM work_pieces WHERE is_first);
DELETE FROM _source_owners WHERE source IN (SELECT source FROM work_pieces WHERE is_first);
DELETE FROM _source_traces WHERE source IN (SELECT source FROM work_pieces WHERE is_first);

UPDATE _problems SET source = source || ' (before it was emptied)'
WHERE source IN (SELECT source FROM work_pieces WHERE is_first AND keeps_old_problems);

-- An unfinished last line is reported, and then read again.
DELETE FROM _problems AS old
USING work_pieces AS piece
WHERE old.source = piece.source AND (piece.is_first OR old.line >= piece.first_line);

DELETE FROM _sources WHERE source IN (SELECT source FROM work_pieces);
