-- Each runs alone, in autocommit. No lock outlives a statement, so a replica that freezes holds none.

-- name: fsync
SELECT current_setting('fsync');

-- name: create_cluster
WITH created AS (
    INSERT INTO journal.cluster (partitions) VALUES (%s) ON CONFLICT DO NOTHING RETURNING partitions
)
INSERT INTO journal.heads (partition, consumers)
SELECT generate_series(1, partitions), %s FROM created
ON CONFLICT (partition) DO UPDATE SET consumers = excluded.consumers || heads.consumers;

-- name: describe_cluster
SELECT journal.describe_cluster();

-- name: heartbeat
SELECT journal.heartbeat(%s, %s, %s, %s::integer[], %s::bigint[], %s);

-- name: head
SELECT to_json(partitions)::text FROM journal.partitions WHERE partition = %s;

-- name: positions
SELECT partition, generation, last_index FROM journal.heads WHERE partition = ANY (%s::integer[]);

-- name: acquire
SELECT journal.acquire(%s, %s, %s, %s, %s);

-- name: release
UPDATE journal.leases SET owner = '', address = '' WHERE partition = %s AND epoch = %s;

-- name: append
SELECT journal.append(%s, %s, %s, %s, %s, %s, %b, %b, %s, %b, %b, %b);

-- name: append_many
-- The arrays are in the order of their partitions, so two of these cannot deadlock.
SELECT journal.append(partition, epoch, first, last, first_asqn, last_asqn, frames, data, NULL, NULL, NULL, NULL)
FROM unnest(
    %s::integer[], %s::bigint[], %s::bigint[], %s::bigint[], %s::bigint[], %s::bigint[], %b::bytea[], %b::bytea[]
) AS each (partition, epoch, first, last, first_asqn, last_asqn, frames, data);

-- name: load
SELECT head.generation, head.first_index, head.last_index,
    s.first_index, s.last_index, s.epoch, s.first_asqn, s.checkpoint_checksum, s.frames, s.data, s.asqn_floor
FROM journal.heads AS head
LEFT JOIN journal.segments_from(%(partition)s, %(index)s, %(max_bytes)s) AS s ON true
WHERE head.partition = %(partition)s;

-- name: find_asqn
SELECT first_index, last_index, epoch, first_asqn, checkpoint_checksum, frames, data, asqn_floor
FROM journal.segments WHERE partition = %s AND first_asqn <= %s ORDER BY first_asqn DESC LIMIT 1;

-- name: advance
UPDATE journal.heads SET first_index = %(first_index)s, consumers = %(consumers)s
WHERE partition = %(partition)s AND epoch = %(epoch)s AND generation = %(seen_generation)s
    AND first_index = %(seen_first_index)s AND consumers = %(seen_consumers)s
RETURNING true;

-- name: sweep
-- Apart from `advance`, so that appends do not wait for it. What a crash leaves goes with the next sweep.
DELETE FROM journal.segments
WHERE partition = %(partition)s
    AND last_index < (SELECT first_index FROM journal.heads WHERE partition = %(partition)s);

-- name: rewind
-- The head is as it was seen before this statement's snapshot, so the snapshot holds every row that must go.
WITH moved AS (
    UPDATE journal.heads SET
        generation = %(generation)s, first_index = %(first_index)s, last_index = %(last_index)s,
        last_asqn = %(last_asqn)s, checkpoint_index = %(checkpoint_index)s, consumers = %(consumers)s
    WHERE partition = %(partition)s AND epoch = %(epoch)s AND generation = %(seen_generation)s
        AND first_index = %(seen_first_index)s AND last_index = %(seen_last_index)s AND consumers = %(seen_consumers)s
    RETURNING *
), dropped AS (
    DELETE FROM journal.segments AS s USING moved
    WHERE s.partition = moved.partition AND s.last_index NOT BETWEEN moved.first_index AND moved.last_index
        AND s.first_index IS DISTINCT FROM %(remnant_first_index)s
), cut AS (
    UPDATE journal.segments AS s
    SET last_index = moved.last_index, first_asqn = %(remnant_first_asqn)s, frames = %(frames)b, data = %(data)b
    FROM moved WHERE s.partition = moved.partition AND s.first_index = %(remnant_first_index)s
), forgotten AS (
    DELETE FROM journal.state USING moved WHERE state.partition = moved.partition AND moved.checkpoint_index = 0
)
SELECT true FROM moved;

-- name: get_state
SELECT key, value, total FROM journal.heads
LEFT JOIN (
    SELECT key, value, count(*) OVER () AS total, sum(size) OVER (ORDER BY key) - size AS bytes_before
    FROM journal.state, LATERAL (SELECT octet_length(key) + octet_length(value) AS size) AS sized
    WHERE partition = %(partition)s AND key = ANY (%(keys)b)
) AS page ON bytes_before < %(max_bytes)s
WHERE partition = %(partition)s ORDER BY key;

-- name: scan_state
SELECT key, value, total FROM journal.heads
LEFT JOIN (
    SELECT key, value, count(*) OVER () AS total, sum(size) OVER (ORDER BY key) - size AS bytes_before
    FROM (
        SELECT key, value, octet_length(key) + octet_length(value) AS size FROM journal.state
        WHERE partition = %(partition)s AND key BETWEEN %(lowest)b AND %(highest)b
        ORDER BY key LIMIT %(limit)s::bigint + 1
    ) AS candidates
) AS page ON bytes_before < %(max_bytes)s
WHERE partition = %(partition)s ORDER BY key LIMIT %(limit)s;
