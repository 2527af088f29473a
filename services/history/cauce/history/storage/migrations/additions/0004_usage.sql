-- What calls to models used in each minute. `cost_usd` is null if the price of any of them is unknown.
CREATE TABLE cauce_history.usage (
    minute_ms bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost_usd double precision,
    workflow text COLLATE "C" NOT NULL,
    PRIMARY KEY (minute_ms, workflow)
) WITH (fillfactor = 80);
