-- The audit trail. The columns beside `entry` are those by which it is searched.
CREATE TABLE cauce_history.audit (
    at_ms bigint NOT NULL,
    id text COLLATE "C" PRIMARY KEY,
    namespace text COLLATE "C" NOT NULL,
    actor text COLLATE "C" NOT NULL,
    action text COLLATE "C" NOT NULL,
    target text COLLATE "C" NOT NULL,
    outcome text COLLATE "C" NOT NULL,
    entry bytea NOT NULL
);
CREATE INDEX ON cauce_history.audit (at_ms, id);
CREATE INDEX ON cauce_history.audit (namespace, at_ms, id);
CREATE INDEX ON cauce_history.audit (actor, at_ms, id);
CREATE INDEX ON cauce_history.audit (target, at_ms, id);
