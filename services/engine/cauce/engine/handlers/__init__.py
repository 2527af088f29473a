"""One handler for each command. Importing this package registers them."""

from cauce.engine.handlers import (
    catalog,
    families,
    messages,
    retries,
    runs,
    schedules,
    slots,
    starts,
    steps,
    tasks,
    variables,
)

__all__ = [
    "catalog",
    "families",
    "messages",
    "retries",
    "runs",
    "schedules",
    "slots",
    "starts",
    "steps",
    "tasks",
    "variables",
]
