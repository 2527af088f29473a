-- name: is_due
SELECT EXISTS (SELECT FROM cauce_history.cursors WHERE indexed_index <> last_index)
    OR EXISTS (SELECT FROM cauce_history.reindexing);

-- name: hold_writers
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '2s';
SELECT FROM cauce_history.cursors ORDER BY partition FOR UPDATE;

-- name: begin_pass
WITH behind AS (
    UPDATE cauce_history.cursors SET indexed_index = last_index
    WHERE indexed_index <> last_index AND NOT EXISTS (SELECT FROM cauce_history.reindexing)
    RETURNING partition
)
INSERT INTO cauce_history.reindexing SELECT '' FROM behind LIMIT 1;

-- name: place
SELECT after_run FROM cauce_history.reindexing;

-- name: runs
-- The failed ones are locked, so that none is pruned before its row is written.
SELECT
    id, workflow, version, started_ms, ended_ms, status, head,
    CASE WHEN status = 'error' THEN EXISTS (SELECT FROM cauce_history.runs WHERE id = r.id FOR KEY SHARE) END
FROM cauce_history.runs r WHERE id > %s ORDER BY id LIMIT %s;

-- name: blobs
SELECT b.run, b.number, b.data
FROM unnest(%s::text[], %s::bigint[]) AS wanted (run, number)
JOIN cauce_history.blobs b ON b.run = wanted.run COLLATE "C" AND b.number = wanted.number;

-- name: clear
-- The first release may have resumed, pruned or replaced a run that has rows here. A null `last` is the end.
WITH failures AS (
    DELETE FROM cauce_history.failures WHERE run > %(after)s AND (%(last)s::text IS NULL OR run <= %(last)s)
)
DELETE FROM cauce_history.tags WHERE run > %(after)s AND (%(last)s::text IS NULL OR run <= %(last)s);

-- name: move_on
UPDATE cauce_history.reindexing SET after_run = %s;

-- name: end_pass
DELETE FROM cauce_history.reindexing;
