"""Files outside the log. `api` is the store of their pieces, and `files` reads and writes them as streams."""
