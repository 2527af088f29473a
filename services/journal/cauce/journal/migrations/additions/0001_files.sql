-- Files that are kept outside the log. protos/cauce/v1/file.proto tells their life.
CREATE TABLE journal.files (
    begun_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- When it was last written, kept or dropped.
    touched_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    size bigint,
    rows bigint,
    id text COLLATE "C" PRIMARY KEY,
    owner text COLLATE "C" NOT NULL,
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'sealed', 'dropped')),
    -- The address of the bucket that holds its pieces' bytes, or null if `pieces` does.
    bucket text,
    filename text,
    content_type text
);

CREATE INDEX files_by_touch ON journal.files (touched_at) WHERE state <> 'dropped';
CREATE INDEX dropped_files ON journal.files (touched_at) WHERE state = 'dropped';

CREATE TABLE journal.pieces (
    first_byte bigint NOT NULL,
    size bigint NOT NULL,
    first_row bigint NOT NULL,
    rows bigint NOT NULL,
    file text COLLATE "C" NOT NULL REFERENCES journal.files ON DELETE CASCADE,
    packed bytea,
    PRIMARY KEY (file, first_byte)
) WITH (autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX pieces_by_row ON journal.pieces (file, first_row) WHERE rows > 0;

-- They come packed.
ALTER TABLE journal.pieces ALTER packed SET STORAGE EXTERNAL;

-- The commit that seals a file also makes all earlier ones durable, those of its pieces among them.
CREATE TRIGGER commit_durably BEFORE UPDATE OF state ON journal.files
FOR EACH STATEMENT WHEN (current_setting('synchronous_commit') = 'off') EXECUTE FUNCTION journal.commit_durably();
