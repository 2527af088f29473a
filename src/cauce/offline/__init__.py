"""The engine in one process: `cauce run`, and the sandbox under `cauce test` and rehearsals."""
