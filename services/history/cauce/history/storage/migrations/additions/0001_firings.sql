-- Each schedule's latest instant. It outlives its run, since a schedule may be rarer than runs are kept.
CREATE TABLE cauce_history.firings (
    scheduled_ms bigint NOT NULL,
    workflow text COLLATE "C" PRIMARY KEY,
    run text COLLATE "C" NOT NULL
) WITH (fillfactor = 50);
