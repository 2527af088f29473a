-- What runs are found by. Only a run that has tags, has failed or was scheduled gets a row in these tables.

-- The tag without a name is the run's trigger, unless `runs` tells that: a webhook, the API or a parent.
CREATE TABLE cauce_history.tags (
    started_ms bigint NOT NULL,
    run text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    value text COLLATE "C" NOT NULL,
    PRIMARY KEY (run, name)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_analyze_scale_factor = 0.02);

CREATE INDEX tags_by_value ON cauce_history.tags (value, started_ms);

-- The runs whose status is `error` now. `cause` is a hash of the workflow, node, error type and HTTP status.
-- `child` is the run whose failure this one passes on, and `message` is case-folded.
CREATE TABLE cauce_history.failures (
    started_ms bigint NOT NULL,
    ended_ms bigint NOT NULL,
    version integer NOT NULL,
    http_status integer,
    run text COLLATE "C" PRIMARY KEY,
    cause text COLLATE "C" NOT NULL,
    workflow text COLLATE "C" NOT NULL,
    node text COLLATE "C" NOT NULL,
    error_type text COLLATE "C" NOT NULL,
    child text COLLATE "C",
    message text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_analyze_scale_factor = 0.02);

CREATE INDEX failures_by_start ON cauce_history.failures (started_ms);
CREATE INDEX failures_by_end ON cauce_history.failures (ended_ms);
CREATE INDEX failures_by_cause ON cauce_history.failures (cause, started_ms);
CREATE INDEX failures_by_node ON cauce_history.failures (node, started_ms);
CREATE INDEX failures_by_http_status ON cauce_history.failures (http_status, started_ms) WHERE http_status IS NOT NULL;

-- The instants of a schedule that have had a run, as a bit for each second of an hour. They outlive their runs.
-- `trigger` is empty for the workflow's own `schedule`.
CREATE TABLE cauce_history.instants (
    hour_ms bigint NOT NULL,
    workflow text COLLATE "C" NOT NULL,
    trigger text COLLATE "C" NOT NULL,
    seconds bit(3600) NOT NULL,
    PRIMARY KEY (workflow, trigger, hour_ms)
) WITH (fillfactor = 80);

CREATE INDEX runs_by_version ON cauce_history.runs (workflow, version, status, started_ms);

-- The first release fills none of these tables, and leaves `indexed_index` behind `last_index`. All runs are then
-- gone through once, by id, and while that lasts `reindexing` has a row.
ALTER TABLE cauce_history.cursors ADD COLUMN indexed_index bigint NOT NULL DEFAULT 0;

CREATE TABLE cauce_history.reindexing (after_run text COLLATE "C" NOT NULL);

-- A run's input is the first item of its head: a MessagePack array, whose own header takes one byte or three.
CREATE FUNCTION cauce_history.input_at(head bytea) RETURNS integer LANGUAGE sql IMMUTABLE
AS 'SELECT CASE get_byte(head, 0) WHEN 220 THEN 3 ELSE 1 END';
