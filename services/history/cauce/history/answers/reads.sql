-- name: snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL statement_timeout = '25s';
SET LOCAL idle_in_transaction_session_timeout = '25s';
SET LOCAL jit = off;
-- Every page has an index in its order. Without fresh statistics the planner would sort all the matches instead.
SET LOCAL enable_sort = off;

-- name: run
SELECT started_ms, ended_ms, resumable_until_ms, version, id, workflow, status, error_type, parent, head, attempts, pool
FROM cauce_history.runs WHERE id = %s;

-- name: allow_sorting
SET LOCAL enable_sort = on;

-- name: first_open_steps
SELECT s.run, s.attempts, s.pool
FROM unnest(%s::text[]) AS wanted (run), LATERAL (
    SELECT run, attempts, pool FROM cauce_history.segments
    WHERE open AND run = wanted.run COLLATE "C"
    ORDER BY first_step
    LIMIT %s
) s;

-- name: firings
SELECT
    f.workflow, f.scheduled_ms,
    started_ms, ended_ms, resumable_until_ms, version, id, r.workflow, status, error_type, parent, head, NULL, NULL
FROM cauce_history.firings f LEFT JOIN cauce_history.runs r ON r.id = f.run
WHERE cauce_history.namespace_of(f.workflow) = %(namespace)s;

-- name: directory
SELECT first_step, contents FROM cauce_history.segments
WHERE run = %(run)s AND first_step > %(from_step)s AND last_step > %(after)s AND (open OR NOT %(only_open)s)
ORDER BY first_step
LIMIT %(limit)s;

-- name: packs
SELECT attempts, pool FROM cauce_history.segments WHERE run = %s AND first_step = ANY (%s::bigint[]);

-- name: blob_sizes
SELECT number, octet_length(data) FROM cauce_history.blobs WHERE run = %s AND number = ANY (%s::bigint[]);

-- name: blobs
SELECT number, data FROM cauce_history.blobs WHERE run = %s AND number = ANY (%s::bigint[]);

-- name: traces
-- Those that begin within the byte limit, and whether each has a successor.
SELECT number, step, created_ms, body, more
FROM (
    SELECT
        *,
        sum(octet_length(body)) OVER (ORDER BY number) - octet_length(body) AS offset_bytes,
        lead(number) OVER (ORDER BY number) IS NOT NULL AS more
    FROM cauce_history.traces
    WHERE run = %(run)s AND number > %(after)s AND (%(step)s::bigint IS NULL OR step = %(step)s)
    ORDER BY number
    LIMIT %(limit)s
) page
WHERE offset_bytes < %(max_bytes)s
ORDER BY number;

-- name: endings
-- Not filtered by workflow, so that the limit bounds the rows that are read. Version 0 is a draft run.
SELECT ended_ms, workflow, error_type, greatest(ended_ms - started_ms, 0)
FROM cauce_history.runs
WHERE ended_ms >= %(since_ms)s AND ended_ms < %(until_ms)s AND version <> 0
LIMIT %(limit)s;

-- name: ending_count
SELECT coalesce(sum(runs), 0)::bigint FROM cauce_history.activity
WHERE minute_ms >= %(since_ms)s AND minute_ms < %(until_ms)s;

-- name: activity
-- One histogram for each interval, and one for each workflow and error type.
SELECT interval_start_ms, workflow, error_type, duration_ms,
    sum(runs)::bigint, sum(runs * (error_type IS NOT NULL)::integer)::bigint, sum(total_ms)::bigint
FROM (
    SELECT *, minute_ms - mod(minute_ms, %(interval_ms)s) AS interval_start_ms
    FROM cauce_history.activity
    WHERE minute_ms >= %(since_ms)s AND minute_ms < %(until_ms)s AND runs > 0
        AND cauce_history.namespace_of(workflow) = %(namespace)s
        AND (%(workflow)s::text IS NULL OR workflow = %(workflow)s)
) minutes
GROUP BY duration_ms, GROUPING SETS ((interval_start_ms), (workflow, error_type));

-- name: approval_counts
SELECT a.workflow, count(*)
FROM cauce_history.approvals a JOIN cauce_history.runs r ON r.id = a.run AND r.ended_ms IS NULL
WHERE cauce_history.namespace_of(a.workflow) = %(namespace)s
GROUP BY a.workflow;

-- name: approvals
-- Those of a failed run cannot be answered until it is retried. The last one on a page may pass its bound in bytes.
SELECT id, opened_ms, CASE WHEN bytes_before < %(bytes)s THEN approval END
FROM (
    SELECT *, coalesce(sum(octet_length(approval)) OVER earlier, 0) AS bytes_before
    FROM (
        SELECT a.id, a.opened_ms, a.approval
        FROM cauce_history.approvals a JOIN cauce_history.runs r ON r.id = a.run AND r.ended_ms IS NULL
        WHERE (%(workflow)s::text IS NULL OR a.workflow = %(workflow)s)
            AND cauce_history.namespace_of(a.workflow) = %(namespace)s
            AND (%(run)s::text IS NULL OR a.run = %(run)s)
            AND (a.opened_ms, a.id) > (%(last_ms)s, %(last_id)s)
        ORDER BY a.opened_ms, a.id
        LIMIT %(limit)s
    ) page
    WINDOW earlier AS (ORDER BY opened_ms, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
) measured;

-- name: usage
SELECT workflow, sum(input_tokens)::bigint, sum(output_tokens)::bigint,
    CASE WHEN count(cost_usd) = count(*) THEN sum(cost_usd) END
FROM cauce_history.usage
WHERE minute_ms >= %(since_ms)s AND minute_ms < %(until_ms)s AND (%(workflow)s::text IS NULL OR workflow = %(workflow)s)
    AND cauce_history.namespace_of(workflow) = %(namespace)s
GROUP BY workflow;

-- name: stored_bytes
SELECT stored_bytes FROM cauce_history.namespaces WHERE name = %s;

-- name: audit
SELECT at_ms, id, entry FROM cauce_history.audit
WHERE (%(namespaces)s::text[] IS NULL OR namespace = ANY (%(namespaces)s))
    AND (%(actor)s::text IS NULL OR actor = %(actor)s)
    AND (%(action)s::text IS NULL OR %(action)s IN (action, split_part(action, '.', 1)))
    AND (%(target)s::text IS NULL OR target = %(target)s)
    AND at_ms >= %(since_ms)s AND (at_ms, id) < (%(last_ms)s, %(last_id)s)
ORDER BY at_ms DESC, id DESC
LIMIT %(limit)s;

-- name: instants_run
SELECT ms FROM unnest(%(instants)s::bigint[]) AS given (ms)
WHERE (
    SELECT get_bit(seconds, (mod(ms, 3600000) / 1000)::integer) = 1 FROM cauce_history.instants
    WHERE workflow = %(workflow)s AND trigger = %(trigger)s AND hour_ms = ms - mod(ms, 3600000)
);
