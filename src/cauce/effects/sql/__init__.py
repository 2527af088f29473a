"""The `sql` module. A value means what it would mean if it were written as a literal, or it is refused.

On deploy, `binding` turns templates into parameters. `execution` runs the result as a `statement`, which makes up for
the `places` where Postgres reads a parameter otherwise than a literal, and for the `containers` that have no one type.
"""
