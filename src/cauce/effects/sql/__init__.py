"""The `sql` module: `binding` turns templates into parameters, and `execution` runs the statement."""
