-- name: begin
INSERT INTO journal.files (id, owner, bucket) VALUES (%s, %s, %s);

-- name: writing
-- Tells where an open file's pieces go. A file that is being written is no orphan.
WITH touched AS (
    UPDATE journal.files SET touched_at = clock_timestamp()
    WHERE id = %(id)s AND state = 'open' AND touched_at < clock_timestamp() - interval '1 s'
)
SELECT bucket FROM journal.files WHERE id = %(id)s AND state = 'open';

-- name: put
INSERT INTO journal.pieces (file, first_byte, size, first_row, rows, packed)
SELECT id, %(first_byte)s, %(size)s, %(first_row)s, %(rows)s, %(packed)b
FROM journal.files WHERE id = %(id)s AND state = 'open' FOR KEY SHARE
ON CONFLICT DO NOTHING;

-- name: seal
-- The sum finds a piece that a crash of Postgres has lost since it was put.
UPDATE journal.files SET
    state = 'sealed', touched_at = clock_timestamp(),
    filename = %(filename)s, content_type = %(content_type)s, size = %(size)s, rows = %(rows)s
WHERE id = %(id)s AND state <> 'dropped'
    AND %(size)s = (SELECT coalesce(sum(size), 0) FROM journal.pieces WHERE file = %(id)s)
RETURNING true;

-- name: describe
SELECT filename, content_type, size, rows FROM journal.files WHERE id = %s AND owner = %s AND state = 'sealed';

-- name: get_by_byte
SELECT f.bucket, p.first_byte, p.size, p.first_row, p.rows, p.packed
FROM journal.files f, LATERAL (
    SELECT * FROM journal.pieces WHERE file = f.id AND first_byte <= %(position)s ORDER BY first_byte DESC LIMIT 1
) p
WHERE f.id = %(id)s AND f.owner = %(owner)s AND f.state = 'sealed' AND %(position)s < f.size;

-- name: get_by_row
SELECT f.bucket, p.first_byte, p.size, p.first_row, p.rows, p.packed
FROM journal.files f, LATERAL (
    SELECT * FROM journal.pieces WHERE file = f.id AND rows > 0 AND first_row <= %(position)s
    ORDER BY first_row DESC LIMIT 1
) p
WHERE f.id = %(id)s AND f.owner = %(owner)s AND f.state = 'sealed' AND %(position)s < f.rows;

-- name: untouched
SELECT id, (extract(epoch FROM begun_at) * 1000)::bigint FROM journal.files
WHERE state <> 'dropped' AND touched_at < now() - %s * interval '1 ms'
ORDER BY touched_at LIMIT %s;

-- name: keep
UPDATE journal.files SET touched_at = clock_timestamp() WHERE id = ANY (%s::text[]) AND state <> 'dropped';

-- name: drop
UPDATE journal.files SET state = 'dropped', touched_at = clock_timestamp()
WHERE id = ANY (%s::text[]) AND state <> 'dropped';

-- name: purge_pieces
-- A few at a time, so that no statement is long.
DELETE FROM journal.pieces WHERE ctid = ANY (ARRAY(
    SELECT p.ctid FROM journal.files f JOIN journal.pieces p ON p.file = f.id
    WHERE f.state = 'dropped' AND f.bucket IS NULL LIMIT %s
))
RETURNING true;

-- name: purgeable
SELECT id, bucket FROM journal.files f
WHERE state = 'dropped' AND CASE
    WHEN bucket IS NULL THEN NOT EXISTS (SELECT FROM journal.pieces WHERE file = f.id)
    ELSE touched_at < now() - %s * interval '1 s'
END
ORDER BY bucket NULLS FIRST, touched_at LIMIT %s;

-- name: forget
DELETE FROM journal.files WHERE id = %s AND state = 'dropped';

-- name: measure
SELECT coalesce(sum(size), 0)::bigint FROM journal.files WHERE owner = %s AND state = 'sealed';
