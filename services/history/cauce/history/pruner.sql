-- name: prune_runs
WITH
    expired AS (
        DELETE FROM cauce_history.runs
        WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM cauce_history.runs
            WHERE ended_ms < %(cutoff_ms)s
                -- A namespace that shortens its retention is rid at once of the runs that nothing can resume.
                AND ((resumable_until_ms < %(now_ms)s) IS NOT FALSE
                    OR %(namespace)s::text IS NOT NULL AND status IN ('success', 'skipped'))
                AND (%(namespace)s::text IS NULL OR cauce_history.namespace_of(workflow) = %(namespace)s
                    AND status IN ('success', 'error', 'cancelled', 'skipped') AND started_ms < %(cutoff_ms)s)
            ORDER BY ended_ms
            LIMIT %(limit)s
            FOR UPDATE SKIP LOCKED
        ))
        RETURNING id
    ),
    segments AS (DELETE FROM cauce_history.segments WHERE run = ANY (ARRAY(SELECT id FROM expired))),
    blobs AS (DELETE FROM cauce_history.blobs WHERE run = ANY (ARRAY(SELECT id FROM expired))),
    tags AS (DELETE FROM cauce_history.tags WHERE run = ANY (ARRAY(SELECT id FROM expired))),
    failures AS (DELETE FROM cauce_history.failures WHERE run = ANY (ARRAY(SELECT id FROM expired))),
    traces AS (DELETE FROM cauce_history.traces WHERE run = ANY (ARRAY(SELECT id FROM expired)))
SELECT count(*) FROM expired;

-- name: shorter_retentions
SELECT name, retention_ms FROM cauce_history.namespaces WHERE retention_ms < %s;

-- name: prune_activity
WITH
    cutoff AS (SELECT %s::bigint AS ms),
    usage AS (DELETE FROM cauce_history.usage WHERE minute_ms <= (SELECT ms FROM cutoff))
DELETE FROM cauce_history.activity WHERE minute_ms <= (SELECT ms FROM cutoff);
