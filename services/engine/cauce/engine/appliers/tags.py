"""A run's tags are no part of the state."""

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.records.tags import RunTagged


@applier
def run_tagged(tables: Tables, event: RunTagged) -> None:
    pass
