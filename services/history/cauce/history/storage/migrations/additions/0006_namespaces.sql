-- Outside `default`, every name and run id is stored as its namespace, chr(31), and what its user wrote.
CREATE FUNCTION cauce_history.namespace_of(name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT CASE WHEN strpos(name, chr(31)) = 0 THEN 'default' ELSE split_part(name, chr(31), 1) END $$;

CREATE TABLE cauce_history.namespaces (
    name text COLLATE "C" PRIMARY KEY,
    retention_ms bigint,
    measured boolean NOT NULL,
    stored_bytes bigint,
    measure_after timestamptz NOT NULL DEFAULT '-infinity',
    has_views boolean NOT NULL DEFAULT false
);

-- The public views go on showing `default` alone. They are replaced in place, which keeps their grants.
DO $$
DECLARE
    name text;
    key text;
BEGIN
    FOR name, key IN VALUES
        ('workflows', 'name'), ('memorystorage', 'workflow'),
        ('workflow_traces', 'workflow_id'), ('workflowstates', 'workflow_id')
    LOOP
        EXECUTE format('CREATE VIEW cauce_history.%I AS %s', 'all_' || name, pg_get_viewdef(name::regclass));
        EXECUTE format(
            'CREATE OR REPLACE VIEW %I AS SELECT * FROM cauce_history.%I WHERE strpos(%I, chr(31)) = 0',
            name, 'all_' || name, key);
    END LOOP;
END $$;

-- Each other namespace has the same views in a schema of its own.
CREATE FUNCTION cauce_history.make_views(namespace text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    schema text := 'cauce_ns_' || namespace;
    name text;
    key text;
    columns text;
BEGIN
    EXECUTE format('CREATE SCHEMA IF NOT EXISTS %I', schema);
    FOR name, key IN VALUES
        ('workflows', 'name'), ('memorystorage', 'workflow'),
        ('workflow_traces', 'workflow_id'), ('workflowstates', 'workflow_id')
    LOOP
        SELECT string_agg(
            CASE WHEN attname IN ('name', 'workflow', 'workflow_id')
                THEN format('substr(%1$I, %2$s) AS %1$I', attname, length(namespace) + 2)
                ELSE quote_ident(attname) END,
            ', ' ORDER BY attnum)
        INTO columns FROM pg_attribute WHERE attrelid = ('cauce_history.all_' || name)::regclass AND attnum > 0;
        EXECUTE format(
            'CREATE OR REPLACE VIEW %1$I.%2$I AS SELECT %3$s FROM cauce_history.%4$I '
            'WHERE %5$I COLLATE "C" >= %6$L AND %5$I COLLATE "C" < %7$L',
            schema, name, columns, 'all_' || name, key, namespace || chr(31), namespace || chr(32));
    END LOOP;
END $$;
