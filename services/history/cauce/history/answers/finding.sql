-- Each query is planned with its values, so the conditions that are not given fall away.
-- A name in braces stands for the part of that name, and `at` for `started_ms` or `ended_ms`.

-- name: started_in_range
(%(since_ms)s::bigint IS NULL OR started_ms >= %(since_ms)s)
AND (%(until_ms)s::bigint IS NULL OR started_ms < %(until_ms)s)

-- name: ended_in_range
(%(ended_since_ms)s::bigint IS NULL OR ended_ms >= %(ended_since_ms)s)
AND (%(ended_until_ms)s::bigint IS NULL OR ended_ms < %(ended_until_ms)s)

-- name: in_workflow
CASE WHEN %(workflow)s::text IS NULL THEN cauce_history.namespace_of(workflow) = %(namespace)s
    ELSE workflow = %(workflow)s
END

-- name: indexed
-- What `runs` has an index for, given a status. A version has one only with its workflow.
(%(workflow)s::text IS NULL OR workflow = %(workflow)s AND (%(version)s::integer IS NULL OR version = %(version)s))
AND (%(namespace)s = 'default' OR %(workflow)s::text IS NOT NULL OR {in_workflow})
AND (%(error_type)s::text IS NULL OR error_type = %(error_type)s)
AND (%(parent)s::text IS NULL OR parent = %(parent)s)
AND {started_in_range}

-- name: failed_so
(%(cause)s::text IS NULL OR cause = %(cause)s)
AND (%(node)s::text IS NULL OR node = %(node)s)
AND (%(http_status)s::integer IS NULL OR http_status = %(http_status)s)
AND (%(error_text)s::text IS NULL OR strpos(message, %(error_text)s) > 0)

-- name: input_holds
-- Parsing is left for the inputs whose bytes may hold the value, plainly or behind some escape.
-- In MessagePack, 196 and 197 begin bytes, and 204 to 206 a larger number: here, that of a blob.
(position(%(plain)s::bytea IN head) > 0 OR get_byte(head, cauce_history.input_at(head)) NOT IN (196, 197))
AND EXISTS (
    SELECT FROM (
        SELECT CASE get_byte(head, at)
            WHEN 196 THEN substr(head, at + 3, get_byte(head, at + 1))
            WHEN 197 THEN substr(head, at + 4, 256 * get_byte(head, at + 1) + get_byte(head, at + 2))
            ELSE (SELECT data || '' FROM cauce_history.blobs WHERE run = r.id AND number = CASE get_byte(head, at)
                WHEN 204 THEN get_byte(head, at + 1)
                WHEN 205 THEN ('x' || encode(substr(head, at + 2, 2), 'hex'))::bit(16)::bigint
                WHEN 206 THEN ('x' || encode(substr(head, at + 2, 4), 'hex'))::bit(32)::bigint
                ELSE get_byte(head, at)
            END LIMIT 1)
        END AS input
        FROM (SELECT cauce_history.input_at(head) AS at) place
        OFFSET 0
    ) found
    WHERE CASE
        WHEN position(%(plain)s IN input) = 0 THEN false
        WHEN position(%(literal)s::bytea IN input) > 0 OR position('\x5c'::bytea IN input) > 0 THEN jsonb_path_exists(
            cauce_history.readable(input), 'strict $.** ? (@ == $text || @ == $number)', %(values)s::jsonb, true
        )
    END
)

-- name: is_named
CASE WHEN %(named)s::text[] IS NOT NULL THEN id = ANY (%(named)s::text[]) ELSE
    id = %(id)s OR starts_with(id, %(id_start)s::text) OR EXISTS (
        SELECT FROM cauce_history.tags t
        WHERE run = r.id AND value = ANY (%(named_values)s::text[]) AND {names_it} AND {started_in_range}
    )
END

-- name: names_it
(value = %(tag_text)s AND name <> '' OR (name, value) = (%(named_tag)s::text, %(named_value)s::text))

-- name: matches
{indexed} AND (%(namespace)s <> 'default' OR %(workflow)s::text IS NOT NULL OR {in_workflow}) AND {ended_in_range}
AND (%(version)s::integer IS NULL OR version = %(version)s)
AND (%(drafts)s OR version <> 0)
AND (%(last_ms)s::bigint IS NULL OR {at} <= %(last_ms)s AND ({at} < %(last_ms)s OR id < %(last_id)s))
AND (%(ids)s::text[] IS NULL OR id = ANY (%(ids)s::text[]))
AND (%(shown)s::text[] IS NULL OR id <> ALL (%(shown)s::text[]))
AND (NOT %(by_failure)s OR EXISTS (SELECT FROM cauce_history.failures WHERE run = r.id AND {failed_so} OFFSET 0))
AND (%(tag_names)s::text[] IS NULL OR cardinality(%(tag_names)s::text[]) = (
    SELECT count(*) FROM unnest(%(tag_names)s::text[], %(tag_values)s::text[]) AS wanted (name, value)
    WHERE value = (SELECT value FROM cauce_history.tags WHERE run = r.id AND name = wanted.name) COLLATE "C"
))
AND (%(trigger)s::text IS NULL OR (
    %(trigger)s = CASE
        WHEN parent IS NOT NULL THEN 'subworkflow'
        WHEN position(%(no_request)s::bytea IN head) > 0 THEN 'api'
        ELSE 'webhook'
    END AND NOT EXISTS (SELECT FROM cauce_history.tags WHERE run = r.id AND name = '' OFFSET 0)
    OR %(trigger_tagged)s AND EXISTS (
        SELECT FROM cauce_history.tags WHERE run = r.id AND name = '' AND value = %(trigger)s OFFSET 0
    )
))
AND (%(open_at)s::bytea IS NULL OR EXISTS (
    SELECT FROM cauce_history.segments WHERE open AND run = r.id AND position(%(open_at)s IN attempts) > 0 OFFSET 0
))
AND (%(values)s::jsonb IS NULL OR right(id, 8) = %(id_end)s::text OR {is_named} OR {input_holds})

-- name: columns
started_ms, ended_ms, resumable_until_ms, version, id, workflow, status, error_type, parent, head,
CASE WHEN %(packs)s THEN attempts END AS attempts, CASE WHEN %(packs)s THEN pool END AS pool

-- The ways to the runs that match. Each gives the first `limit` at least.

-- name: by_start
SELECT r.* FROM unnest(%(statuses)s::text[]) AS wanted (status), LATERAL (
    SELECT {columns} FROM cauce_history.runs r
    WHERE status = wanted.status AND {matches}
    ORDER BY {at} DESC, id DESC
    LIMIT %(limit)s
) r

-- name: in_any_order
SELECT {columns} FROM cauce_history.runs r WHERE status = ANY (%(statuses)s::text[]) AND {matches}

-- name: by_end
-- No index has both a filter and this order. The planner walks the period, or sorts the matches if they are few.
{in_any_order} AND ended_ms IS NOT NULL

-- name: through
SELECT {columns}
FROM ({entries}) e (run, entry_ms), LATERAL (SELECT * FROM cauce_history.runs WHERE id = e.run COLLATE "C" OFFSET 0) r
WHERE status = ANY (%(statuses)s::text[]) AND {matches}

-- name: given
SELECT DISTINCT unnest(%(given)s::text[]), 0

-- name: tagged
SELECT run, started_ms FROM cauce_history.tags
WHERE name = %(tag_name)s AND value = %(tag_value)s AND {started_in_range}

-- name: failed
SELECT run, started_ms FROM cauce_history.failures
WHERE {failed_so} AND {in_workflow} AND {started_in_range}

-- How far back each way gets with its next `size` entries. Null if it gets to the end.

-- name: reach_by_start
SELECT max(started_ms) FROM unnest(%(statuses)s::text[]) AS wanted (status), LATERAL (
    SELECT started_ms FROM cauce_history.runs
    WHERE status = wanted.status AND {indexed}
    ORDER BY started_ms DESC
    OFFSET %(size)s LIMIT 1
) r;

-- name: reach_by_end
SELECT (
    SELECT ended_ms FROM cauce_history.runs
    WHERE ended_ms IS NOT NULL AND {ended_in_range}
    ORDER BY ended_ms DESC
    OFFSET %(size)s LIMIT 1
);

-- name: reach_through
SELECT (SELECT started_ms FROM ({entries}) e ORDER BY started_ms DESC OFFSET %(size)s LIMIT 1);

-- name: list
SELECT * FROM ({way}) r ORDER BY {at} DESC, id DESC LIMIT %(limit)s;

-- name: count
SELECT count(*) FROM (SELECT FROM ({way}) r LIMIT %(limit)s) r;

-- name: named
-- The runs that a search names by their ids or their tags.
SELECT id FROM cauce_history.runs WHERE id = %(id)s
UNION (
    SELECT id FROM cauce_history.runs
    WHERE id >= %(id_start)s::text AND id < %(id_start)s || chr(1114111)
    ORDER BY id
    LIMIT %(limit)s
)
UNION (
    SELECT run FROM cauce_history.tags
    WHERE value = ANY (%(named_values)s::text[]) AND {names_it} AND {started_in_range}
        AND cauce_history.namespace_of(run) = %(namespace)s
    LIMIT %(limit)s
);

-- name: trigger_is_tagged
SELECT EXISTS (SELECT FROM cauce_history.tags WHERE name = '' AND value = %(trigger)s);

-- name: causes
-- Of the last `limit` failures. A run that only passes on the failure of a child that matches too is left out.
WITH
    latest AS (
        SELECT run, child, cause, ended_ms FROM cauce_history.failures f
        WHERE version <> 0 AND {failed_so} AND {started_in_range} AND {ended_in_range} AND {in_workflow}
            AND (%(version)s::integer IS NULL OR version = %(version)s)
            AND (%(error_type)s::text IS NULL OR error_type = %(error_type)s)
        ORDER BY ended_ms DESC
        LIMIT %(limit)s
    ),
    matched AS (
        SELECT * FROM latest l
        WHERE NOT %(needs_runs)s OR EXISTS (SELECT FROM cauce_history.runs r WHERE id = l.run AND {matches} OFFSET 0)
    ),
    own AS (
        SELECT * FROM matched WHERE child IS NULL
        UNION ALL
        SELECT * FROM matched m WHERE child IS NOT NULL AND NOT EXISTS (SELECT FROM matched WHERE run = m.child)
    ),
    causes AS (
        SELECT cause, count(*) AS runs, min(ended_ms) AS first_ms, max(ended_ms) AS last_ms, max(run) AS run
        FROM own GROUP BY cause
    )
SELECT
    seen.runs < %(limit)s AND count(*) OVER () <= %(causes)s,
    c.cause, f.workflow, f.node, f.error_type, f.http_status, c.runs, c.first_ms, c.last_ms, c.run,
    (SELECT head FROM cauce_history.runs WHERE id = c.run)
FROM (SELECT count(*) AS runs FROM latest) seen
LEFT JOIN (causes c JOIN cauce_history.failures f ON f.run = c.run) ON true
ORDER BY c.runs DESC, c.last_ms DESC
LIMIT %(causes)s;
