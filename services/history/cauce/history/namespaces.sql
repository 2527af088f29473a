-- name: any
SELECT EXISTS (SELECT FROM cauce_history.namespaces);

-- name: make_views
WITH new AS (UPDATE cauce_history.namespaces SET has_views = true WHERE NOT has_views RETURNING name)
SELECT cauce_history.make_views(name) FROM new;

-- name: index
-- No row if there is none. One that is neither valid nor being built was cut short.
SELECT indisvalid OR EXISTS (SELECT FROM pg_stat_progress_create_index WHERE index_relid = indexrelid)
FROM pg_index WHERE indexrelid = to_regclass('cauce_history.runs_by_namespace');

-- name: drop_index
DROP INDEX CONCURRENTLY IF EXISTS cauce_history.runs_by_namespace;

-- name: create_index
CREATE INDEX CONCURRENTLY IF NOT EXISTS runs_by_namespace
ON cauce_history.runs (cauce_history.namespace_of(workflow), status, started_ms);

-- name: analyze
ANALYZE cauce_history.runs;

-- name: due
SELECT name FROM cauce_history.namespaces WHERE measured AND measure_after <= now();

-- name: measure
-- Sizes as stored, which are known without reading large values. The pause keeps this to a fiftieth of the time.
WITH used AS (
    SELECT coalesce(sum(size), 0) AS size FROM (
        SELECT 100 + pg_column_size(head) + coalesce(pg_column_size(attempts) + pg_column_size(pool), 0)
        FROM cauce_history.runs WHERE id >= %(low)s AND id < %(high)s
        UNION ALL
        SELECT pg_column_size(contents) + pg_column_size(attempts) + pg_column_size(pool)
        FROM cauce_history.segments WHERE run >= %(low)s AND run < %(high)s
        UNION ALL
        SELECT pg_column_size(data) FROM cauce_history.blobs WHERE run >= %(low)s AND run < %(high)s
        UNION ALL
        SELECT pg_column_size(body) FROM cauce_history.traces WHERE run >= %(low)s AND run < %(high)s
    ) parts (size)
)
UPDATE cauce_history.namespaces
SET stored_bytes = used.size + %(files)s, measure_after = clock_timestamp() + 50 * (clock_timestamp() - now())
FROM used WHERE name = %(name)s AND measured;
