-- What has named a stored file. `collector.sql` says for how long each kind of claim holds.
CREATE TABLE cauce_history.claims (
    until_ms bigint NOT NULL,
    file text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    -- A run or a workflow, and a variable's key.
    holder text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    PRIMARY KEY (file, kind, holder, key)
);

-- When history went on without some entries. It cannot know what those named.
CREATE TABLE cauce_history.gaps (at_ms bigint NOT NULL);
