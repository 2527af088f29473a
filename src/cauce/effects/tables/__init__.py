"""Tables as people lay them out, whatever the file's format: `headers` finds the names, and `records` applies them."""
