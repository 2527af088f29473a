-- name: register
INSERT INTO cauce_history.cursors (partition, generation, last_index) VALUES (%s, %s, 0) ON CONFLICT DO NOTHING;

-- name: cursor
SELECT generation, last_index FROM cauce_history.cursors WHERE partition = %s;

-- name: begin
-- The journal drops what history has confirmed, so these commits must be durable whatever the database's default.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '2s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';

-- name: lock_cursor
SELECT last_index FROM cauce_history.cursors WHERE partition = %s FOR UPDATE;

-- name: move_cursor
UPDATE cauce_history.cursors
SET last_index = %(index)s, indexed_index = CASE WHEN indexed_index = last_index THEN %(index)s ELSE indexed_index END
WHERE partition = %(partition)s AND last_index < %(index)s;

-- name: evict_frozen
-- No timeout of the server's covers a client that stops in the middle of a COPY.
SELECT pg_terminate_backend(pid)
FROM pg_stat_activity
WHERE wait_event IN ('ClientRead', 'ClientWrite')
    AND state_change < now() - make_interval(secs => %s)
    AND pid IN (
        SELECT pid FROM pg_locks
        WHERE relation = 'cauce_history.cursors'::regclass AND mode = 'RowShareLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    );

-- name: take_runs
-- A run that goes on is taken out and put back, so that every row is written by the one COPY.
DELETE FROM cauce_history.runs WHERE id = ANY (%b::text[])
RETURNING
    started_ms, ended_ms, resumable_until_ms, version, id, workflow, status, error_type, parent, head, attempts, pool;

-- name: take_open_steps
DELETE FROM cauce_history.segments s
USING unnest(%b::text[], %b::bigint[]) AS wanted (run, step)
WHERE s.open AND s.run = wanted.run COLLATE "C" AND s.first_step = wanted.step
RETURNING s.run, s.first_step, s.attempts, s.pool;

-- name: erase_runs
WITH
    segments AS (DELETE FROM cauce_history.segments WHERE run = ANY (%(runs)s::text[])),
    tags AS (DELETE FROM cauce_history.tags WHERE run = ANY (%(runs)s::text[])),
    failures AS (DELETE FROM cauce_history.failures WHERE run = ANY (%(runs)s::text[])),
    blobs AS (DELETE FROM cauce_history.blobs WHERE run = ANY (%(runs)s::text[]))
DELETE FROM cauce_history.traces WHERE run = ANY (%(runs)s::text[]);

-- name: copy_runs
COPY cauce_history.runs (
    started_ms, ended_ms, resumable_until_ms, version, id, workflow, status, error_type, parent, head, attempts, pool
) FROM STDIN (FORMAT BINARY);

-- name: copy_segments
COPY cauce_history.segments (first_step, last_step, open, run, contents, attempts, pool) FROM STDIN (FORMAT BINARY);

-- name: copy_blobs
COPY cauce_history.blobs (number, run, data) FROM STDIN (FORMAT BINARY);

-- name: copy_traces
COPY cauce_history.traces (number, step, created_ms, run, body) FROM STDIN (FORMAT BINARY);

-- name: add_activity
-- Partitions share these rows. Taking them in order rules out a deadlock.
INSERT INTO cauce_history.activity AS a (minute_ms, workflow, error_type, duration_ms, runs, total_ms)
SELECT * FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::bigint[], %s::bigint[], %s::bigint[])
ORDER BY 1, 2, 3, 4
ON CONFLICT (minute_ms, workflow, duration_ms, (error_type IS NULL), coalesce(error_type, ''))
DO UPDATE SET runs = a.runs + excluded.runs, total_ms = a.total_ms + excluded.total_ms;

-- name: add_usage
INSERT INTO cauce_history.usage AS u (minute_ms, workflow, input_tokens, output_tokens, cost_usd)
SELECT * FROM unnest(%s::bigint[], %s::text[], %s::bigint[], %s::bigint[], %s::float8[])
ORDER BY 1, 2
ON CONFLICT (minute_ms, workflow) DO UPDATE SET
    input_tokens = u.input_tokens + excluded.input_tokens,
    output_tokens = u.output_tokens + excluded.output_tokens,
    cost_usd = u.cost_usd + excluded.cost_usd;

-- name: put_firings
-- Partitions share these rows too, and one may be behind another.
INSERT INTO cauce_history.firings AS f (workflow, scheduled_ms, run)
SELECT * FROM unnest(%s::text[], %s::bigint[], %s::text[])
ORDER BY 1
ON CONFLICT (workflow) DO UPDATE SET scheduled_ms = excluded.scheduled_ms, run = excluded.run
WHERE f.scheduled_ms <= excluded.scheduled_ms;

-- name: put_definition
INSERT INTO cauce_history.definitions (name, version, updated_ms, body) VALUES (%s, %s, %s, %s)
ON CONFLICT (name) DO UPDATE SET version = excluded.version, updated_ms = excluded.updated_ms, body = excluded.body;

-- name: delete_definition
WITH
    firings AS (DELETE FROM cauce_history.firings WHERE workflow = %(name)s),
    instants AS (DELETE FROM cauce_history.instants WHERE workflow = %(name)s)
DELETE FROM cauce_history.definitions WHERE name = %(name)s;

-- name: put_namespace
INSERT INTO cauce_history.namespaces AS n (name, retention_ms, measured) VALUES (%s, %s, %s)
ON CONFLICT (name) DO UPDATE SET
    retention_ms = excluded.retention_ms,
    measured = excluded.measured,
    stored_bytes = CASE WHEN excluded.measured THEN n.stored_bytes END;

-- name: delete_namespace
DELETE FROM cauce_history.namespaces WHERE name = %s;

-- name: change_variables
-- A null value deletes the variable.
WITH
    changes AS (
        SELECT * FROM unnest(%s::text[], %s::text[], %s::bigint[], %b::bytea[]) AS c (workflow, key, updated_ms, value)
    ),
    deleted AS (
        DELETE FROM cauce_history.variables v USING changes c
        WHERE (v.workflow, v.key) = (c.workflow, c.key) AND c.value IS NULL
    )
INSERT INTO cauce_history.variables (workflow, key, updated_ms, value) SELECT * FROM changes WHERE value IS NOT NULL
ON CONFLICT (workflow, key) DO UPDATE SET updated_ms = excluded.updated_ms, value = excluded.value;

-- name: close_approvals
DELETE FROM cauce_history.approvals WHERE id = ANY(%s) OR run = ANY(%s);

-- name: open_approvals
INSERT INTO cauce_history.approvals (id, run, workflow, opened_ms, approval)
SELECT * FROM unnest(%s::text[], %s::text[], %s::text[], %s::bigint[], %b::bytea[]);

-- name: put_claims
-- Partitions share these rows as well, so they come in order.
INSERT INTO cauce_history.claims AS c (file, kind, holder, key, until_ms)
SELECT * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[], %s::bigint[])
ON CONFLICT (file, kind, holder, key) DO UPDATE SET until_ms = excluded.until_ms WHERE c.until_ms < excluded.until_ms;

-- name: note_gap
INSERT INTO cauce_history.gaps VALUES (extract(epoch FROM clock_timestamp()) * 1000);
