-- The approvals that are open, for the inbox.
CREATE TABLE cauce_history.approvals (
    id text COLLATE "C" PRIMARY KEY,
    run text COLLATE "C" NOT NULL,
    workflow text COLLATE "C" NOT NULL,
    opened_ms bigint NOT NULL,
    approval bytea NOT NULL
);
CREATE INDEX ON cauce_history.approvals (opened_ms, id);
CREATE INDEX ON cauce_history.approvals (run);
