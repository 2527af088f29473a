-- name: put
-- An attempt and its outcome may come through different partitions, and so in either order.
INSERT INTO cauce_history.audit (at_ms, id, namespace, actor, action, target, outcome, entry)
SELECT * FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::text[], %s::text[], %s::text[], %s::text[], %s::bytea[])
ON CONFLICT (id) DO UPDATE SET target = excluded.target, outcome = excluded.outcome, entry = excluded.entry
WHERE audit.outcome = 'unknown';

-- name: prune
DELETE FROM cauce_history.audit
WHERE id = ANY (ARRAY(SELECT id FROM cauce_history.audit WHERE at_ms < %s ORDER BY at_ms LIMIT %s FOR UPDATE SKIP LOCKED));
