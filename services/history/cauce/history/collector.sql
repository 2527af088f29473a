-- name: claimed
-- Forgets the claims that have lapsed, and gives the files that have others.
-- Every claim holds for as long as history is kept, from when it was last made. After that, its holder must still exist.
WITH
    judged AS (
        SELECT c.ctid AS place, c.file, c.until_ms >= greatest(%(cutoff_ms)s, %(now_ms)s - n.retention_ms) OR CASE c.kind
            WHEN 'run' THEN EXISTS (SELECT FROM cauce_history.runs WHERE id = c.holder)
            WHEN 'variable' THEN EXISTS (
                SELECT FROM cauce_history.variables
                WHERE workflow = c.holder COLLATE "default" AND key = c.key COLLATE "default"
                    AND position(convert_to(c.file, 'UTF8') IN value) > 0
            )
            -- Any of its versions may be deployed again, and its runs outlive its deletion.
            WHEN 'workflow' THEN EXISTS (SELECT FROM cauce_history.definitions WHERE name = c.holder COLLATE "default")
                OR EXISTS (SELECT FROM cauce_history.runs WHERE workflow = c.holder)
            WHEN 'passing' THEN false
            -- A later release's.
            ELSE true
        END AS holds
        FROM cauce_history.claims c
        LEFT JOIN cauce_history.namespaces n ON n.name = cauce_history.namespace_of(c.holder)
        WHERE c.file = ANY (%(files)s::text[])
    ),
    lapsed AS (DELETE FROM cauce_history.claims WHERE ctid = ANY (ARRAY(SELECT place FROM judged WHERE NOT holds)))
SELECT DISTINCT file FROM judged WHERE holds;

-- name: last_gap
SELECT coalesce(max(at_ms), 0) FROM cauce_history.gaps;
