-- name: put_tags
INSERT INTO cauce_history.tags (run, name, value, started_ms)
SELECT * FROM unnest(%b::text[], %b::text[], %b::text[], %b::bigint[])
ON CONFLICT (run, name) DO UPDATE SET value = excluded.value, started_ms = excluded.started_ms;

-- name: delete_failures
DELETE FROM cauce_history.failures WHERE run = ANY (%b::text[]);

-- name: put_failures
INSERT INTO cauce_history.failures (
    started_ms, ended_ms, version, http_status, run, cause, workflow, node, error_type, child, message
)
SELECT * FROM unnest(
    %b::bigint[], %b::bigint[], %b::integer[], %s::integer[], %b::text[], %b::text[], %b::text[], %b::text[],
    %b::text[], %s::text[], %b::text[]
)
ON CONFLICT (run) DO UPDATE
SET (started_ms, ended_ms, version, http_status, cause, workflow, node, error_type, child, message) = (
    excluded.started_ms, excluded.ended_ms, excluded.version, excluded.http_status, excluded.cause, excluded.workflow,
    excluded.node, excluded.error_type, excluded.child, excluded.message
);

-- name: change_instants
-- Partitions share these rows. Taking them all in one order rules out a deadlock.
WITH changes AS (
    SELECT
        workflow, trigger, ms - mod(ms, 3600000) AS hour_ms,
        bit_or(ran::integer::bit(1)::bit(3600) >> (mod(ms, 3600000) / 1000)::integer) AS ran,
        bit_or(B'1'::bit(3600) >> (mod(ms, 3600000) / 1000)::integer) AS changed
    FROM unnest(%s::text[], %s::text[], %s::bigint[], %s::boolean[]) AS given (workflow, trigger, ms, ran)
    GROUP BY 1, 2, 3
)
INSERT INTO cauce_history.instants AS i (workflow, trigger, hour_ms, seconds)
SELECT workflow, trigger, hour_ms, ran FROM changes ORDER BY 1, 2, 3
ON CONFLICT (workflow, trigger, hour_ms) DO UPDATE SET seconds = excluded.seconds | (i.seconds & ~(
    SELECT changed FROM changes c WHERE (c.workflow, c.trigger, c.hour_ms) = (i.workflow, i.trigger, i.hour_ms)
));
