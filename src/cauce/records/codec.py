"""The codec for every record type that this package defines."""

from cauce.logstream.codec import Codec
from cauce.logstream.records import Record
from cauce.records import (
    catalog_events,
    commands,
    coordination_events,
    drafts,
    family,
    flow_events,
    internal,
    replies,
    run_events,
)

CODEC = Codec(
    member
    for module in (
        commands,
        internal,
        family,
        drafts,
        replies,
        run_events,
        flow_events,
        catalog_events,
        coordination_events,
    )
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, Record) and member.__module__ == module.__name__
)
