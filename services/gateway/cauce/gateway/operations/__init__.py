"""The public API. Each operation is one function, which REST, gRPC and the OpenAPI document are all derived from."""

from cauce.gateway.operations import (
    access,
    cluster,
    credentials,
    drafts,
    editing,
    memory,
    queries,
    rehearsal,
    runs,
    schedules,
    tasks,
    workflows,
)
from cauce.gateway.operations.operation import Operation

OPERATIONS = tuple(
    member
    for module in (
        workflows,
        schedules,
        editing,
        rehearsal,
        runs,
        drafts,
        queries,
        memory,
        tasks,
        credentials,
        access,
        cluster,
    )
    for member in vars(module).values()
    if isinstance(member, Operation)
)
